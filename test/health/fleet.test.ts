// Many processes on a fake clock. The same through real verifiers and databases is in shared.test.ts.
import { describe, expect, test } from "vitest";
import { type Fault, type Scenario, simulate, story } from "./simulation.js";

const HANGS = { slowdown: 1e9 };
const FROM = 10_000;

const pair = (a = 30, b = 90, ms = 50, traits = {}) => ({
  A: { weight: a, ms, jitter: 0.1, ...traits },
  B: { weight: b, ms, jitter: 0.1, ...traits },
});
const sickB =
  (fault: Fault, forMs: number, broken = Number.POSITIVE_INFINITY) =>
  (vendor: string, now: number, process: number) =>
    vendor === "B" && now >= FROM && now < FROM + forMs && process < broken && fault;
const run = (scenario: Partial<Scenario>) =>
  simulate({ seed: 1, vendors: pair(), processes: 20, rate: 2, forMs: 40_000, ...scenario });
const told = (outcome) => [...new Set(story(outcome))];

describe("a vendor that hangs for 60 s", () => {
  test.each([
    [20, 1, pair(), 53],
    [20, 5, pair(), 85],
    [4, 3, pair(1, 1, 120), 45],
    [12, 0.5, pair(2, 3, 20), 45],
  ])("is reached by few calls of %d processes at %d a second", (processes, rate, vendors, most) => {
    const outcome = run({ processes, rate, vendors, forMs: 100_000, fault: sickB(HANGS, 60_000) });
    expect(outcome.hurt).toBeLessThanOrEqual(most);
    expect([outcome.failed, outcome.ejected, told(outcome)]).toEqual([0, ["B"], ["B down hanging", "B recovered"]]);
    const share = vendors.B.weight / (vendors.A.weight + vendors.B.weight);
    expect(Math.abs(outcome.share("B", 78_000) - share)).toBeLessThan(0.12);
  });

  test("from the fleet's very first call is found before its timeouts", () => {
    expect(run({ rate: 1, forMs: 60_000, fault: (vendor) => vendor === "B" && HANGS }).hurt).toBeLessThanOrEqual(53);
  });
});

test.each([1, 0.5, 0.3])("twenty quiet processes fare like one busy one when %d of calls fail", (errors) => {
  const scenario = { forMs: 85_000, fault: sickB({ errors }, 60_000) };
  const [fleet, one] = [run({ ...scenario, rate: 1 }), run({ ...scenario, processes: 1, rate: 20 })];
  expect(fleet.hurt).toBeLessThan(1.5 * one.hurt);
  expect(fleet.share("B", 78_000)).toBeGreaterThan(0.6);
});

test.each([
  ["out_of_credit", "parked", 12],
  ["unauthorized", "parked", 16],
  ["throttled", "resting", 12],
] as const)("a vendor that says %s to all is %s for all", (refusal, state, most) => {
  const outcome = run({ rate: 1, forMs: 38_000, fault: sickB({ errors: 1, refusal, retryAfterMs: 20_000 }, 60_000) });
  expect(outcome.hurt).toBeLessThanOrEqual(most);
  expect(outcome.state("B")).toBe(state);
});

describe.each([
  ["a wrong key", { errors: 1, refusal: "unauthorized" }],
  ["the key of an empty account", { errors: 1, refusal: "out_of_credit" }],
  ["no route", HANGS],
  ["its connections refused", { errors: 1, errorMs: 1 }],
  ["an adapter that misreads answers", { denies: 1 }],
] as const)("a process with %s", (_, fault) => {
  test.each([
    [2, 8, 8],
    [10, 2, 2],
    [6, 300, 2],
  ])("takes nothing from the rest of %d (it makes %d calls a second, and they %d)", (processes, own, theirs) => {
    const rate = (process) => (process === 0 ? own : theirs);
    const outcome = run({ processes, rate, fault: sickB(fault, 60_000, 1) });
    expect(outcome.share("B", FROM, 40_000, 1)).toBeGreaterThan(0.66);
    expect([outcome.failed, outcome.state("B")]).toEqual([0, "healthy"]);
    expect(outcome.report("B", 0).state).not.toBe("healthy");
  });
});

