import { ProviderError } from "verimux";
import { describe, expect, it } from "vitest";
import { DATABASES } from "../support/databases.js";
import { eventually, failure, openVerifier, outcomes, PERSON, setUp, stub } from "../support/verifier.js";

const NOON = Date.parse("2027-01-15T04:00:00Z");
const failing = (kind, options) => stub(() => Promise.reject(new ProviderError(kind, options)));

describe.each(DATABASES)("counting on %s", (kind) => {
  it("grants exactly the limit, in order of arrival", async () => {
    const { verifier, verify, A, B } = await setUp(kind, { source: { dailyLimit: 100 }, now: () => NOON });
    const ends = await Promise.allSettled(Array.from({ length: 250 }, () => verify()));
    expect(ends.map(({ status }) => status)).toEqual([...Array(100).fill("fulfilled"), ...Array(150).fill("rejected")]);
    expect(ends[100].reason).toMatchObject({
      code: "QUOTA_EXCEEDED",
      resetsAt: new Date("2027-01-15T16:00Z"),
      attempts: [],
    });
    expect(A.hits + B.hits).toBe(100);
    expect(await verifier.usage.source("shop")).toEqual({
      day: { used: 100, held: 0, stranded: 0, limit: 100, resetsAt: new Date("2027-01-15T16:00Z") },
      month: { used: 100, held: 0, stranded: 0, limit: null, resetsAt: new Date("2027-01-31T16:00Z") },
    });
    expect((await verifier.usage.provider("A")).total).toMatchObject({ used: A.hits, limit: null, resetsAt: null });
  });

  it("has the unit stored before the request leaves", async () => {
    const { verify, database, A } = await setUp(kind, { providers: { A: stub() } });
    const seen = [];
    A.answer = async () => {
      const rows = await database.sql("SELECT used FROM verimux_counter WHERE id LIKE '%/shop' OR id LIKE '%/A'");
      seen.push(rows.map(({ used }) => Number(used)).join());
      return { outcome: "match" };
    };
    await verify();
    await verify();
    expect(seen).toEqual(["1,1,1,1,1", "2,2,2,2,2"]);
  });

  it("turns the day and the month in the row's zone, and never the total", async () => {
    let now = Date.parse("2027-01-30T15:59:59Z");
    const source = { dailyLimit: 2, monthlyLimit: 3 };
    const { verifier, verify } = await setUp(kind, { source, providers: { A: stub() }, now: () => now });
    await verifier.providers.set("A", { totalLimit: 4 });
    expect(await outcomes(3, () => verify())).toEqual({ match: 2, QUOTA_EXCEEDED: 1 });
    now += 1000;
    expect(await outcomes(3, () => verify())).toEqual({ match: 1, QUOTA_EXCEEDED: 2 });
    expect((await failure(verify())).message).toMatch(/monthly limit of 3/);
    now = Date.parse("2027-01-31T16:00:00Z");
    expect(await outcomes(3, () => verify())).toEqual({ match: 1, NO_PROVIDER: 2 });
  });

  it("counts what was used before a limit was set, and follows it up and down", async () => {
    const { verifier, verify, alerts } = await setUp(kind);
    await outcomes(5, () => verify());
    await verifier.sources.set("shop", { dailyLimit: 3 });
    expect(await outcomes(2, () => verify())).toEqual({ QUOTA_EXCEEDED: 2 });
    await eventually(() =>
      expect(alerts).toContainEqual(expect.objectContaining({ type: "exhausted", used: 5, limit: 3 })),
    );
    await verifier.sources.set("shop", { dailyLimit: 7 });
    expect(await outcomes(4, () => verify())).toEqual({ match: 2, QUOTA_EXCEEDED: 2 });
    await verifier.sources.set("none", { weights: "A:1", dailyLimit: 0 });
    expect((await failure(verifier.verify({ source: "none", ...PERSON }))).code).toBe("QUOTA_EXCEEDED");
    expect(await verifier.alerts.list({ name: "none" })).toEqual([]);
  });

  it("refunds what was surely not billed, to the day that it came from", async () => {
    let now = Date.parse("2027-01-15T15:59:59Z");
    const { verifier, verify, A } = await setUp(kind, { providers: { A: stub() }, now: () => now });
    await verify();
    A.answer = () => {
      now += 2000;
      throw new ProviderError("unsupported");
    };
    expect((await failure(verify())).code).toBe("ALL_FAILED");
    expect(await verifier.usage.report({ by: ["day"] })).toMatchObject([
      { day: "2027-01-15", calls: 2, counted: 1, unrecorded: 0 },
    ]);
    expect(await verifier.usage.source("shop")).toMatchObject({ day: { used: 0 }, month: { used: 1 } });
  });

  it("gives the last unit to another process as soon as it is refunded", async () => {
    const { verifier, verify, database, A } = await setUp(kind, {
      providers: { A: stub() },
      source: { dailyLimit: 1 },
    });
    const other = await openVerifier(database, { providers: { A: stub() } });
    const ask = () => other.verify({ source: "shop", ...PERSON });
    let refused;
    A.answer = async () => {
      refused = await failure(ask());
      throw new ProviderError("unsupported");
    };
    await failure(verify());
    expect(refused.code).toBe("QUOTA_EXCEEDED");
    expect((await verifier.usage.source("shop")).day.used).toBe(0);
    expect((await ask()).outcome).toBe("match");
  });

  it("refunds a reservation that lands after its caller has left", async () => {
    const { verifier, verify, A, B } = await setUp(kind);
    const controller = new AbortController();
    const call = failure(verify({ signal: controller.signal }));
    controller.abort();
    expect(await call).toMatchObject({ code: "ABORTED", attempts: [] });
    await eventually(async () => expect(await verifier.usage.report({ by: [] })).toEqual([]));
    await verify();
    expect((await verifier.usage.source("shop")).day.used).toBe(1);
    expect(A.hits + B.hits).toBe(1);
  });

  it("counts a batch that touches a thousand counters", async () => {
    const { verifier } = await setUp(kind);
    await verifier.sources.setMany(
      Array.from({ length: 500 }, (_, i) => ({ name: `s${i}`, weights: "A:1", dailyLimit: 2 })),
    );
    const wave = () => outcomes(500, (i) => verifier.verify({ source: `s${i}`, ...PERSON }));
    expect([await wave(), await wave(), await wave()]).toEqual([
      { match: 500 },
      { match: 500 },
      { QUOTA_EXCEEDED: 500 },
    ]);
    expect((await verifier.usage.provider("A")).day.used).toBe(1000);
  });

  it("writes a ledger row for each attempt, unasked", async () => {
    const providers = { A: failing("throttled"), B: stub(() => ({ outcome: "match", reference: "req-77" })) };
    const { verifier, verify, database } = await setUp(kind, {
      providers,
      source: { strategy: "ordered" },
      now: () => NOON,
    });
    await verifier.providers.set("B", { unitPrice: "0.10" });
    const { requestId } = await verify();
    await eventually(async () => expect(await database.sql("SELECT id FROM verimux_ledger")).toHaveLength(2));
    const shared = {
      at: new Date(NOON),
      requestId,
      source: "shop",
      product: "id_2",
      durationMs: expect.any(Number),
      id: expect.any(Number),
    };
    expect(await verifier.usage.ledger({ requestId })).toEqual([
      { ...shared, provider: "B", result: "ok", billed: "yes", price: "0.10", reference: "req-77" },
      { ...shared, provider: "A", result: "throttled", billed: "no", price: null, reference: null },
    ]);
  });

  it("reports calls and exact cost by day, source and provider, across processes and price changes", async () => {
    let now = NOON;
    const providers = { A: failing("unavailable"), B: stub() };
    const { verifier, verify, database } = await setUp(kind, { providers, source: { weights: "B:1" }, now: () => now });
    await verifier.providers.setMany([
      { name: "A", unitPrice: "1.5" },
      { name: "B", unitPrice: "0.1" },
    ]);
    await verifier.sources.set("shop/2", { weights: "A:1,B:1", strategy: "ordered" });
    await outcomes(3, () => verify());
    const other = await openVerifier(database, { providers, now: () => now });
    await other.verify({ source: "shop/2", ...PERSON });
    await other.close();
    now += 86_400_000;
    await verifier.providers.set("B", { unitPrice: "0.2" });
    await verify();

    const report = (options) => verifier.usage.report(options);
    expect(await report()).toMatchObject([
      {
        day: "2027-01-15",
        provider: "A",
        calls: 1,
        billed: 0,
        maybeBilled: 1,
        failures: 1,
        cost: "0",
        maybeCost: "1.5",
        counted: 1,
      },
      {
        day: "2027-01-15",
        provider: "B",
        calls: 4,
        billed: 4,
        maybeBilled: 0,
        failures: 0,
        cost: "0.4",
        counted: 4,
        unrecorded: 0,
      },
      { day: "2027-01-16", provider: "B", calls: 1, cost: "0.2" },
    ]);
    expect(await report({ by: ["source"] })).toMatchObject([
      { source: "shop", calls: 4, cost: "0.5", counted: 4, unrecorded: null },
      { source: "shop/2", calls: 2, cost: "0.1", counted: 1 },
    ]);
    expect(await report({ by: [], to: "2027-01-15" })).toMatchObject([{ calls: 5, cost: "0.4", counted: 5 }]);
    expect(await report({ by: ["provider"], source: "shop" })).toMatchObject([
      { provider: "B", calls: 4, counted: null },
    ]);
    expect((await failure(report({ from: "2027-02-30" }))).message).toMatch(/from: must be a date/);
    expect((await failure(report({ from: "2020-01-01" }))).message).toMatch(/at most 400 days/);
  });

  it("corrects a counter, with history, and does not take that for a crash", async () => {
    const { verifier, verify } = await setUp(kind, { providers: { A: stub() }, now: () => NOON });
    await verifier.providers.set("A", { totalLimit: 2 });
    expect(await outcomes(3, () => verify())).toEqual({ match: 2, NO_PROVIDER: 1 });
    expect((await failure(verifier.usage.adjust("provider", "A", { delta: -3 }))).message).toMatch(
      /only 2 are counted/,
    );
    await verifier.usage.adjust("provider", "A", { delta: -1, reason: "credit note", by: "ops" });
    expect(await verifier.usage.provider("A")).toMatchObject({
      day: { used: 1 },
      month: { used: 1 },
      total: { used: 1 },
    });
    expect(await outcomes(2, () => verify())).toEqual({ match: 1, NO_PROVIDER: 1 });
    expect(await verifier.usage.report()).toMatchObject([{ billed: 3, counted: 2, unrecorded: 0 }]);
    expect((await verifier.providers.history("A"))[0]).toMatchObject({
      action: "adjust",
      by: "ops",
      before: { day: "2027-01-15", used: 2 },
      after: { used: 1, reason: "credit note" },
    });
  });
});
