import { expect } from "vitest";

export { seeded } from "../bench/selection.mjs";

export const take = (count, pick) => Array.from({ length: count }, (_, index) => pick(index));

export function tally(names) {
  const counts = {};
  for (const name of names) counts[name] = (counts[name] ?? 0) + 1;
  return counts;
}

/** Each name's share of the picks, in percent, is within `points` of what is expected, and no other name occurs. */
export function expectShares(names, expected, points = 1) {
  const counts = tally(names);
  expect(Object.keys(counts).sort()).toEqual(Object.keys(expected).sort());
  for (const [name, percent] of Object.entries<number>(expected)) {
    expect(Math.abs((100 * counts[name]) / names.length - percent), name).toBeLessThanOrEqual(points);
  }
}

export const refusal = (text) =>
  expect.objectContaining({ name: "VerimuxError", code: "INVALID_CONFIG", message: expect.stringContaining(text) });
