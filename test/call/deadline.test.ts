import { createRouter, createVerifier, httpProvider, ProviderError } from "verimux";
import { describe, expect, it, onTestFinished } from "vitest";
import { z } from "zod";
import { DATABASES, freshDatabase } from "../support/databases.js";
import { after, inFakeTime } from "../support/fake-time.js";
import { eventually, failure, outcomes, PERSON, recordingLogger, setUp, stub } from "../support/verifier.js";

const answering = (ms) => stub(() => after(ms, { outcome: "match" }));
const hanging = () => stub(() => new Promise(() => {}));
const results = ({ attempts }) => attempts.map(({ provider, result }) => `${provider} ${result}`);
const stateOf = (verifier, name) => verifier.health().find(({ provider }) => provider === name).state;

/** Starts a call every `gapMs`, or with no gap each when the last has ended. */
async function traffic(count, gapMs, call) {
  let last = Promise.resolve();
  return outcomes(count, (index) => {
    last = gapMs ? after(index * gapMs).then(call) : last.then(call, call);
    return last;
  });
}

describe("a deadline shorter than the timeout", () => {
  it.each([
    [2000, 20],
    [2000, 0],
    [3000, 100],
    [1200, 50],
  ])(
    "fails no call to a hanging vendor, and finds it sick (deadline %i, a call every %i ms)",
    async (deadlineMs, gapMs) => {
      const { verifier, verify } = await setUp("sqlite", { providers: { A: hanging(), B: answering(20) }, deadlineMs });
      expect(await inFakeTime(() => traffic(200, gapMs, () => verify()))).toEqual({ match: 200 });
      expect(stateOf(verifier, "A")).toBe("sick");
    },
  );

  it("still takes the answer of a slow vendor, and soon stops asking a second one that is no quicker", async () => {
    const providers = { A: answering(1300), B: answering(1300) };
    const { verify, A, B } = await setUp("sqlite", { providers, deadlineMs: 2000 });
    expect(await inFakeTime(() => traffic(30, 0, () => verify()))).toEqual({ match: 30 });
    expect(A.hits + B.hits).toBeLessThanOrEqual(32);
  });

  it("ejects nobody for a caller whose deadline is tiny", async () => {
    const { verifier, verify } = await setUp("sqlite", { providers: { A: answering(100), B: answering(100) } });
    const ends = await inFakeTime(() => traffic(100, 10, () => verify({ deadlineMs: 30 })));
    expect(ends).toEqual({ DEADLINE_EXCEEDED: 100 });
    expect([stateOf(verifier, "A"), stateOf(verifier, "B")]).toEqual(["healthy", "healthy"]);
  });
});

describe.each(DATABASES)("waiting on %s", (kind) => {
  it("waits out the rest of its only provider, also for calls that came during it", async () => {
    const { verify, A } = await setUp(kind, { providers: { A: stub() } });
    const throttled = new ProviderError("throttled", { retryAfterMs: 1000 });
    A.answer = () => (A.hits === 1 ? Promise.reject(throttled) : { outcome: "match" });
    const first = verify();
    await eventually(() => expect(A.hits).toBe(1));
    const hurried = failure(verify({ deadlineMs: 100 }));
    expect(await outcomes(50, () => verify())).toEqual({ match: 50 });
    expect(await hurried).toMatchObject({ code: "NO_PROVIDER", reasons: { A: "resting" } });
    expect(results(await first)).toEqual(["A throttled", "A ok"]);
  });

  it("refuses a source at its limit without waiting for a provider at its cap", async () => {
    const { verifier, verify, A } = await setUp(kind, { providers: { A: hanging() }, source: { dailyLimit: 1 } });
    await verifier.providers.set("A", { maxConcurrent: 1, timeoutMs: 20_000 });
    const controller = new AbortController();
    const first = failure(verify({ signal: controller.signal }));
    await eventually(() => expect(A.hits).toBe(1));
    expect((await failure(verify())).code).toBe("QUOTA_EXCEEDED");
    controller.abort();
    await first;
  });

  it("keeps apart the cache entries of a verifier and routers with the same source and input", async () => {
    const secret = "a secret for the tests";
    const { database, verify } = await setUp(kind, { secret, providers: { A: stub() }, source: { cacheSeconds: 60 } });
    const open = async (answer, options) => {
      const common = { database: database.url, secret, input: z.any(), logger: recordingLogger() };
      const router = await createRouter({ ...common, providers: { A: stub(() => answer) }, ...options });
      onTestFinished(() => router.close());
      return () => router.call("shop", PERSON);
    };
    const calls = [await open("plain"), await open("sms", { product: "sms" }), await open(7, { output: z.number() })];
    for (const cached of [false, true]) {
      for (const [index, value] of ["plain", "sms", 7].entries())
        expect(await calls[index]()).toMatchObject({ value, cached });
      expect(await verify()).toMatchObject({ outcome: "match", cached });
    }
    const stricter = await open("longer", {
      product: "sms",
      output: z
        .string()
        .min(4)
        .transform((text) => text.length),
    });
    expect([await stricter(), await stricter()]).toMatchObject([
      { value: 6, cached: false },
      { value: 6, cached: true },
    ]);
  });
});

it("shows a bug in the user's request() as that, and neither blames nor retries the vendor", async () => {
  const { url } = await freshDatabase();
  let runs = 0;
  const request = (input) => ({ query: { to: runs++ + input.missing.field } });
  const A = httpProvider({ url: "http://127.0.0.1:9/", request, response: ({ body }) => body });
  const router = await createRouter({ database: url, input: z.any(), providers: { A }, logger: recordingLogger() });
  onTestFinished(() => router.close());
  await router.sources.set("sms", { weights: "A:1" });
  for (let call = 0; call < 20; call++) {
    expect(await failure(router.call("sms", {}))).toMatchObject({
      message: expect.stringContaining("TypeError"),
      attempts: [{ result: "adapter_error", billed: "no" }],
      cause: { name: "TypeError", stack: expect.stringContaining("deadline.test.ts") },
    });
  }
  expect([runs, stateOf(router, "A"), await router.usage.report()]).toEqual([20, "healthy", []]);
});

it.each([JSON.parse('{"__proto__":null}'), { ["__proto__"]: stub() }, { __proto__: stub(), A: stub() }])(
  "refuses an adapter named __proto__",
  async (providers) => {
    expect(await failure(createVerifier({ providers }))).toMatchObject({
      code: "INVALID_CONFIG",
      message: expect.stringContaining("providers.__proto__"),
    });
  },
);
