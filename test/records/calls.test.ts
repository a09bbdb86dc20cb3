import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ProviderError } from "verimux";
import { describe, expect, it } from "vitest";
import { liveTables } from "../store/columns.js";
import { DATABASES } from "../support/databases.js";
import { eventually, failure, openVerifier, outcomes, PERSON, setUp, stub } from "../support/verifier.js";

const SECRET = "a secret that is long enough for the tests";
/** 12:30 in Shanghai. */
const NOON = Date.parse("2027-01-04T04:30:00Z");
const CARD = "4111111111111111";
const HOUR = 3_600_000;

const down = () => {
  throw new ProviderError("unavailable", { billed: "yes", reference: "ref-7" });
};
const idsOf = (records) => records.map(({ requestId }) => requestId);
const count = async (database, table) => Number((await database.sql(`SELECT count(*) n FROM verimux_${table}`))[0].n);

async function withClock(kind, options) {
  const clock = { now: NOON };
  return { clock, ...(await setUp(kind, { secret: SECRET, now: () => clock.now, jobs: false, ...options })) };
}

describe.each(DATABASES)("call records on %s", (kind) => {
  it("tell how each call ended, and a call with one attempt takes one row", async () => {
    const { database, verifier, verify, clock, A, B } = await withClock(kind, {
      source: { weights: "A:1", backup: "B:1" },
    });
    await verifier.providers.set("A", { unitPrice: "0.10" });
    const plain = await verify();
    await verifier.calls.list();
    expect([await count(database, "ledger"), await count(database, "call")]).toEqual([1, 0]);

    clock.now += 1000;
    [A.answer, B.answer] = [down, () => ({ outcome: "mismatch" })];
    const failedOver = await verify();
    B.answer = down;
    const failed = await failure(verify());
    A.answer = B.answer = () => ({ outcome: "match" });
    await verifier.sources.set("shop", { open: false });
    const refused = await failure(verify());

    const common = { source: "shop", product: "id_2", cached: false, durationMs: expect.any(Number) };
    const later = { ...common, at: new Date(NOON + 1000) };
    const attempt = (provider, result) => ({
      ...{ provider, result, billed: "yes", durationMs: expect.any(Number) },
      ...(result !== "ok" && { reference: "ref-7" }),
    });
    const unanswered = { ...later, outcome: null, provider: null };
    expect(await verifier.calls.list()).toEqual([
      { ...unanswered, requestId: refused.requestId, result: "SOURCE_CLOSED", attempts: [] },
      {
        ...{ ...unanswered, requestId: failed.requestId, result: "ALL_FAILED" },
        attempts: failed.attempts.map(({ provider }) => attempt(provider, "unavailable")),
      },
      {
        ...{ ...later, requestId: failedOver.requestId, result: "ok", outcome: "mismatch", provider: "B" },
        attempts: [attempt("A", "unavailable"), attempt("B", "ok")],
      },
      {
        ...{ ...common, at: new Date(NOON), requestId: plain.requestId, result: "ok", outcome: "match", provider: "A" },
        attempts: [attempt("A", "ok")],
      },
    ]);
    const found = async (filter) => idsOf(await verifier.calls.list(filter));
    expect(await found({ provider: "B" })).toEqual([failedOver.requestId]);
    expect(await found({ result: "ALL_FAILED" })).toEqual([failed.requestId]);
    expect(await found({ result: "ALL_FAILED", provider: "B" })).toEqual([]);
    expect(await found({ outcome: "match", source: "shop", product: "id_2" })).toEqual([plain.requestId]);
    expect(await found({ product: "card_3" })).toEqual([]);
    expect(await found({ source: "Shop" })).toEqual([]);
    for (const { requestId } of [plain, failed, refused]) expect(await found({ requestId })).toEqual([requestId]);
    expect(await found({ requestId: crypto.randomUUID() })).toEqual([]);

    expect(await verifier.calls.report({ by: [] })).toEqual([
      {
        calls: 4,
        results: { ok: 2, ALL_FAILED: 1, SOURCE_CLOSED: 1 },
        outcomes: { match: 1, mismatch: 1 },
        ...{ cached: 0, cost: "0.3", unpriced: 2 },
        latencyMs: { p50: expect.any(Number), p95: expect.any(Number), p99: expect.any(Number) },
      },
    ]);
    expect(await verifier.calls.report({ by: ["provider"] })).toMatchObject([
      { provider: null, calls: 2 },
      { provider: "A", calls: 1, cost: "0.1" },
      { provider: "B", calls: 1, cost: "0.1", unpriced: 1 },
    ]);
  });

  it("keep a call whole when its first attempt was stored before it ended", async () => {
    const { verifier, verify, A, B } = await withClock(kind, { source: { weights: "A:1", backup: "B:1" } });
    A.answer = down;
    B.answer = async () => {
      await eventually(async () => expect(await verifier.usage.ledger()).toHaveLength(1));
      return { outcome: "match" };
    };
    await verify();
    expect(await verifier.calls.list()).toMatchObject([{ attempts: [{ provider: "A" }, { provider: "B" }] }]);
  });

  it("page through the calls of two processes in both tables, each once", async () => {
    const { database, verifier, clock } = await withClock(kind, { source: { cacheSeconds: 600 } });
    await verifier.sources.set("plain", { weights: "A:1" });
    const other = await openVerifier(database, { providers: { A: stub() }, secret: SECRET, now: () => clock.now });
    const made = [];
    for (let index = 0; index < 1300; index++) {
      // A clock that steps back gives calls the same order, as two processes do.
      clock.now = NOON + (index % 7);
      const source = index % 5 === 0 ? "shop" : "plain";
      made.push(await [verifier, other][index % 2].verify({ source, ...PERSON }, { subject: `user-${index % 3}` }));
    }
    await other.calls.list();
    const newestFirst = (calls) => idsOf(calls).sort().reverse();
    const paged = [];
    for (let page = []; paged.length === 0 || page.length > 0; paged.push(...page)) {
      page = await verifier.calls.list({ limit: 97, before: paged.at(-1)?.requestId });
    }
    expect(idsOf(paged)).toEqual(newestFirst(made));
    expect(idsOf(await verifier.calls.list({ limit: 10_000 }))).toEqual(newestFirst(made));
    expect(idsOf(await verifier.calls.list({ subject: "user-1", limit: 1000 }))).toEqual(
      newestFirst(made.filter((_, index) => index % 3 === 1)),
    );
    const cached = made.filter((result) => result.cached);
    expect(cached.length).toBeGreaterThan(250);
    expect(idsOf(paged.filter((call) => call.cached))).toEqual(newestFirst(cached));
    expect(await verifier.calls.report({ by: [] })).toMatchObject([{ calls: 1300, cached: cached.length }]);
  });

  it("take days in the source's zone, and instants", async () => {
    const { verifier, verify, clock } = await withClock(kind, { source: { timeZone: "Pacific/Auckland" } });
    // Auckland's 5 January begins at 11:00 UTC.
    const times = ["04T09:59:59.999", "04T10:00:00.000", "04T10:59:59.999", "04T11:00:00.000"];
    const made = [];
    for (const time of times) {
      clock.now = Date.parse(`2027-01-${time}Z`);
      made.unshift((await verify()).requestId);
    }
    const found = async (filter) => idsOf(await verifier.calls.list(filter));
    expect(await found({ from: "2027-01-05" })).toEqual(made.slice(0, 1));
    expect(await found({ from: "2027-01-04", to: "2027-01-04" })).toEqual(made.slice(1));
    const hour = { from: new Date("2027-01-04T10:00:00Z"), to: "2027-01-04T19:00+08:00" };
    expect(await found(hour)).toEqual(made.slice(1, 3));

    const report = (options) => verifier.calls.report(options);
    expect(await report()).toMatchObject([
      { day: "2027-01-04", calls: 3 },
      { day: "2027-01-05", calls: 1 },
    ]);
    expect(await report({ to: "2027-01-04", by: ["hour", "source"] })).toMatchObject([
      { hour: "2027-01-04T09:00:00.000Z", source: "shop", calls: 1 },
      { hour: "2027-01-04T10:00:00.000Z", source: "shop", calls: 2 },
    ]);
    expect(await report({ ...hour, by: [] })).toMatchObject([{ calls: 2 }]);
    expect(await report({ from: new Date(clock.now - HOUR / 2), by: [] })).toMatchObject([{ calls: 3 }]);
  });

  it("find what is rare over many days, a page at a time", async () => {
    const { verifier, verify, clock, A } = await withClock(kind, { providers: { A: stub() } });
    const rare = [];
    for (const hours of [0, 1, 2, 24, 25, 700, 1403, 1428, 1475, 1476, 1499, 1500]) {
      for (const outcome of hours % 700 ? ["not_found", "match", "not_found"] : ["match"]) {
        clock.now = NOON + hours * HOUR;
        A.answer = () => ({ outcome });
        const { requestId } = await verify();
        if (outcome === "not_found") rare.unshift(requestId);
      }
    }
    const found = async (filter) => idsOf(await verifier.calls.list({ outcome: "not_found", ...filter }));
    expect(await found()).toEqual(rare);
    expect(await found({ source: "shop", limit: 7, before: rare[2] })).toEqual(rare.slice(3, 10));
    expect(await found({ from: new Date(NOON + HOUR + 1), to: new Date(NOON + 25 * HOUR) })).toEqual(
      rare.slice(-6, -2),
    );
  });

  it("count a flood of refused calls exactly, in few rows", async () => {
    const { database, verifier, verify, clock } = await withClock(kind, { source: { open: false } });
    for (const _ of [1, 2, 3]) {
      expect(await outcomes(3000, () => verify())).toEqual({ SOURCE_CLOSED: 3000 });
      clock.now += 1000;
    }
    expect(await verifier.calls.report({ by: ["source"] })).toMatchObject([
      { source: "shop", calls: 9000, results: { SOURCE_CLOSED: 9000 }, latencyMs: null },
    ]);
    expect([await count(database, "ledger"), await count(database, "call")]).toEqual([0, 300]);
    expect(await verifier.usage.report()).toEqual([]);
  });

  it("give the agreement of shadows and second opinions", async () => {
    const providers = { A: stub(), B: stub(), C: stub() };
    const source = { weights: "A:1", backup: "B:1", secondOpinion: "negative" };
    const { verifier, verify, A, C } = await withClock(kind, { providers, source });
    A.answer = () => ({ outcome: "mismatch" });
    const { requestId } = await verify();
    A.answer = () => ({ outcome: "match" });
    await verifier.sources.set("shop", { shadow: "C:100" });
    await verifier.providers.set("C", { unitPrice: "5" });
    C.answer = () => ({ outcome: C.hits === 1 ? "not_found" : "match" });
    for (const _ of [1, 2, 3]) await verify();

    await eventually(async () =>
      expect(await verifier.calls.agreement()).toEqual([
        { provider: "A", other: "B", product: "id_2", same: 0, different: 1 },
        { provider: "A", other: "C", product: "id_2", same: 2, different: 1 },
      ]),
    );
    expect(await verifier.calls.agreement({ to: "2027-01-03" })).toEqual([]);
    expect(await verifier.usage.ledger({ requestId })).toMatchObject([
      { provider: "B", purpose: "second_opinion" },
      { provider: "A" },
    ]);
    // A shadow is paid for, but is no part of what the caller got.
    expect(await verifier.usage.report({ by: [] })).toMatchObject([{ calls: 8, cost: "15" }]);
    expect(await verifier.calls.report({ by: [] })).toMatchObject([{ calls: 4, cost: "0" }]);
    expect((await verifier.calls.list()).map(({ attempts }) => attempts.length)).toEqual([1, 1, 1, 2]);
  });

  it("hold nothing personal", async () => {
    const products = ["id_2", "card_4"];
    const providers = { A: { ...stub(), products }, B: { ...stub(), products } };
    const { database, verifier, A, B } = await withClock(kind, { providers, source: { cacheSeconds: 60 } });
    const subject = "customer-zhang@example.com";
    const input = { source: "shop", product: "card_4", ...PERSON, mobile: "13800138000", cardNumber: CARD };
    await verifier.verify(input, { subject });
    await verifier.verify(input, { subject });
    A.answer = B.answer = ({ idNumber }) => {
      throw new ProviderError("unavailable", { reference: idNumber, code: idNumber });
    };
    await failure(verifier.verify({ source: "shop", ...PERSON }, { subject }));
    expect(await verifier.calls.list({ subject })).toHaveLength(3);
    await verifier.close();

    const tables = Object.keys(await liveTables(database));
    const rows = await Promise.all(tables.map((table) => database.sql(`SELECT * FROM ${table}`)));
    let stored = JSON.stringify(rows, (_, value) => (typeof value === "bigint" ? Number(value) : value));
    if (kind === "sqlite") {
      const folder = dirname(database.url.slice("file:".length));
      for (const file of readdirSync(folder)) stored += readFileSync(join(folder, file), "utf8");
    }
    expect(stored.includes("ALL_FAILED")).toBe(true);
    for (const personal of [PERSON.name, PERSON.idNumber, input.mobile, CARD, subject]) {
      expect(stored.includes(personal), personal).toBe(false);
    }
  });
});

it("refuses bad options, and a subject without a secret", async () => {
  const { calls } = (await setUp("sqlite")).verifier;
  const wrong = [
    [calls.list({ subject: "user-42" }), /secret/],
    [calls.list({ before: "7" }), /before: must be the requestId/],
    [calls.list({ from: "2027-01-05", to: "2027-01-04" }), /from: is not before/],
    [calls.list({ limit: 10_001 }), /limit/],
    [calls.list({ from: "yesterday" }), /from: must be a date/],
    [calls.list({ to: new Date(Number.NaN) }), /to: must be a date/],
    [calls.report({ by: ["week"] }), /by/],
    [calls.report({ from: "2027-01-05", to: "2027-01-04" }), /from: is after/],
    [calls.report({ from: "2027-01-05", to: new Date() }), /from: must be a date if/],
    [calls.agreement({ from: new Date(0) }), /at most 400 days/],
  ].map(async ([query, message]) =>
    expect(await failure(query)).toMatchObject({ code: "INVALID_CONFIG", message: expect.stringMatching(message) }),
  );
  await Promise.all(wrong);
});
