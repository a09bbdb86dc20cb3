import { describe, expect, test } from "vitest";
import { type Fault, type Outcome, overSeeds, story, three } from "./simulation.js";

const HANGS = { slowdown: 1e9 };
const SLOW = { slowdown: 20 };
const FLAKY = { errors: 0.3 };
const DEAD = { errors: 1 };

const sickB = (fault: Fault, from: number, to: number) => (vendor: string, now: number) =>
  vendor === "B" && now >= from && now < to && fault;
const hurt = (runs: Outcome[]) => runs.map((run) => run.hurt).sort((a, b) => a - b);
const mean = (values: number[]) => values.reduce((sum, value) => sum + value) / values.length;

describe("at 500 calls/s, with vendors at 20 ms and the heaviest sick for 5 s", () => {
  test.each([
    ["hangs", HANGS, 52, "hanging"],
    ["is 20 times slower", SLOW, 123, "slow"],
    ["fails 30% of calls", FLAKY, 25, "failing"],
    ["fails every call", DEAD, 15, "failing"],
  ])("one that %s hurts few calls and fails none", (_, fault, target, reason) => {
    const runs = overSeeds(20, () => ({
      vendors: three(20, { jitter: 0.1 }),
      rate: 500,
      timeoutMs: 1000,
      forMs: 10_000,
      fault: sickB(fault, 1000, 6000),
    }));
    // How many are in flight when it falls is luck, so the target binds nine runs in ten.
    expect(hurt(runs)[17]).toBeLessThanOrEqual(target);
    expect(hurt(runs)[19]).toBeLessThanOrEqual(target * 1.25);
    for (const run of runs) {
      expect(run.failed).toBe(0);
      expect(story(run)).toEqual([`B down ${reason}`, "B recovered"]);
      expect(run.share("B", 8000, 10_000)).toBeCloseTo(0.5, 1);
    }
  });
});

describe("a vendor has its share back within 2 s, whenever it heals", () => {
  test.each([
    [20, HANGS],
    [20, SLOW],
    [20, FLAKY],
    [20, DEAD],
    [800, HANGS],
    [800, DEAD],
  ])("at %d ms, after %o", (ms, fault) => {
    const healsAt = (seed: number) => 7000 + seed * 170;
    const runs = overSeeds(9, (seed) => ({
      vendors: three(ms, { jitter: 0.05 }),
      rate: 400,
      forMs: healsAt(seed) + 2250,
      fault: sickB(fault, 2000, healsAt(seed)),
    }));
    for (const run of runs) expect(run.ejected).toEqual(["B"]);
    for (const [seed, run] of runs.entries()) expect(run.share("B", healsAt(seed) + 2000)).toBeGreaterThan(0.35);
  });
});

// `most` bounds the calls hurt, as a part of those that would be with no health at all, for each of these faults.
const FAULTS: Fault[] = [HANGS, SLOW, FLAKY, DEAD];
describe.each([
  { rate: 1, ms: 20, sickMs: 300_000, seeds: 20, most: [0.3, 0.6, 0.75, 0.3] },
  { rate: 1, ms: 800, sickMs: 300_000, seeds: 20, most: [0.3, 0.3, 0.75, 0.3] },
  { rate: 50, ms: 20, sickMs: 10_000, seeds: 5, most: [0.1, 0.1, 0.35, 0.1] },
  { rate: 50, ms: 800, sickMs: 20_000, seeds: 5, most: [0.3, 0.3, 0.4, 0.15] },
  { rate: 2000, ms: 20, sickMs: 3000, seeds: 1, most: [0.04, 0.04, 0.04, 0.02] },
  { rate: 2000, ms: 800, sickMs: 10_000, seeds: 1, most: [0.3, 0.3, 0.12, 0.1] },
])("at $rate calls/s, with vendors at $ms ms", ({ rate, ms, sickMs: longest, seeds, most }) => {
  test.each(FAULTS)("calls are spared from %o, and the share comes back", (fault) => {
    // Answers that stay slow for longer are rightly taken as the new normal.
    const sickMs = fault === SLOW && ms === 20 ? Math.min(longest, 80_000) : longest;
    const from = Math.max(60_000 / rate, 3 * ms, 500);
    const back = from + sickMs + Math.max(20_000 / rate, 2000) + 3 * ms;
    const runs = overSeeds(seeds, () => ({
      vendors: three(ms, { jitter: 0.25 }),
      rate,
      poisson: true,
      forMs: back + Math.max(100_000 / rate, 500),
      fault: sickB(fault, from, from + sickMs),
    }));
    const exposed = ((rate * sickMs) / 2000) * (fault.errors ?? 1);
    expect(mean(hurt(runs)) / exposed).toBeLessThan(most[FAULTS.indexOf(fault)]);
    expect(mean(runs.map((run) => run.share("B", back)))).toBeCloseTo(0.5, 1);
    expect(runs.filter((run) => run.ejected.join() === "B").length).toBeGreaterThanOrEqual(seeds * 0.8);
    expect(runs.filter((run) => run.failed > 0 || run.ejected.some((name) => name !== "B"))).toEqual([]);
  });
});

