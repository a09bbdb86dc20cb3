import { inspect } from "node:util";
import { alibabaIdentity, juheIdentity, tencentIdentity } from "verimux";
import { startAlibaba, startJuhe, startTencent } from "verimux/testing";
import { describe, expect, it, onTestFinished } from "vitest";
import { DATABASES } from "../support/databases.js";
import { eventually, failure, outcomes, PERSON, setUp } from "../support/verifier.js";

/** Three local vendors behind their real adapters. */
async function withVendors(kind, source, options = {}) {
  const [a, b, c] = await Promise.all([startTencent(), startAlibaba(), startJuhe()]);
  const providers = { A: tencentIdentity(a.options), B: alibabaIdentity(b.options), C: juheIdentity(c.options) };
  const context = await setUp(kind, { providers, source, ...options });
  onTestFinished(() => Promise.all([a, b, c].map((vendor) => vendor.close())));
  const used = async () => {
    const { sources, providers } = await context.verifier.usage.all();
    return Object.fromEntries([...sources, ...providers].map(({ name, day }) => [name, day.used]));
  };
  return { ...context, a, b, c, used };
}

const A_FIRST = { weights: "A:1,B:1", strategy: "ordered" };
const results = ({ attempts }) => attempts.map(({ provider, result, billed }) => `${provider} ${result} ${billed}`);

