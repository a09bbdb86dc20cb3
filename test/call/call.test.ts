import { getEventListeners } from "node:events";
import { inspect } from "node:util";
import { createRouter, createVerifier, ProviderError, VerimuxError } from "verimux";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { z } from "zod";
import { DATABASES, freshDatabase } from "../support/databases.js";
import { eventually, failure, outcomes, PERSON, recordingLogger, setUp, stub } from "../support/verifier.js";

const failing = (kind, options) => stub(() => Promise.reject(new ProviderError(kind, options)));
const hanging = () => stub(() => new Promise(() => {}));
const results = ({ attempts }) => attempts.map(({ provider, result }) => `${provider} ${result}`);
const ORDERED = { strategy: "ordered" };

describe.each(DATABASES)("one call on %s", (kind) => {
  it("uses the backup only when no primary is left, and prefers a healthy backup to a sick primary", async () => {
    const providers = { A: stub(), B: stub() };
    const { verifier, verify, A, B } = await setUp(kind, { providers, source: { weights: "A:1", backup: "B:1" } });
    await outcomes(10, () => verify());
    expect(B.hits).toBe(0);
    expect((await verifier.explain("shop")).providers).toMatchObject([
      { share: 1 },
      { tier: "backup", share: 0, reason: "standby" },
    ]);
    A.answer = failing("unavailable").answer;
    await eventually(async () => expect(results(await verify())).toEqual(["B ok"]));
    await verifier.providers.set("B", { open: false });
    A.answer = B.answer;
    expect(results(await verify())).toEqual(["A ok"]);
  });

  it("treats a throw or an answer of the wrong shape as a failure that may be billed", async () => {
    const wrong = [undefined, null, "match", { outcome: true }, { outcome: "MATCH" }];
    const providers = Object.fromEntries(wrong.map((answer, i) => [`W${i}`, stub(() => answer)]));
    providers.T = { call: () => JSON.parse("{") };
    providers.K = failing("no such kind");
    const { verify } = await setUp(kind, { providers });
    const error = await failure(verify());
    expect(error).toBeInstanceOf(VerimuxError);
    expect(error.attempts).toMatchObject(Array(7).fill({ result: "unavailable", billed: "maybe" }));
  });

  it("keeps an own adapter's text, and a reference or code that echoes the input, out of everything", async () => {
    const encoded = Buffer.from(PERSON.idNumber).toString("base64url");
    const providers = {
      A: stub(({ name, idNumber }) =>
        Promise.reject(new TypeError(`bad ${name}\n    at ${idNumber}:1:1`, { cause: name })),
      ),
      B: failing("unavailable", { code: `E-${PERSON.idNumber.toLowerCase()}`, reference: encoded }),
    };
    const { verifier, verify, logger } = await setUp(kind, { providers });
    const error = await failure(verify());
    expect(error.cause).toMatchObject({ name: "TypeError", stack: expect.stringContaining("call.test.ts") });
    const everything = inspect([error, logger.lines, await verifier.usage.ledger()], { depth: null });
    expect(everything).not.toMatch(new RegExp(`${PERSON.name}|${PERSON.idNumber}|${encoded}`, "i"));
  });

  it("gives the next adapter the clean input, whatever the first did to its own", async () => {
    const A = stub((input) => {
      input.name = "";
      throw new ProviderError("unsupported");
    });
    const B = stub(({ name }) => ({ outcome: name === "张三" ? "match" : "mismatch" }));
    const { verify } = await setUp(kind, { providers: { A, B }, source: ORDERED });
    expect((await verify()).outcome).toBe("match");
  });

  it("says INVALID_INPUT only if all that were tried reject the input", async () => {
    const { verifier, verify, B } = await setUp(kind, {
      providers: { A: failing("rejected"), B: failing("rejected") },
    });
    expect((await failure(verify())).code).toBe("INVALID_INPUT");
    expect((await verifier.usage.source("shop")).day.used).toBe(0);
    B.answer = failing("unavailable").answer;
    expect((await failure(verify())).code).toBe("ALL_FAILED");
  });

  it("times out an adapter that ignores its signal, and aborts that signal", async () => {
    const contexts = [];
    const A = stub((_, context) => new Promise(() => contexts.push({ ...context })));
    const { verifier, verify } = await setUp(kind, { providers: { A, B: stub() }, source: ORDERED });
    await verifier.providers.set("A", { timeoutMs: 30 });
    const result = await verify();
    expect(results(result)).toEqual(["A timeout", "B ok"]);
    expect(contexts).toMatchObject([{ requestId: result.requestId, signal: { aborted: true } }]);
  });

  it("stops on the caller's abort, without blaming the provider or piling listeners on a shared signal", async () => {
    const { verifier, verify, A } = await setUp(kind, { providers: { A: hanging() } });
    const controller = new AbortController();
    const { signal } = controller;
    const calls = Array.from({ length: 30 }, () => failure(verify({ signal })));
    await eventually(() => expect(A.hits).toBe(30));
    expect(getEventListeners(signal, "abort")).toHaveLength(1);
    controller.abort(new Error(PERSON.name));
    const errors = await Promise.all(calls);
    expect(errors).toMatchObject(
      Array(30).fill({ code: "ABORTED", attempts: [{ result: "cancelled", billed: "maybe" }] }),
    );
    expect(inspect(errors[0])).not.toContain(PERSON.name);
    expect(getEventListeners(signal, "abort")).toHaveLength(0);
    expect(await failure(verify({ signal }))).toMatchObject({ code: "ABORTED", attempts: [] });
    expect((await verifier.usage.provider("A")).day.used).toBe(30);
    expect(await verifier.usage.report()).toMatchObject([{ maybeBilled: 30, failures: 0 }]);
  });

  it("runs further rounds only on failures that were surely not billed", async () => {
    const providers = {
      A: failing("unavailable", { billed: "no" }),
      B: failing("unavailable"),
      C: failing("unsupported"),
    };
    const { verifier, verify, A, B, C } = await setUp(kind, { providers, source: ORDERED });
    expect((await failure(verify())).code).toBe("ALL_FAILED");
    expect([A.hits, B.hits, C.hits]).toEqual([3, 1, 1]);
    expect((await verifier.usage.source("shop")).day.used).toBe(1);
  });

  it("waits out a short rest of its only provider, but not one past the deadline", async () => {
    const { verify, A } = await setUp(kind, { providers: { A: stub() } });
    A.answer = () =>
      A.hits === 1 ? Promise.reject(new ProviderError("throttled", { retryAfterMs: 300 })) : { outcome: "match" };
    expect(results(await verify())).toEqual(["A throttled", "A ok"]);
    A.answer = failing("throttled", { retryAfterMs: 47_000 }).answer;
    expect(await failure(verify())).toMatchObject({ code: "ALL_FAILED", attempts: [{ result: "throttled" }] });
    expect(await failure(verify())).toMatchObject({ code: "NO_PROVIDER", reasons: { A: "resting" } });
  });

  it("keeps its last round for a provider that is still resting", async () => {
    const { verify, A } = await setUp(kind, {
      providers: { A: stub(), B: failing("unavailable", { billed: "no" }) },
      source: ORDERED,
    });
    A.answer = () =>
      A.hits === 1 ? Promise.reject(new ProviderError("throttled", { retryAfterMs: 900 })) : { outcome: "match" };
    expect(await verify()).toMatchObject({ outcome: "match", provider: "A" });
  });

  it("holds retries to a fifth of the calls in an outage", async () => {
    const { verify, A } = await setUp(kind, { providers: { A: failing("unavailable", { billed: "no" }) } });
    expect(await outcomes(500, () => verify())).toEqual({ ALL_FAILED: 500 });
    expect(A.hits).toBeGreaterThan(550);
    expect(A.hits).toBeLessThanOrEqual(600);
  });

  it("hedges a slow attempt, counts both, and cancels the loser", async () => {
    let signal;
    const A = stub((_, context) => new Promise(() => ({ signal } = context)));
    const { verifier, verify } = await setUp(kind, {
      providers: { A, B: stub() },
      source: { ...ORDERED, hedgeAfterMs: 20 },
    });
    expect(results(await verify())).toEqual(["A cancelled", "B ok"]);
    expect(signal.aborted).toBe(true);
    const { sources, providers } = await verifier.usage.all();
    expect([...sources, ...providers].map(({ day }) => day.used)).toEqual([1, 1, 1]);
  });

  it("keeps waiting for the first attempt when its hedge fails", async () => {
    const B = failing("unavailable");
    const A = stub(() => eventually(() => expect(B.hits).toBe(1)).then(() => ({ outcome: "match" })));
    const { verify } = await setUp(kind, { providers: { A, B }, source: { ...ORDERED, hedgeAfterMs: 5 } });
    expect(results(await verify())).toEqual(["A ok", "B unavailable"]);
  });

  it("tells listeners until they unsubscribe, and survives those that throw", async () => {
    const { verifier, verify, logger } = await setUp(kind, {
      providers: { A: failing("unsupported"), B: stub() },
      source: ORDERED,
    });
    const events = [];
    verifier.on("call", () => Promise.reject(new Error("async")));
    verifier.on("attempt", () => JSON.parse("{"));
    const undo = ["attempt", "call"].map((name) => verifier.on(name, (event) => events.push(event)));
    const { requestId } = await verify();
    for (const off of undo) off();
    await verify();
    expect(events).toMatchObject([
      { provider: "A", result: "unsupported", source: "shop", requestId },
      { provider: "B", result: "ok" },
      { provider: "B", result: "ok", cached: false, requestId, attempts: [{}, {}] },
    ]);
    await eventually(() => expect(logger.lines.filter(({ level }) => level === "error")).toHaveLength(6));
    expect(() => verifier.on("cal", () => {})).toThrow(/attempt, call/);
  });

  it("lets calls in flight finish on close, and refuses new ones", async () => {
    let answer;
    const A = stub(() => new Promise((resolve) => (answer = resolve)));
    const { verifier, verify, database } = await setUp(kind, { providers: { A } });
    const call = verify();
    await eventually(() => expect(A.hits).toBe(1));
    const closing = verifier[Symbol.asyncDispose]();
    expect((await failure(verify())).code).toBe("SHUT_DOWN");
    answer({ outcome: "match" });
    await Promise.all([closing, verifier.close()]);
    expect((await call).outcome).toBe("match");
    expect(await database.sql("SELECT result FROM verimux_ledger")).toEqual([{ result: "ok" }]);
    expect(await database.sql("SELECT id FROM verimux_counter")).toHaveLength(8);
    expect((await failure(verifier.sources.list())).code).toBe("SHUT_DOWN");
  });

  it("never sends a call twice that is not idempotent and may have been carried out", async () => {
    const { url } = await freshDatabase(kind);
    const providers = { A: failing("throttled"), B: hanging(), C: stub(({ to }) => ({ sent: to })) };
    const input = z.object({ to: z.string().trim() });
    const router = await createRouter({ database: url, input, providers, logger: recordingLogger() });
    onTestFinished(() => router.close());
    await router.providers.set("B", { timeoutMs: 60 });
    await router.sources.set("sms", { weights: "A:1,B:1,C:1", ...ORDERED, hedgeAfterMs: 5 });
    const error = await failure(router.call("sms", { to: "1" }));
    expect([error.code, ...results(error)]).toEqual(["ALL_FAILED", "A throttled", "B timeout"]);
    expect(providers.C.hits).toBe(0);
    await router.providers.set("B", { open: false });
    expect(await router.call("sms", { to: " 2 " })).toMatchObject({ value: { sent: "2" }, provider: "C" });
  });
});