describe("a hanging vendor is noticed early", () => {
  const base = { vendors: three(20, { jitter: 0.3 }), rate: 500, forMs: 7000, fault: sickB(HANGS, 2000, 7000) };

  test.each([
    ["from its very first call", { fault: sickB(HANGS, 0, 7000) }, 60],
    ["among much slower vendors", { vendors: three([200, 20, 800], { jitter: 0.3 }) }, 200],
    ["together with another", { fault: (vendor: string, now: number) => vendor !== "A" && now > 2000 && HANGS }, 130],
    ["when nearly all calls go to it", { vendors: { A: { weight: 1, ms: 20 }, B: { weight: 999, ms: 20 } } }, 110],
    ["when eight callers each wait for their answer", { rate: undefined, workers: 8 }, 22],
    ["just after a pause of ours", { pauses: [[1400, 500]] as [number, number][] }, 52],
  ])("%s", (_, scenario, most) => {
    for (const run of overSeeds(8, () => ({ ...base, ...scenario }))) {
      expect(run.hurt).toBeLessThanOrEqual(most);
      expect(story(run)).toContain("B down hanging");
    }
  });
});

test("a vendor that hangs on 30% of calls is found by its timeouts", () => {
  const scenario = { vendors: three(20), rate: 100, timeoutMs: 300, forMs: 12_000 };
  for (const run of overSeeds(8, () => ({ ...scenario, fault: sickB({ errors: 0.3, errorMs: 1e9 }, 2000, 12_000) }))) {
    expect(story(run)).toEqual(["B down hanging"]);
    expect(run.share("B", 4000)).toBeLessThan(0.2);
  }
});

test("a short stall moves traffic for a moment, and raises no alarm", () => {
  const stall = (vendor: string, now: number) => vendor === "B" && now > 2000 && now < 2200 && { ms: 2220 - now };
  for (const run of overSeeds(8, () => ({ vendors: three(20), rate: 500, forMs: 3000, fault: stall }))) {
    expect(run.ejected).toEqual(["B"]);
    expect(run.share("B", 2400)).toBeGreaterThan(0.4);
    expect(story(run)).toEqual([]);
  }
});

test.each([1, 200])("a lasting change of latency becomes the new normal at %d calls/s", (rate) => {
  const from = Math.max(60_000 / rate, 2000);
  const settled = from + (rate === 1 ? 150_000 : 20_000);
  const [run] = overSeeds(1, () => ({
    vendors: three(20, { jitter: 0.2 }),
    rate,
    forMs: settled + 1_000_000 / rate,
    fault: sickB(SLOW, from, Infinity),
  }));
  expect(story(run)).toEqual(["B down slow", "B recovered"]);
  expect(run.share("B", settled)).toBeCloseTo(0.5, 1);
  expect(run.report("B").usualLatencyMs).toBeCloseTo(400, -2);
});

test.each([500, 2000, 5000, 30_000])("a vendor that flaps every %d ms for ten minutes sends no flood", (ms) => {
  const [run] = overSeeds(1, () => ({
    vendors: three(20),
    rate: 40,
    forMs: 900_000,
    fault: (vendor, now) => vendor === "B" && now < 600_000 && Math.floor(now / ms) % 2 === 1 && DEAD,
  }));
  expect(run.changes.length).toBeLessThanOrEqual(6);
  expect(story(run)).toEqual(run.changes.map((_, i) => (i % 2 ? "B recovered" : "B down failing")));
  expect(story(run).at(-1)).toBe("B recovered");
});