describe.each(DATABASES)("vendors that misbehave, on %s", (kind) => {
  it("never calls a provider of weight 0, even when the other is down", async () => {
    const { verify, a, b } = await withVendors(kind, { weights: "A:0,B:90" });
    expect(await outcomes(20, () => verify())).toEqual({ match: 20 });
    b.fail(500);
    expect(await outcomes(20, () => verify())).toEqual({ ALL_FAILED: 20 });
    expect(a.hits).toBe(0);
  });

  it.each(["A:30,B:90,C:60", "C:60,B:90,A:30", "B:90,C:60,A:30"])(
    "shares %s as 25:75 with C closed",
    async (weights) => {
      let seed = 1;
      const random = () => {
        seed = (seed * 48_271) % 2_147_483_647;
        return seed / 2_147_483_647;
      };
      const { verifier, verify, a, b, c } = await withVendors(kind, { weights }, { random });
      await verifier.providers.set("C", { open: false });
      for (let round = 0; round < 10; round++) await outcomes(20, () => verify());
      expect(c.hits).toBe(0);
      expect(a.hits + b.hits).toBe(200);
      expect(Math.abs(a.hits - 50)).toBeLessThan(15);
      const { providers } = await verifier.explain("shop");
      expect(Object.fromEntries(providers.map(({ provider, share }) => [provider, share]))).toEqual({
        A: 0.25,
        B: 0.75,
        C: 0,
      });
    },
  );

  it("tries each of three failing vendors once, and lists them all", async () => {
    const { verify, a, b, c, used } = await withVendors(kind, {});
    for (const vendor of [a, b, c]) vendor.fail(500);
    const error = await failure(verify());
    expect(error.code).toBe("ALL_FAILED");
    expect(results(error).sort()).toEqual(["A unavailable maybe", "B unavailable maybe", "C unavailable maybe"]);
    expect([a.hits, b.hits, c.hits]).toEqual([1, 1, 1]);
    expect(await used()).toEqual({ shop: 1, A: 1, B: 1, C: 1 });
  });

  it("refuses a wrong check digit unpaid", async () => {
    const { verifier, a, b, c, used } = await withVendors(kind, {});
    const error = await failure(verifier.verify({ source: "shop", name: "张三", idNumber: "110105194912310021" }));
    expect(error).toMatchObject({ code: "INVALID_INPUT", issues: [{ field: "idNumber" }], attempts: [] });
    expect(a.hits + b.hits + c.hits).toBe(0);
    expect(await used()).toEqual({ shop: 0, A: 0, B: 0, C: 0 });
  });

  it("takes a mismatch as final, and the provider as healthy", async () => {
    const { verifier, verify, a, b } = await withVendors(kind, A_FIRST);
    a.knows("mismatch");
    for (let call = 0; call < 20; call++) expect(await verify()).toMatchObject({ outcome: "mismatch", provider: "A" });
    expect(b.hits).toBe(0);
    expect(verifier.health()[0]).toMatchObject({ provider: "A", state: "healthy" });
  });

  it("charges the source, but not the provider, for a free not_found", async () => {
    const { verify, a, used } = await withVendors(kind, A_FIRST);
    a.knows("not_found");
    expect(results(await verify())).toEqual(["A ok no"]);
    expect(await used()).toEqual({ shop: 1, A: 0, B: 0, C: 0 });
  });

  it.each(["busy", "html", "empty", "unknown"])("fails over from a 200 that is %s", async (fault) => {
    const { verify, a } = await withVendors(kind, A_FIRST);
    a.fail(fault);
    const result = await verify();
    expect(result).toMatchObject({ outcome: "match", provider: "B" });
    expect(result.attempts[0]).toMatchObject({ provider: "A", result: "unavailable" });
  });

  it("parks a vendor whose balance is gone, alerts once, and frees it on an edit", async () => {
    const { verifier, verify, a, b, alerts } = await withVendors(kind, A_FIRST);
    a.runDry();
    for (let call = 0; call < 100; call++) expect((await verify()).provider).toBe("B");
    expect([a.hits, b.hits]).toEqual([1, 100]);
    await eventually(() =>
      expect(alerts).toMatchObject([{ type: "provider_account", name: "A", reason: "out_of_credit" }]),
    );
    a.heal();
    await verifier.providers.set("A", { open: true });
    expect((await verify()).provider).toBe("A");
  });

  it("keeps the unit of a vendor that read the request and hung", async () => {
    const { verifier, verify, a, used } = await withVendors(kind, A_FIRST);
    await verify();
    await verifier.providers.set("A", { timeoutMs: 400 });
    a.hang();
    expect(results(await verify())).toEqual(["A timeout maybe", "B ok yes"]);
    expect(a.hits).toBe(2);
    expect(await used()).toEqual({ shop: 2, A: 2, B: 1, C: 0 });
  });

  it("ends at the deadline with three hanging vendors, and sends nothing later", async () => {
    const { verifier, verify, a, b, c } = await withVendors(kind, {});
    await verify();
    for (const name of "ABC") await verifier.providers.set(name, { timeoutMs: 400 });
    for (const vendor of [a, b, c]) vendor.hang();
    const start = performance.now();
    const error = await failure(verify({ deadlineMs: 1000 }));
    expect(performance.now() - start).toBeGreaterThan(990);
    expect(error.code).toBe("DEADLINE_EXCEEDED");
    // The last attempt was cut short, which shows that the call ended before three timeouts had passed.
    expect(error.attempts.at(-1)).toMatchObject({ result: "cancelled", billed: "maybe" });
    await verifier.close();
    expect(a.hits + b.hits + c.hits).toBe(1 + error.attempts.length);
  });

  it.each(["A:1,B:1", "A:1"])(
    "answers every call to %s when A drops kept-alive sockets as they are reused",
    async (weights) => {
      const { verifier, verify, a } = await withVendors(kind, { ...A_FIRST, weights });
      a.dropReusedSockets();
      for (let wave = 0; wave < 3; wave++) expect(await outcomes(30, () => verify())).toEqual({ match: 30 });
      const [report] = await verifier.usage.report({ by: ["provider"], provider: "A" });
      expect(a.hits).toBeGreaterThan(0);
      expect(a.hits).toBeLessThanOrEqual(report.calls);
    },
  );

  it("rests a vendor for its Retry-After, and goes straight to the next", async () => {
    const { verifier, verify, a, used } = await withVendors(kind, A_FIRST);
    a.throttle(47);
    expect(results(await verify())).toEqual(["A throttled no", "B ok yes"]);
    expect(results(await verify())).toEqual(["B ok yes"]);
    expect(verifier.health()[0]).toMatchObject({ state: "resting", retryInMs: expect.closeTo(45_000, -4) });
    expect(await used()).toEqual({ shop: 2, A: 0, B: 2, C: 0 });
  });

  it("moves no counter when the source has room and every provider is full", async () => {
    const { verifier, verify, used } = await withVendors(kind, { dailyLimit: 100 });
    await verifier.providers.setMany([
      { name: "A", dailyLimit: 1 },
      { name: "B", totalLimit: 1 },
      { name: "C", monthlyLimit: 0 },
    ]);
    expect(await outcomes(5, () => verify())).toEqual({ match: 2, NO_PROVIDER: 3 });
    expect(await failure(verify())).toMatchObject({
      code: "NO_PROVIDER",
      reasons: { A: "full", B: "full", C: "full" },
    });
    expect(await used()).toEqual({ shop: 2, A: 1, B: 1, C: 0 });
  });

  it("keeps what a vendor echoes out of errors, logs, events, alerts and rows", async () => {
    const { verifier, database, logger, alerts, a, b, c } = await withVendors(kind, { dailyLimit: 1 });
    const events = [];
    for (const name of ["attempt", "call", "alert"]) verifier.on(name, (event) => events.push(event));
    for (const vendor of [a, b, c]) vendor.fail("echo");
    const error = await failure(verifier.verify({ source: "shop", ...PERSON }));
    expect(error.attempts).toHaveLength(3);
    await eventually(() => expect(alerts).toHaveLength(2));
    await verifier.close();
    const tables = ["ledger", "summary", "alert", "delivery", "history", "snapshot", "counter", "cache"];
    const rows = await Promise.all(tables.map((table) => database.sql(`SELECT * FROM verimux_${table}`)));
    expect(rows[0]).toHaveLength(3);
    const everything = inspect([error, logger.lines, events, alerts, rows], { depth: null, maxStringLength: null });
    for (const secret of [PERSON.name, PERSON.idNumber, ...a.secrets, ...b.secrets, ...c.secrets]) {
      expect(everything).not.toContain(secret);
    }
  });
});
