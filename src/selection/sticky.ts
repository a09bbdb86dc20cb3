import type { Allowed } from "./rule.js";
import type { Weight } from "./weights.js";

// Any change to these hashes moves users' keys to other providers.

/** MurmurHash3's finalizer: each bit of the input flips half the bits of the output. */
function mix(value: number): number {
  const once = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return twice ^ (twice >>> 16);
}

function hash(text: string, seed: number): number {
  let state = seed;
  for (let index = 0; index < text.length; index++) state = mix(state + text.charCodeAt(index) + 1);
  return state;
}

/**
 * Weighted rendezvous hashing. A key's provider depends only on the key, the names and the weights, so every process
 * agrees, and taking a provider out moves only the keys that it had.
 */
export function stickyPick(weights: readonly Weight[]): (allowed: Allowed, key: string) => string | undefined {
  // Two hashes of each name, since two names with the same one would tie on every key.
  const entries = weights.map(({ name, weight }) => ({
    name,
    weight,
    inner: hash(name, 1),
    outer: hash(name, 1 << 30),
  }));
  return (allowed, key) => {
    const keyHash = hash(key, 1 << 20);
    let winner: string | undefined;
    let earliest = Number.POSITIVE_INFINITY;
    for (const { name, weight, inner, outer } of entries) {
      const uniform = ((mix(mix(keyHash ^ inner) ^ outer) >>> 0) + 0.5) / 2 ** 32;
      // -log(u) is at least 1 - u, which rules most providers out without a logarithm.
      if (1 - uniform > earliest * weight) continue;
      // Of exponential waits at these rates, each is the shortest in proportion to its weight.
      const wait = -Math.log(uniform) / weight;
      if (wait < earliest && allowed(name)) {
        earliest = wait;
        winner = name;
      }
    }
    return winner;
  };
}
