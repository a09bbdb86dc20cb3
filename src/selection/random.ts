import { type Allowed, type Rule, sharesByWeight } from "./rule.js";
import type { Weight } from "./weights.js";

/** The index of the first entry at or above `draw`. */
function ceiling(cumulative: Float64Array, draw: number): number {
  let low = 0;
  let high = cumulative.length - 1;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((cumulative[middle] as number) < draw) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Weighted chance: a draw from 1 to the total, looked up in the cumulative weights. */
export function randomRule(weights: readonly Weight[], random: () => number): Rule {
  const all = new Float64Array(weights.length);
  const some = new Float64Array(weights.length);

  /** A provider that is not allowed repeats the entry before it, so no lookup ends on it. */
  function accumulate(cumulative: Float64Array, allowed: Allowed): number {
    let total = 0;
    let index = 0;
    for (const { name, weight } of weights) {
      if (allowed(name)) total += weight;
      cumulative[index++] = total;
    }
    return total;
  }

  function draw(cumulative: Float64Array, total: number): string | undefined {
    if (total === 0) return undefined;
    const drawn = Math.floor(random() * total) + 1;
    // A user's generator that strays out of [0, 1) must not reach a provider that is not allowed.
    return weights[ceiling(cumulative, drawn >= 1 ? Math.min(drawn, total) : 1)]?.name;
  }

  const total = accumulate(all, () => true);
  return {
    pick(allowed) {
      const first = draw(all, total);
      if (first === undefined || allowed(first)) return first;
      // A second draw among the rest hands out the missing share in proportion to their weights.
      return draw(some, accumulate(some, allowed));
    },
    peek(allowed) {
      const open = weights.filter(({ name }) => allowed(name));
      return open.length === 1 ? open[0]?.name : undefined;
    },
    shares: (allowed) => sharesByWeight(weights, allowed),
  };
}
