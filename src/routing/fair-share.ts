import { hash } from "node:crypto";

/** While there is more than enough, this part is left free, so that a process that joins need not wait for it. */
const KEPT_FREE = 0.1;

/**
 * One holder's part of a rate, in whole requests. Every process works this out alike, and the parts never add up to
 * more than the rate. Small demands are met first, and large ones split the rest evenly. A surplus goes by demand.
 * `turn` decides who gets what cannot be split, so that more processes than requests can take turns.
 */
export function fairShare(rate: number, demands: ReadonlyMap<string, number>, holder: string, turn: number): number {
  const total = [...demands.values()].reduce((sum, demand) => sum + demand, 0);
  if (total <= rate) {
    const demand = demands.get(holder) ?? 0;
    const surplus = Math.max(0, rate - total - (demands.size > 1 ? Math.floor(rate * KEPT_FREE) : 0));
    const each = Math.min(1, Math.floor(surplus / demands.size));
    return demand + each + Math.floor(((surplus - each * demands.size) * (demand + 1)) / (total + demands.size));
  }
  const even = Math.ceil(rate / demands.size);
  // Demands that cannot be met anyway count as equal when there is not one request for each.
  const sizeOf = (demand: number) => (even === 1 ? Math.min(demand, 1) : demand);
  const order = Array.from(demands, ([name, demand]) => ({ name, demand, lot: hash("sha1", `${turn}${name}`) }));
  order.sort((a, b) => sizeOf(a.demand) - sizeOf(b.demand) || (a.lot < b.lot ? -1 : 1));
  let left = rate;
  for (const [index, { name, demand }] of order.entries()) {
    const share = Math.min(demand, Math.floor(left / (order.length - index)));
    if (name === holder) return share;
    left -= share;
  }
  return 0;
}
