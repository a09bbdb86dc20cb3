// Drives random calls, failures, aborts, hedges and edits through the public API in fake time, and then checks the
// counts against what the vendors saw. A failure prints its seed and path, which replay it.
import { getEventListeners } from "node:events";
import fc from "fast-check";
import { createVerifier, ProviderError, VerimuxError } from "verimux";
import { expect, it, vi } from "vitest";
import { Limits } from "../../src/limits/limits.js";
import { advance, after, inFakeTime, useFakeTime } from "../support/fake-time.js";
import { PERSON, recordingLogger } from "../support/verifier.js";

const PROVIDERS = ["A", "B", "C"];
const NAMES = ["张三", "李四", "王五"];
const SUBJECT_CAP = 6;
const NOON = Date.parse("2027-03-10T04:00:00Z");

const provider = fc.constantFrom(...PROVIDERS);
const sometimes = (value) => fc.option(value, { nil: undefined, freq: 2 });
const orNull = (...values) => fc.constantFrom(null, ...values);

/** What a vendor does with one request. */
const behaviour = fc.record({
  afterMs: fc.constantFrom(0, 0, 15, 80, 400, 1e6),
  does: fc.constantFrom(
    ...["match", "match", "match", "mismatch", "not_found"].map((outcome) => ({ outcome })),
    ...["unavailable", "unsupported", "rejected", "out_of_credit"].map((kind) => ({ kind })),
    { kind: "unavailable", billed: "no" },
    { kind: "throttled", retryAfterMs: 120 },
  ),
});

const calls = fc.record({
  count: fc.integer({ min: 1, max: 12 }),
  person: fc.nat(2),
  deadlineMs: fc.constantFrom(25, 300, 1500, 20_000),
  abortAfterMs: sometimes(fc.constantFrom(0, 10, 100)),
  subject: sometimes(fc.constantFrom("u1", "u2")),
  keyed: fc.boolean(),
});
const sourceEdit = fc.record(
  {
    open: fc.constantFrom(true, true, true, false),
    weights: fc.constantFrom("A:1,B:1,C:1", "A:3,B:1", "A:1"),
    hedgeAfterMs: orNull(0, 30),
    cacheSeconds: orNull(60),
    secondOpinion: orNull("negative"),
    shadow: orNull("C:50"),
  },
  { requiredKeys: [] },
);
const providerEdit = fc.record(
  {
    open: fc.constantFrom(true, true, false),
    maxConcurrent: orNull(1, 3),
    maxPerSecond: orNull(10),
    timeoutMs: fc.constantFrom(50, 600),
  },
  { requiredKeys: [] },
);
const scenario = fc.record({
  sourceLimit: fc.constantFrom(8, 40, 5000),
  providerLimit: fc.constantFrom(5, 25, 5000),
  budget: fc.constantFrom(3, 1000),
  behaviours: fc.array(behaviour, { minLength: 1, maxLength: 11 }),
  steps: fc.array(
    fc.oneof(
      { arbitrary: fc.record({ calls }), weight: 4 },
      { arbitrary: fc.record({ waitMs: fc.constantFrom(10, 50, 300) }), weight: 3 },
      { arbitrary: fc.record({ source: sourceEdit }), weight: 2 },
      { arbitrary: fc.record({ provider, fields: providerEdit }), weight: 1 },
    ),
    { minLength: 4, maxLength: 25 },
  ),
});

/** The truth is what the vendors saw: each request is billed unless its caller was told, in time, that it was not. */
function createVendors(behaviours) {
  const requests = [];
  const adapterOf = (name) => ({
    async call(_, { requestId, signal }) {
      const { afterMs, does } = behaviours[requests.length % behaviours.length];
      const request = { name, requestId, billed: true };
      requests.push(request);
      if (afterMs > 0) {
        await new Promise((resolve) => {
          const timer = setTimeout(resolve, afterMs);
          signal.addEventListener("abort", () => clearTimeout(timer));
        });
      }
      if (does.outcome) return does;
      const error = new ProviderError(does.kind, does);
      request.billed = error.billed !== "no";
      throw error;
    },
  });
  return { requests, providers: Object.fromEntries(PROVIDERS.map((name) => [name, adapterOf(name)])) };
}

