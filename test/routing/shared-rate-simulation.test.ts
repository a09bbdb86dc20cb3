// Runs the real SharedRate and Caps of many processes in fake time, on a simulated store and network.
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { FailureLog } from "../../src/poller.js";
import { Caps } from "../../src/routing/caps.js";
import { SharedRate } from "../../src/routing/shared-rate.js";
import { after, useFakeTime } from "../support/fake-time.js";
import { recordingLogger } from "../support/verifier.js";

vi.mock("node:timers", () =>
  Object.fromEntries(
    ["setTimeout", "clearTimeout", "setInterval", "clearInterval", "setImmediate"].map((name) => [
      name,
      (...args) => globalThis[name](...args),
    ]),
  ),
);

const STEP_MS = 10;

function seeded(seed) {
  let state = Math.imul(seed, 2654435761) | 1;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
}

function createFleet(rate, random) {
  const startedAt = performance.now();
  const rows = new Map();
  const sent = [];
  const processes = [];
  vi.spyOn(crypto, "randomUUID").mockImplementation(() => String(random()));
  vi.spyOn(Date, "now").mockImplementation(() => performance.now() - startedAt);
  onTestFinished(() => vi.restoreAllMocks());

  function join(perSecond) {
    const process = { perSecond, waiting: [], sent: 0, cutUntil: 0, pausedUntil: 0, lagMs: 3, dead: false };
    /** A request that is cut off may still be carried out, long after its sender has given up. */
    const request = async (work) => {
      if (process.dead) return new Promise(() => {});
      if (performance.now() < process.cutUntil) {
        if (random() < 0.3) after(random() * 8000).then(work);
        throw await after(random() * 2000, new Error("no answer"));
      }
      const result = await after(random() * process.lagMs).then(work);
      await after(Math.max(random() * process.lagMs, process.pausedUntil - performance.now()));
      return result;
    };
    const store = {
      read: () =>
        request(() =>
          [...rows].flatMap(([holder, { at, shareMs, fallbackMs, share, fallback, demand }]) => {
            const ageMs = performance.now() - at;
            if (ageMs < shareMs) return { holder, share, demand };
            return ageMs < fallbackMs ? { holder, share: fallback, demand: null } : [];
          }),
        ),
      write: (holder, claim) =>
        request(() => {
          if (claim.version > (rows.get(holder)?.version ?? 0)) rows.set(holder, { ...claim, at: performance.now() });
        }),
    };
    process.caps = new Caps();
    process.caps.shared = new SharedRate({
      store,
      failures: new FailureLog(recordingLogger(), "share"),
      used: () => process.caps.used(performance.now()),
      waiting: () => process.waiting.length,
      serverless: false,
    });
    process.caps.shared.rate = rate;
    processes.push(process);
    return process;
  }

  function step(process, now) {
    const { caps, waiting, perSecond } = process;
    for (let due = (perSecond * STEP_MS) / 1000 + random(); due >= 1; due--) {
      caps.shared.want(now);
      waiting.push({ deadline: now + 10_000 });
    }
    while (waiting[0]?.deadline < now) waiting.shift();
    while (waiting.length > 0 && caps.hasRoom(now, 1, waiting[0])) {
      waiting.shift();
      caps.acquire();
      caps.sent(now);
      caps.release(true);
      sent.push(now);
      process.sent++;
    }
  }

  return {
    join,
    processes,
    /** Resolves to the part of the rate that was used. */
    async run(ms) {
      const before = sent.length;
      for (let passed = 0; passed < ms; passed += STEP_MS) {
        const now = performance.now();
        for (const process of processes) if (!process.dead && now >= process.pausedUntil) step(process, now);
        await vi.advanceTimersByTimeAsync(STEP_MS);
      }
      return (sent.length - before) / ((rate * ms) / 1000);
    },
    busiestSecond() {
      let most = 0;
      for (let first = 0, last = 0; last < sent.length; last++) {
        while (sent[last] - sent[first] >= 1000) first++;
        most = Math.max(most, last - first + 1);
      }
      return most;
    },
  };
}