describe("odd but plausible use", () => {
  it("survives errors whose getters throw, a logger that rejects, and a subclass of ProviderError", async () => {
    const nasty = () => Object.defineProperty(new Error(), "code", { get: () => JSON.parse("{") });
    class NoBalance extends ProviderError {
      name = "NoBalance";
    }
    const providers = {
      A: { call: () => Promise.reject(nasty()) },
      B: {
        call() {
          throw nasty();
        },
      },
      C: stub(() => Promise.reject(new NoBalance("out_of_credit"))),
      D: stub(),
    };
    const reject = () => Promise.reject(new Error());
    const logger = { debug: reject, info: reject, warn: reject, error: reject };
    const { verify } = await setUp("sqlite", { providers, logger, source: ORDERED });
    expect(results(await verify())).toEqual(["A unavailable", "B unavailable", "C out_of_credit", "D ok"]);
  });

  it("sends a mobile that the request has as a getter", async () => {
    const A = stub(({ mobile }) => ({ outcome: mobile ? "mismatch" : "match" }));
    const { verifier } = await setUp("sqlite", { providers: { A } });
    const request = Object.assign(Object.create({ mobile: "13800000000" }), { source: "shop", ...PERSON });
    expect((await verifier.verify(request)).outcome).toBe("mismatch");
  });

  it("has room again for a caller that has just been answered", async () => {
    const { verify } = await setUp("sqlite", { maxCalls: 1 });
    for (let call = 0; call < 3; call++) expect((await verify()).outcome).toBe("match");
  });

  it("answers and closes under a test's fake timers", async () => {
    const { verifier, verify } = await setUp("sqlite");
    vi.useFakeTimers();
    onTestFinished(() => vi.useRealTimers());
    expect((await verify()).outcome).toBe("match");
    vi.useRealTimers();
    await verify();
    expect(await verifier.usage.ledger()).toHaveLength(2);
  });

  it("keeps a router's input out of its schema's errors, and takes an asynchronous output schema", async () => {
    const { url } = await freshDatabase();
    const input = z.strictObject({ to: z.record(z.string(), z.string().max(3).transform(BigInt)) });
    const output = z.string().refine(async (text) => text === "sent");
    const router = await createRouter({
      database: url,
      input,
      output,
      idempotent: true,
      providers: { A: stub(() => "no"), B: stub(() => "sent") },
    });
    onTestFinished(() => router.close());
    await router.sources.set("sms", { weights: "A:1,B:1", ...ORDERED });
    for (const bad of [{ to: { 13800000000: "long" } }, { to: { a: "张三" } }, { to: {}, 张三: 1 }]) {
      const error = await failure(router.call("sms", bad));
      expect(error.code).toBe("INVALID_INPUT");
      expect(inspect(error, { depth: null })).not.toMatch(/13800000000|张三/);
    }
    expect(await router.call("sms", { to: {} })).toMatchObject({ value: "sent", provider: "B" });
  });

  it.each(["", "q", "q:"])("drops a reference that is the ID number in base64 after %j", async (prefix) => {
    const reference = Buffer.from(`${prefix}${PERSON.idNumber}&`).toString("base64url");
    const { verify } = await setUp("sqlite", { providers: { A: stub(() => ({ outcome: "match", reference })) } });
    expect((await verify()).attempts[0]).not.toHaveProperty("reference");
  });
});

