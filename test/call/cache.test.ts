import { createRouter, ProviderError } from "verimux";
import { describe, expect, it, onTestFinished } from "vitest";
import { z } from "zod";
import { DATABASES, describeServers, freshDatabase } from "../support/databases.js";
import { after } from "../support/fake-time.js";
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
const slow = () => stub(() => new Promise((resolve) => setTimeout(resolve, 50, { outcome: "mismatch" })));
const cached = (kind, options) =>
  setUp(kind, { secret, providers: { A: slow() }, source: { cacheSeconds: 60 }, ...options });

describe.each(DATABASES)("the cache on %s", (kind) => {
  it("pays once for identical checks, at once or later, in any process", async () => {
    const { verifier, verify, database, A } = await cached(kind);
    const other = await openVerifier(database, { secret, providers: { A } });
    const typed = { source: "shop", idNumber: " 11010519491231002x", name: "张三\u3000" };
    expect(await outcomes(20, (i) => (i % 2 ? verify() : other.verify(typed)))).toEqual({ mismatch: 20 });
    expect(await other.verify(typed)).toMatchObject({ outcome: "mismatch", provider: "A", cached: true, attempts: [] });
    expect(A.hits).toBe(1);
    expect((await verifier.usage.source("shop")).day.used).toBe(1);
    const rows = await database.sql("SELECT * FROM verimux_cache");
    expect(rows).toHaveLength(1);
    expect(JSON.stringify(rows) + Buffer.from(rows[0].sealed, "base64")).not.toMatch(/张三|11010519491231002|mismatch/);
  });

  it("shares nothing between people, elements, sources or secrets", async () => {
    const { verifier, verify, database, A } = await cached(kind);
    await verifier.sources.set("other", { weights: "A:1", cacheSeconds: 60 });
    await verify();
    for (const change of [{ name: "李四" }, { mobile: "13800000000" }, { source: "other" }]) {
      expect((await verifier.verify({ source: "shop", ...PERSON, ...change })).cached).toBe(false);
    }
    const stranger = await openVerifier(database, { secret: "another secret", providers: { A } });
    expect((await stranger.verify({ source: "shop", ...PERSON })).cached).toBe(false);
  });

  it("forgets on time, also when the time is lowered, and never answers for a closed source", async () => {
    let now = Date.now();
    const { verifier, verify } = await cached(kind, { now: () => now });
    const fromCache = async (laterMs) => {
      now += laterMs;
      return (await verify()).cached;
    };
    expect([await fromCache(0), await fromCache(59_999), await fromCache(1), await fromCache(10_000)]).toEqual([
      false,
      true,
      false,
      true,
    ]);
    await verifier.sources.set("shop", { cacheSeconds: 10 });
    expect(await fromCache(0)).toBe(false);
    await verifier.sources.set("shop", { open: false });
    expect((await failure(verify())).code).toBe("SOURCE_CLOSED");
  });

  it("keeps no failure, and lets a waiting twin try for itself", async () => {
    const { verify, A } = await cached(kind);
    A.answer = () => (A.hits === 1 ? Promise.reject(new ProviderError("unavailable")) : { outcome: "match" });
    expect(await outcomes(5, () => verify())).toEqual({ ALL_FAILED: 1, match: 4 });
    expect(A.hits).toBe(2);
  });

  it("waits for an identical call for as long as that takes, and renews its claim", async () => {
    let answer;
    const { verifier, verify, database, A } = await cached(kind, {
      providers: { A: stub(() => new Promise((resolve) => (answer = resolve))) },
    });
    await verifier.providers.set("A", { timeoutMs: 20_000 });
    const first = verify();
    await eventually(() => expect(A.hits).toBe(1));
    const claimEnds = async () => Number((await database.sql("SELECT expires_at FROM verimux_cache"))[0].expires_at);
    const before = await claimEnds();
    expect((await failure(verify({ deadlineMs: 300 }))).attempts).toEqual([]);
    await eventually(async () => expect(await claimEnds()).toBeGreaterThan(before));
    const twin = failure(verify());
    await verifier.sources.set("shop", { open: false });
    answer({ outcome: "match" });
    expect([(await first).outcome, (await twin).code, A.hits]).toEqual(["match", "SOURCE_CLOSED", 1]);
  });

  it("takes over the claim of a process that has died", async () => {
    const { verify, database } = await cached(kind);
    await verify();
    await verify();
    await database.sql(`UPDATE verimux_cache SET sealed = NULL, holder = 'dead', expires_at = ${Date.now() + 200}`);
    expect((await Promise.all([verify(), verify(), verify()])).filter(({ cached }) => !cached)).toHaveLength(1);
  });

  it("gives a router's answer back whole, and skips inputs that it cannot tell apart", async () => {
    const { url } = await freshDatabase(kind);
    const A = stub((input) => ({ input, at: new Date(0), big: 2n ** 70n }));
    const router = await createRouter({
      database: url,
      secret,
      input: z.any(),
      providers: { A },
      logger: recordingLogger(),
    });
    onTestFinished(() => router.close());
    await router.sources.set("geo", { weights: "A:1", cacheSeconds: 60 });
    const first = await router.call("geo", { a: 1, b: 2n });
    expect(await router.call("geo", { b: 2n, a: 1 })).toMatchObject({ value: first.value, cached: true });
    (await router.call("geo", "new")).value.input = "changed by the caller";
    expect(await router.call("geo", "new")).toMatchObject({ value: { input: "new" }, cached: true });
    class Hidden {
      toJSON() {
        return "[redacted]";
      }
    }
    await router.call("geo", { who: new Hidden() });
    expect((await router.call("geo", { who: new Hidden() })).cached).toBe(false);
    await router.call("geo", new Set([1]));
    expect(await router.call("geo", new Set([2]))).toMatchObject({ value: { input: new Set([2]) }, cached: false });
  });
});

describeServers("a slow cache on %s", (kind) => {
  it("is a miss, and fails no call", async () => {
    const { verifier, database } = await cached(kind, { source: { cacheSeconds: 60, dailyLimit: 1000 } });
    const locking = database.sql(
      kind === "mysql"
        ? "LOCK TABLES verimux_cache WRITE; DO sleep(3); UNLOCK TABLES"
        : "BEGIN; LOCK TABLE verimux_cache; SELECT pg_sleep(3); COMMIT",
    );
    const call = (index) =>
      after(index * 25).then(() =>
        verifier.verify({ source: "shop", ...PERSON, name: `张${String.fromCodePoint(0x4e00 + index)}` }),
      );
    expect(await outcomes(100, call)).toEqual({ mismatch: 100 });
    await locking;
  });
});