async function underFaults(seed) {
  const random = seeded(seed);
  const pick = (list) => list[Math.floor(random() * list.length)];
  const rate = pick([3, 20, 100]);
  const fleet = createFleet(rate, random);
  const load = () => rate * pick([0, 0.1, 0.5, 2]);
  const later = (mostMs) => performance.now() + random() * mostMs;
  const faults = [
    () => fleet.join(load()),
    () => [fleet.join(rate), fleet.join(rate), fleet.join(rate)],
    (process) => (process.dead = true),
    (process) => (process.perSecond = load()),
    (process) => (process.perSecond = load()),
    (process) => (process.cutUntil = later(12_000)),
    (process) => (process.pausedUntil = later(12_000)),
    (process) => (process.lagMs = pick([3, 300, 1500])),
    (process) => process.caps.shared.leave().catch(() => {}),
    () => fleet.processes.map((process) => (process.cutUntil = later(9000))),
  ];
  fleet.join(2 * rate);
  for (let turn = 0; turn < 25; turn++) {
    pick(faults)(pick(fleet.processes));
    await fleet.run(random() * 3000);
  }
  vi.clearAllTimers();
  return { rate, most: fleet.busiestSecond() };
}

const SEEDS = Array.from({ length: Number(process.env.VERIMUX_TEST_SEEDS ?? 30) }, (_, index) => index + 1);

describe("a shared rate", () => {
  it.each(SEEDS)("is never exceeded through joins, crashes, pauses and outages (seed %i)", async (seed) => {
    useFakeTime();
    const { rate, most } = await underFaults(seed);
    expect(most).toBeGreaterThan(0);
    expect(most).toBeLessThanOrEqual(rate);
  });

  it("is seen to be exceeded if a process trusts a lease that has run out", async () => {
    useFakeTime();
    const { Lease } = await import("../../src/store/leases.js");
    using _ = vi.spyOn(Lease.prototype, "held", "get").mockReturnValue(true);
    const runs = [];
    for (const seed of [1, 2, 3, 4, 5]) runs.push(await underFaults(seed));
    expect(runs.some(({ rate, most }) => most > rate)).toBe(true);
  });

  it.each([20, 50, 500])("follows the load to one of four processes within 5 s, at a rate of %i", async (rate) => {
    useFakeTime();
    const fleet = createFleet(rate, seeded(rate));
    const processes = [0, 1, 2, 3].map(() => fleet.join(rate / 2));
    await fleet.run(3000);
    for (const [index, process] of processes.entries()) {
      process.perSecond = 2 * rate * (index === 0 ? 0.9 : 0.1 / 3);
      process.waiting.length = 0;
    }
    await fleet.run(4000);
    const used = await fleet.run(10_200);
    expect(used).toBeGreaterThan(0.9);
    expect(Math.max(...processes.slice(1).map(({ waiting }) => waiting.length))).toBeLessThan(rate / 4);
  });

  it("serves half of the rate through an outage of a minute, and most of it after a crash", async () => {
    useFakeTime();
    const fleet = createFleet(40, seeded(1));
    const processes = [0, 1, 2, 3].map(() => fleet.join(40));
    await fleet.run(5000);
    for (const process of processes) process.cutUntil = performance.now() + 60_000;
    expect(await fleet.run(60_000)).toBeGreaterThan(0.49);
    processes[0].dead = true;
    await fleet.run(10_000);
    expect(await fleet.run(10_200)).toBeGreaterThan(0.8);
  });

  it("lets more processes than requests take turns", async () => {
    useFakeTime();
    const fleet = createFleet(5, seeded(2));
    const processes = Array.from({ length: 12 }, () => fleet.join(1));
    expect(await fleet.run(60_000)).toBeGreaterThan(0.7);
    expect(Math.min(...processes.map(({ sent }) => sent))).toBeGreaterThan(3);
  });
});