test.each([
  [5, 6, { errors: 1 }, "sick"],
  [5, 10, HANGS, "healthy"],
  [7, 10, HANGS, "sick"],
  [3, 10, { errors: 1 }, "healthy"],
])("when %d of %d processes cannot reach a vendor, the rest soon have it back", (broken, processes, fault, state) => {
  const outcome = run({ processes, rate: 4, forMs: 70_000, fault: sickB(fault, 60_000, broken) });
  expect(outcome.share("B", 45_000, 70_000, broken)).toBeGreaterThan(0.6);
  expect(outcome.state("B")).toBe(state);
});

test("a slowdown of all vendors ejects nobody", () => {
  const outcome = run({ rate: 1, forMs: 60_000, fault: (_, now) => now > FROM && now < 30_000 && { slowdown: 10 } });
  expect(outcome.ejected).toEqual([]);
});

test("a stall of the host that all processes run on ejects nobody", () => {
  const outcome = run({ rate: 10, vendors: pair(1, 1, 200), forMs: 20_000, timeoutMs: 1000, pauses: [[FROM, 3000]] });
  expect(outcome.ejected).toEqual([]);
});

test("a lasting change of latency becomes the new normal for all", () => {
  const outcome = run({ rate: 1, forMs: 90_000, fault: sickB({ slowdown: 20 }, 1e9) });
  expect(outcome.share("B", 60_000)).toBeCloseTo(0.75, 1);
  expect(outcome.state("B")).toBe("healthy");
});

describe("wrong answers", () => {
  test.each([
    [20, 2, 0.05, 1],
    [1, 40, 0.05, 1],
    [1, 1, 0.05, 1],
    [7, 9, 0.2, 1],
    [30, 0.5, 0.01, 1],
    [20, 2, 0.05, 0.5],
  ])(
    "reach few people: %d processes at %d a second, %d true mismatches, %d denied",
    (processes, rate, usual, denies) => {
      const from = Math.max(FROM, 60_000 / (processes * rate));
      const fault = (vendor, now) => vendor === "B" && now >= from && now < from + 30_000 && { denies };
      const outcome = run({ processes, rate, forMs: 2 * from + 50_000, mismatches: () => usual, fault });
      expect(outcome.wrong).toBeLessThanOrEqual(30);
      expect([outcome.ejected, told(outcome)]).toEqual([["B"], ["B down wrong_answers", "B recovered"]]);
    },
  );

  test.each([
    [20, 2, 1],
    [1, 40, 1],
    [5, 20, 0.6],
  ])("are not found in bad data: %d processes at %d a second, %d of it bad", (processes, rate, bad) => {
    const outcome = run({ processes, rate, mismatches: (now) => (now > FROM ? bad : 0.05) });
    expect(outcome.ejected).toEqual([]);
    expect(outcome.checks).toBeGreaterThan(0);
    expect(outcome.checks / (processes * rate * 30)).toBeLessThan(0.04);
  });

  test("are found just after a spell of bad data", () => {
    const mismatches = (now) => (now > FROM && now < 20_000 ? 1 : 0.05);
    const fault = (vendor, now) => vendor === "B" && now > 20_000 && { denies: 1 };
    const outcome = run({ processes: 5, rate: 8, mismatches, fault });
    expect(outcome.wrong).toBeLessThanOrEqual(100);
    expect(told(outcome)).toEqual(["B down wrong_answers"]);
  });
});

test.each([
  [1, 20, 7200, { denies: 0.02 }],
  [8, 3, 600, { errors: 0.01, jitter: 0.4 }],
])("healthy vendors raise no alarm in %d processes at %d a second over %d s", (processes, rate, seconds, traits) => {
  const vendors = pair(30, 90, 50, traits);
  const scenario = { processes, rate, vendors, poisson: true, keepsHits: false, mismatches: () => 0.05 };
  const outcome = run({ ...scenario, forMs: seconds * 1000 });
  expect([outcome.ejected, outcome.changes]).toEqual([[], []]);
  expect(outcome.checks / outcome.calls).toBeLessThan(0.001);
});
