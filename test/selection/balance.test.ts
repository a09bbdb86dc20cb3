import fc from "fast-check";
import { balanceWeights, createPicker } from "verimux/selection";
import { describe, expect, it } from "vitest";
import { fewestPossible, placementsNeeded, SCENARIOS } from "../bench/selection.mjs";
import { refusal } from "./support.js";

const balance = (loads, options) => Object.values(balanceWeights({ ...loads }, options));

describe("mirror", () => {
  it("is the default, and swaps the shares", () => {
    expect(balanceWeights({ A: 700, B: 300 })).toEqual({ A: 30, B: 70 });
    expect(balance([500, 300, 200, 0], { method: "mirror" })).toEqual([0, 20, 30, 50]);
    expect(balance([200, 0, 500, 300], { method: "mirror" })).toEqual([30, 50, 0, 20]);
  });

  it("gives equal loads equal weights", () => {
    expect(balance([600, 200, 200], {})).toEqual([20, 40, 40]);
    expect(balance([0, 0, 0, 0], {})).toEqual([25, 25, 25, 25]);
  });

  it("compares loads as fractions of their capacities", () => {
    expect(balance([700, 3000], { capacities: { 0: 1000, 1: 10_000 } })).toEqual([30, 70]);
  });
});

describe("fill", () => {
  const method = "fill";

  it("gives each what it lacks of the fullest", () => {
    expect(balance([500, 300, 200, 0], { method })).toEqual([0, 20, 30, 50]);
    expect(balance([900, 100, 100, 500], { method })).toEqual([0, 40, 40, 20]);
  });

  it("levels relative to capacities, and gives a target of size 0 nothing", () => {
    const capacities = { 0: 1000, 1: 2000, 2: 1000, 3: 0 };
    expect(balance([500, 700, 400, 9], { method, capacities })).toEqual([0, 75, 25, 0]);
    expect(balance([0, 0, 0, 0], { method, capacities })).toEqual([25, 50, 25, 0]);
    expect(balance([100, 200, 100, 0], { method, capacities, incoming: 0 })).toEqual([25, 50, 25, 0]);
  });

  it("does not overshoot with the load that is coming", () => {
    expect(balance([700, 300], { method, incoming: 1000 })).toEqual([30, 70]);
    expect(balance([10_000, 9998], { method })[1]).toBeCloseTo(50.5, 1);
  });

  it.each(SCENARIOS.map((start) => [start]))(
    "levels %j within 10%% of the fewest placements, and before mirror",
    (start) => {
      const fill = placementsNeeded(start, "fill", 1);
      expect(fill).toBeGreaterThanOrEqual(fewestPossible(start));
      expect(fill).toBeLessThanOrEqual(1.1 * fewestPossible(start));
      expect(fill).toBeLessThanOrEqual(placementsNeeded(start, "mirror", 1) / 2);
    },
  );
});

it.each(["mirror", "fill"])("%s gives usable percentages, never more to a fuller target", (method) => {
  const load = fc.oneof(fc.nat(3), fc.maxSafeNat(), fc.double({ min: 0, max: 1e6, noNaN: true }));
  fc.assert(
    fc.property(fc.array(load, { minLength: 1, maxLength: 8 }), (loads) => {
      const weights = balance(loads, { method });
      expect(weights.reduce((a, b) => a + b)).toBeCloseTo(100);
      expect(loads.some((a, i) => loads.some((b, j) => a >= b && weights[i] > weights[j]))).toBe(false);
      expect(weights[createPicker({ ...weights }).pick()]).toBeGreaterThan(0);
    }),
    { seed: 11, numRuns: 500 },
  );
});

it("rounds to the decimals asked for, but never down to 0", () => {
  expect(balance([1, 1, 1], {})).toEqual([33.3333, 33.3333, 33.3333]);
  expect(balance([9999, 1], { decimals: 0 })).toEqual([1, 100]);
});

it.each([
  [{ A: -1 }, {}, "loads: A"],
  [{ A: Number.NaN }, {}, "loads: A"],
  [{ A: Number.POSITIVE_INFINITY }, {}, "loads: A"],
  [{ A: "7" }, {}, "loads: A"],
  [{}, {}, "1 to 10000 targets"],
  [null, {}, "expected a number for each name"],
  [new Map([["A", 1]]), {}, "expected a number for each name"],
  [{ A: 1 }, { method: "even" }, "method"],
  [{ A: 1 }, { metod: "fill" }, "metod: unknown option"],
  [{ A: 1 }, { incoming: -1 }, "incoming"],
  [{ A: 1 }, { decimals: 0.5 }, "decimals"],
  [{ A: 1, B: 1 }, { capacities: { A: 1 } }, "capacities.B"],
  [{ A: 1 }, { capacities: { A: 1, a: 1 } }, "capacities.a: has no load"],
  [{ A: 1 }, { capacities: { A: 0 } }, "at least one must be above 0"],
  [{ A: 1 }, { capacities: { A: 1e-320 } }, "capacities.A"],
])("refuses %j with %j", (loads, options, message) => {
  expect(() => balanceWeights(loads, options)).toThrow(refusal(message));
});
