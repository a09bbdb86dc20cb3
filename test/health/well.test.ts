import { describe, expect, test } from "vitest";
import { overSeeds, type Scenario, story, three } from "./simulation.js";

function expectNobodyEjected(seeds: number, scenario: Omit<Scenario, "seed">) {
  const runs = overSeeds(seeds, () => ({ poisson: true, ...scenario }));
  for (const run of runs) expect([run.ejected, story(run)]).toEqual([[], []]);
  return runs;
}

describe("weights are contracts: over 100,000 calls with 1% errors, shares stay within 2 points", () => {
  test.each([
    [1, [20, 100, 800], { jitter: 0.5 }],
    [50, [20, 60, 200], { jitter: 1 }],
    [500, [100, 20, 60], { jitter: 0.3, tail: 0.05 }],
    [2000, [20, 800, 100], { jitter: 0.5 }],
    [2000, [800, 20, 200], { jitter: 0.4, errorMs: 1 }],
  ])("at %d calls/s, with vendors at %j ms and %o", (rate, ms, traits) => {
    const vendors = three(ms, { errors: 0.01, ...traits });
    for (const run of expectNobodyEjected(2, { vendors, rate, forMs: 1e8 / rate })) {
      for (const [name, { weight }] of Object.entries(vendors)) {
        expect(Math.abs(run.share(name) - weight / 180)).toBeLessThan(0.02);
      }
    }
  });
});

describe.each([
  { rate: 1, forMs: 400_000, seeds: 20 },
  { rate: 30, forMs: 30_000, seeds: 8 },
  { rate: 500, forMs: 16_000, seeds: 2 },
  { rate: 2000, forMs: 10_000, seeds: 1 },
])("at $rate calls/s nobody is ejected", ({ rate, forMs, seeds }) => {
  test.each([[20], [800], [[20, 100, 800]]])("by pauses of our own, with vendors at %j ms", (ms) => {
    const pauses: [number, number][] = [
      [forMs * 0.2, 200],
      [forMs * 0.2 + 230, 200],
      [forMs * 0.3, 600],
      [forMs * 0.5, 4000],
    ];
    expectNobodyEjected(seeds, { vendors: three(ms, { jitter: 0.05 }), rate, forMs, timeoutMs: 1000, pauses });
  });

  test.each([
    [3, [20, 40, 60]],
    [20, [20, 20, 20]],
    [10, [20, 40, 60]],
    [5, [5, 50, 200]],
  ])("when all slow down %d times from %j ms", (slowdown, ms) => {
    const fault = (_: string, now: number) => now > forMs / 4 && now < forMs * 0.75 && { slowdown };
    expectNobodyEjected(seeds, { vendors: three(ms, { jitter: 0.3 }), rate, forMs, fault });
  });
});

test("a pause does not eject a sole provider", () => {
  const vendors = { A: { weight: 1, ms: 20, jitter: 0.3 } };
  expectNobodyEjected(3, { vendors, rate: 500, forMs: 8000, pauses: [[2000, 4000]] });
});

test.each([1, 1e9])("nobody is ejected when a burst's 1%% of errors come back together after %d ms", (errorMs) => {
  const vendors = three([20, 60, 200], { jitter: 0.7, errors: 0.01, errorMs });
  expectNobodyEjected(2, { vendors, rate: 500, burst: 2000, poisson: false, forMs: 20_000 });
});

test("adapters that answer in microseconds are not ejected by noise", () => {
  const vendors = three([0.001, 0.01, 0.1], { jitter: 1, tail: 0.01 });
  const pauses = Array.from({ length: 10 }, (_, i): [number, number] => [i * 100, 5 * i]);
  expectNobodyEjected(1, { vendors, rate: 100_000, forMs: 1000, pauses });
});

test("a vendor whose answers are either cached or slow is not ejected", () => {
  const vendors = { ...three(20), B: { weight: 90, ms: 10, tail: 0.6 } };
  expectNobodyEjected(5, { vendors, rate: 500, forMs: 6000 });
});
