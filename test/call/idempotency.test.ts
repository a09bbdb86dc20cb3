import { createRouter, ProviderError } from "verimux";
import { describe, expect, it, onTestFinished } from "vitest";
import { z } from "zod";
import { startCaller } from "../support/callers.js";
import { DATABASES, describeServers, freshDatabase } from "../support/databases.js";
import { after } from "../support/fake-time.js";
import { startProxy } from "../support/proxy.js";
import {
  eventually,
  failure,
  openVerifier,
  outcomes,
  PERSON,
  recordingLogger,
  setUp,
  stub,
} from "../support/verifier.js";

const secret = "a secret for the tests";
const KEY = { idempotencyKey: "order-20270104-0042" };
const keyed = (kind, options) => setUp(kind, { secret, providers: { A: stub() }, ...options });
const count = (events, name) => events.filter(({ event }) => event === name).length;

/** A router for a call that must not be carried out twice. */
async function smsRouter(url, A) {
  const router = await createRouter({
    database: url,
    secret,
    input: z.any(),
    product: "sms",
    providers: { A },
    logger: recordingLogger(),
  });
  onTestFinished(() => router.close());
  await router.sources.set("otp", { weights: "A:1" });
  return router;
}

describe.each(DATABASES)("idempotency keys on %s", (kind) => {
  it("pay once for 20 concurrent calls in four processes", async () => {
    const { verifier, database } = await keyed(kind);
    const events = [];
    const callers = await Promise.all(
      [0, 1, 2, 3].map(() => startCaller(events, { database: database.url, answerMs: 200 })),
    );
    const results = (await Promise.all(callers.map((caller) => caller.call(5, KEY)))).flat();
    const [first, ...others] = results.toSorted((a, b) => Number(a.replayed ?? 0) - Number(b.replayed ?? 0));
    expect(first).toMatchObject({ outcome: "match" });
    expect(others).toEqual(Array(19).fill({ ...first, replayed: true }));
    await eventually(async () =>
      expect([count(events, "sent"), (await verifier.usage.source("shop")).day.used]).toEqual([1, 1]),
    );
    expect(JSON.stringify(await database.sql("SELECT * FROM verimux_cache"))).not.toMatch(/0042|match|张三/);
  });

  it("pay once when the first caller's process is killed before it sends", async () => {
    const { database } = await keyed(kind);
    const events = [];
    const settings = [{ sendsAfterMs: 60_000 }, {}, {}];
    const [doomed, ...callers] = await Promise.all(
      settings.map((own) => startCaller(events, { database: database.url, ...own })),
    );
    void doomed.call(1, KEY);
    await eventually(() => expect(count(events, "reached")).toBe(1));
    const waiting = Promise.all(callers.map((caller) => caller.call(10, { ...KEY, deadlineMs: 20_000 })));
    await doomed.kill();
    const results = (await waiting).flat();
    expect(results).toMatchObject(Array(20).fill({ outcome: "match" }));
    await eventually(() => expect(count(events, "sent")).toBe(1));
    expect(results.filter(({ replayed }) => !replayed)).toHaveLength(1);
  });

  it("replay for 24 hours, for one source and one input, whatever has run out since", async () => {
    let now = Date.now();
    const { verifier, verify, A } = await keyed(kind, {
      now: () => now,
      source: { dailyLimit: 1, subjectLimit: "1/day" },
    });
    await verifier.sources.set("other", { weights: "A:1" });
    const first = await verify({ ...KEY, subject: "u" });
    expect(await verify({ ...KEY, subject: "u" })).toEqual({ ...first, replayed: true });
    expect((await failure(verifier.verify({ source: "shop", ...PERSON, name: "李四" }, KEY))).code).toBe("CONFLICT");
    expect(await verifier.verify({ source: "other", ...PERSON }, KEY)).not.toHaveProperty("replayed");
    await verifier.providers.set("A", { open: false });
    now += 86_000_000;
    expect(await verify(KEY)).toMatchObject({ replayed: true });
    await verifier.providers.set("A", { open: true });
    now += 500_000;
    expect(await verify(KEY)).not.toHaveProperty("replayed");
    expect(A.hits).toBe(3);
  });

  it("keep no failure of a check, and let one waiting duplicate go out", async () => {
    const { verify, A } = await keyed(kind);
    A.answer = () => (A.hits === 1 ? Promise.reject(new ProviderError("unavailable")) : { outcome: "match" });
    expect(await outcomes(6, () => verify({ ...KEY, deadlineMs: 4000 }))).toEqual({ ALL_FAILED: 1, match: 5 });
    expect(A.hits).toBe(2);
  });

  it("keep the failure of a call that may have been carried out, and no other", async () => {
    const A = stub(() => Promise.reject(new ProviderError(A.hits === 1 ? "rejected" : "unavailable")));
    const router = await smsRouter((await freshDatabase(kind)).url, A);
    const send = () => failure(router.call("otp", { to: "1" }, KEY));
    expect((await send()).code).toBe("INVALID_INPUT");
    const { requestId, message } = await send();
    expect(await send()).toMatchObject({ code: "ALL_FAILED", requestId, message, attempts: [{ billed: "maybe" }] });
    expect(A.hits).toBe(2);
  });
});