describe("bad arguments", () => {
  it("names the field of a bad call, and pays nothing", async () => {
    const { verifier, verify, A, B } = await setUp("sqlite", { maxCalls: 2 });
    const cases = [
      [() => verifier.verify(), /source: must be/],
      [() => verifier.verify({ source: "shop" }), /name: .*idNumber: /],
      [() => verifier.verify({ source: "shop", ...PERSON, phone: "13800000000" }), /"phone"/],
      [() => verify({ timeout: 5 }), /"timeout"/],
      [() => verify({ deadlineMs: 0 }), /deadlineMs/],
      [() => verify({ signal: new AbortController() }), /signal/],
    ];
    for (const [call, message] of cases) {
      expect(await failure(call())).toMatchObject({ code: "INVALID_INPUT", message: expect.stringMatching(message) });
    }
    expect(await failure(verifier.verify({ ...PERSON, source: PERSON.name }))).toMatchObject({
      code: "UNKNOWN_SOURCE",
      message: expect.not.stringContaining(PERSON.name),
    });
    expect(A.hits + B.hits).toBe(0);
    expect(await outcomes(3, () => verify())).toEqual({ match: 2, OVERLOADED: 1 });
  });

  it.each([
    [undefined, /expected object/],
    [{}, /providers/],
    [{ providers: { A: {} } }, /providers.A: must have call\(\)/],
    [{ providers: { A: async () => ({ outcome: "match" }) } }, /providers.A: must be an adapter.*not a function/],
    [{ providers: { "A:1": stub() } }, /cannot hold ":"/],
    [{ providers: {}, channels: { ops: () => {} } }, /channels.ops: must have send\(\)/],
    [{ providers: {}, databse: "file:x.db" }, /"databse"/],
    [{ providers: {}, now: () => new Date() }, /now: must return epoch/],
    [{ providers: {}, now: 5 }, /now: must be a function/],
  ])("refuses the options %j", async (options, message) => {
    expect(await failure(createVerifier(options))).toMatchObject({
      code: "INVALID_CONFIG",
      message: expect.stringMatching(message),
    });
  });
});