async function play({ sourceLimit, providerLimit, budget, behaviours, steps }) {
  const { requests, providers } = createVendors(behaviours);
  const logger = recordingLogger();
  let draws = 0;
  const random = () => (draws++ * 0.6180339887) % 1;
  const options = { database: "file::memory:", providers, logger, random, now: () => NOON, secret: "s", jobs: false };
  const verifier = await createVerifier(options);
  const ended = [];
  verifier.on("call", (event) => ended.push(event));
  try {
    for (const name of PROVIDERS)
      await verifier.providers.set(name, { dailyLimit: providerLimit, timeoutMs: 600, unitPrice: "0.25" });
    await verifier.providers.set("B", { monthlyBudget: String(budget) });
    await verifier.sources.set("shop", {
      weights: "A:1,B:1,C:1",
      dailyLimit: sourceLimit,
      subjectLimit: `${SUBJECT_CAP}/day`,
    });

    const made = [];
    const signals = [];
    for (const step of steps) {
      if (step.waitMs) await advance(step.waitMs);
      if (step.source) await verifier.sources.set("shop", step.source);
      if (step.provider) await verifier.providers.set(step.provider, step.fields);
      if (!step.calls) continue;
      const { count, person, deadlineMs, abortAfterMs, subject, keyed } = step.calls;
      const controller = new AbortController();
      signals.push(controller.signal);
      if (abortAfterMs !== undefined) after(abortAfterMs).then(() => controller.abort());
      const callOptions = {
        deadlineMs,
        subject,
        signal: controller.signal,
        idempotencyKey: keyed ? `key-${person}` : undefined,
      };
      for (let index = 0; index < count; index++) {
        const call = verifier.verify({ source: "shop", ...PERSON, name: NAMES[person] }, callOptions);
        made.push(call.catch((error) => error).then((end) => ({ end, ...callOptions })));
      }
    }
    const results = await inFakeTime(() => Promise.all(made));
    await advance(700, 50);

    // Each call ended once, with an answer or an error of ours.
    for (const { end } of results)
      expect(end.outcome ?? end).toSatisfy((it) => typeof it === "string" || it instanceof VerimuxError);
    expect(new Set(ended.map(({ requestId }) => requestId)).size).toBe(results.length);
    expect(ended).toHaveLength(results.length);
    expect(logger.lines.filter(({ level }) => level === "error")).toEqual([]);

    // The counters equal what the vendors may have billed, and no limit was passed.
    const billed = requests.filter((request) => request.billed);
    const billedBy = (name) => billed.filter((request) => request.name === name).length;
    const paidCalls = new Set(billed.map(({ requestId }) => requestId));
    const usage = await verifier.usage.all();
    expect(usage.providers.map(({ day }) => day.used)).toEqual(PROVIDERS.map(billedBy));
    expect(usage.sources[0].day.used).toBe(paidCalls.size);
    expect(paidCalls.size).toBeLessThanOrEqual(sourceLimit);
    expect(Math.max(...PROVIDERS.map(billedBy))).toBeLessThanOrEqual(providerLimit);
    expect(billedBy("B") * 0.25).toBeLessThanOrEqual(budget);
    const paid = results.filter(({ end }) => !end.replayed && paidCalls.has(end.requestId));
    for (const subject of ["u1", "u2"])
      expect(paid.filter((call) => call.subject === subject).length).toBeLessThanOrEqual(SUBJECT_CAP);
    const answeredKeys = results.flatMap(
      ({ end, idempotencyKey }) => (end.outcome && !end.replayed && idempotencyKey) || [],
    );
    expect(answeredKeys).toEqual([...new Set(answeredKeys)]);

    // No timer, listener or place under a cap is left.
    expect(signals.flatMap((signal) => getEventListeners(signal, "abort"))).toEqual([]);
    expect(verifier.health().filter(({ inFlight }) => inFlight !== 0)).toEqual([]);
    for (const name of PROVIDERS) await verifier.providers.set(name, { maxConcurrent: 1, maxPerSecond: null });
    await verifier.sources.set("shop", { weights: "A:1,B:1,C:1" });
    expect((await verifier.explain("shop")).providers.map(({ reason }) => reason)).not.toContain("busy");
    await inFakeTime(() => verifier.close());
    expect(vi.getTimerCount()).toBe(0);
  } finally {
    await inFakeTime(() => verifier.close());
    vi.clearAllTimers();
  }
}

const check = (numRuns, more) => fc.check(fc.asyncProperty(scenario, play), { seed: 20270104, numRuns, ...more });

it("keeps every count exact, and leaves nothing behind", { timeout: 600_000 }, async () => {
  useFakeTime();
  const details = await check(Number(process.env.VERIMUX_TEST_SEEDS ?? 60));
  if (details.failed) throw new Error(fc.defaultReportMessage(details), { cause: details.errorInstance });
  expect(details.numRuns).toBeGreaterThan(0);
});

it.each([
  ["a lost refund", 0],
  ["a double refund", 2],
])("finds %s", async (_, times) => {
  useFakeTime();
  const { settle } = Limits.prototype;
  using _planted = vi.spyOn(Limits.prototype, "settle").mockImplementation(function (charges, spent) {
    for (let time = 0; time < (spent ? 1 : times); time++) settle.call(this, charges, spent);
  });
  expect(await check(60, { endOnFailure: true })).toMatchObject({
    failed: true,
    errorInstance: { name: "AssertionError" },
  });
});