describe("idempotency keys", () => {
  it("wait for a first call that outlasts its lease", async () => {
    const { verifier, verify, A } = await keyed("sqlite", {
      providers: { A: stub(() => after(6000, { outcome: "match" })) },
    });
    await verifier.providers.set("A", { timeoutMs: 20_000 });
    expect(await outcomes(3, () => verify({ ...KEY, deadlineMs: 20_000 }))).toEqual({ match: 3 });
    expect(A.hits).toBe(1);
  });

  it("hold for an answer that came from the cache", async () => {
    const { verifier, verify } = await keyed("sqlite", { source: { cacheSeconds: 60 } });
    await verify();
    const first = await verify(KEY);
    expect(await verify(KEY)).toEqual({ ...first, cached: true, replayed: true });
    expect((await failure(verifier.verify({ source: "shop", ...PERSON, name: "李四" }, KEY))).code).toBe("CONFLICT");
  });

  it.each(["idempotencyKey", "subject"])("%s without a secret is a clear error", async (option) => {
    const { verify, A, B } = await setUp("sqlite");
    expect(await failure(verify({ [option]: "x" }))).toMatchObject({
      code: "INVALID_INPUT",
      message: expect.stringContaining(`${option}: needs the secret`),
    });
    expect(A.hits + B.hits).toBe(0);
  });
});

describeServers("idempotency keys with %s away", (kind) => {
  it("let a check go on, and refuse a call that must not be carried out twice", async () => {
    const { database, A } = await keyed(kind);
    const proxy = await startProxy(database.url);
    const [verifier, router] = [await openVerifier(proxy, { secret, providers: { A } }), await smsRouter(proxy.url, A)];
    proxy.refuse();
    expect((await failure(router.call("otp", {}, KEY))).code).toBe("STORE_UNAVAILABLE");
    expect((await verifier.verify({ source: "shop", ...PERSON }, KEY)).outcome).toBe("match");
    expect(A.hits).toBe(1);
    await proxy.heal();
  });
});

it("remembers every key of 12,000 calls that end at the same moment", async () => {
  const CALLS = 12_000;
  const waiting = [];
  const A = stub(
    () =>
      new Promise((resolve) => {
        if (waiting.push(resolve) >= CALLS) for (const end of waiting) end({ outcome: "match" });
      }),
  );
  const { verifier, verify } = await keyed("sqlite", { providers: { A }, deadlineMs: 60_000 });
  await verifier.providers.set("A", { timeoutMs: 60_000 });
  const callAll = () =>
    Promise.all(Array.from({ length: CALLS }, (_, index) => verify({ idempotencyKey: `${index}` })));
  await callAll();
  A.answer = () => ({ outcome: "match" });
  expect((await callAll()).filter(({ replayed }) => replayed)).toHaveLength(CALLS);
  expect(A.hits).toBe(CALLS);
});
