import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { dayName, dayNumber, daysPeriod, periodsOfDays, RUNS_OF_DAYS } from "../../src/records/periods.js";
import { newRequestId, orderOf, timeOf } from "../../src/records/request-id.js";
import { shardOf, splitByPeriod } from "../../src/records/sums.js";
import { readMonthCosts } from "../../src/records/usage-report.js";
import { lockRows } from "../../src/store/bulk.js";
import { Database } from "../../src/store/database.js";
import { mergeSums } from "../../src/store/sums.js";
import { DATABASES } from "../support/databases.js";
import { eventually, openVerifier, PERSON, setUp, stub } from "../support/verifier.js";

const DAY = 86_400_000;
const FIRST = dayNumber("2027-01-01");

it("covers each day of a span with exactly one period", () => {
  const property = fc.property(fc.integer({ min: 20_000, max: 21_000 }), fc.nat(399), (first, more) => {
    const ranges = periodsOfDays(first, first + more);
    for (let day = first - 20; day < first + more + 20; day++) {
      const periods = RUNS_OF_DAYS.map((length) => daysPeriod(length, day));
      const covering = ranges.filter(([low, high]) => periods.some((period) => period >= low && period <= high));
      expect(covering.length).toBe(day >= first && day <= first + more ? 1 : 0);
    }
  });
  fc.assert(property, { seed: 5, numRuns: 50 });
});

it("keeps each source in the shard where its sums were stored", () => {
  expect(["", "shop", "结算"].map((source) => shardOf("calls", source))).toEqual([
    "calls/all",
    "calls/71",
    "calls/123",
  ]);
});

it("makes request ids that are UUIDs of version 7, in order, on a clock that stands still or is set back", () => {
  const at = Date.parse("2027-01-04T04:00:00Z");
  const ids = Array.from({ length: 3000 }, () => newRequestId(at));
  expect(new Set(ids).size).toBe(3000);
  expect(ids.toSorted()).toEqual(ids);
  expect(ids.filter((id) => !/^[\da-f]{8}-[\da-f]{4}-7[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/.test(id))).toEqual([]);
  expect([ids[0], newRequestId(at - DAY)].map((id) => timeOf(orderOf(id)))).toEqual([at, at - DAY]);
  expect(orderOf(crypto.randomUUID())).toBeUndefined();
});

describe.each(DATABASES)("sums on %s", (kind) => {
  it("give the same reports before, during and after merges", async () => {
    let now = FIRST * DAY;
    const { database, verifier } = await setUp(kind, { now: () => now, jobs: false, providers: { A: stub() } });
    const sources = ["shop", "结算", "app"];
    await verifier.sources.setMany(sources.map((name) => ({ name, weights: "A:1" })));
    await verifier.providers.set("A", { unitPrice: "0.1" });
    const made = [];
    for (let index = 0; index < 200; index++) {
      const [day, source] = [FIRST + Math.floor(index / 4), sources[((index * index) % 7) % 3]];
      now = day * DAY + index * 1000;
      await verifier.verify({ source, ...PERSON });
      made.push({ day, source });
      if (index % 5 === 0) await verifier.usage.ledger({ limit: 1 });
    }

    const check = async () => {
      for (const [first, last] of [
        [0, 49],
        [3, 33],
        [17, 18],
        [30, 45],
      ].map((days) => days.map((day) => FIRST + day))) {
        const span = { from: dayName(first), to: dayName(last) };
        const within = made.filter(({ day }) => day >= first && day <= last);
        const bySource = sources
          .toSorted()
          .map((source) => ({ source, calls: within.filter((call) => call.source === source).length }))
          .filter(({ calls }) => calls > 0);
        for (const { report } of [verifier.usage, verifier.calls]) {
          const totals = { calls: within.length, cost: String(within.length / 10) };
          expect(await report({ ...span, by: [] })).toMatchObject([totals]);
          expect(await report({ ...span, by: ["source"] })).toMatchObject(bySource);
          expect(await report({ ...span, by: ["source"], source: bySource[0].source })).toMatchObject([bySource[0]]);
          expect(await report({ ...span, by: ["day"] })).toHaveLength(last - first + 1);
        }
        expect(await verifier.calls.report({ ...span, by: ["hour"] })).toMatchObject(
          Array(last - first + 1).fill({ calls: 4 }),
        );
      }
    };
    await check();
    const store = await Database.from(database.url);
    const shards = ["attempts", "calls"].flatMap((of) => ["", ...sources].map((source) => shardOf(of, source)));
    const merges = [...shards, ...shards].map((shard) => store.write((s) => mergeSums(s, shard, splitByPeriod)));
    await Promise.all([check(), ...merges]);
    expect(await readMonthCosts(store, "provider", ["A"], "2027-01")).toEqual(new Map([["A", "12.4"]]));
    expect(await readMonthCosts(store, "source", ["shop"], "2026-12")).toEqual(new Map());
    await store.close();
    expect(await database.sql("SELECT id FROM verimux_sums WHERE id LIKE '%/new/%'")).toEqual([]);
    await check();
  });

  it("do not pile up, and a process leaves no receipt behind", async () => {
    const { database, verifier, verify } = await setUp(kind, { jobs: false });
    const others = await Promise.all([1, 2, 3].map(() => openVerifier(database, { providers: { A: stub() } })));
    await verify();
    await Promise.all(
      others.map(async (other) => {
        for (let batch = 0; batch < 140; batch++) {
          await other.verify({ source: "shop", ...PERSON });
          await other.usage.ledger({ limit: 1 });
        }
        await other.close();
      }),
    );
    expect(await verifier.calls.report({ by: [] })).toMatchObject([{ calls: 421 }]);
    await verifier.close();
    // Each process has merged each of the four shards at least once.
    const [{ n }] = await database.sql("SELECT count(*) n FROM verimux_sums WHERE id LIKE '%/new/%'");
    expect(Number(n)).toBeLessThanOrEqual(4 * (3 * 128 + 1));
    expect(await database.sql("SELECT id FROM verimux_sums WHERE id LIKE '%/d16/%'")).not.toEqual([]);
    expect(await database.sql("SELECT id FROM verimux_receipt")).toEqual([]);
  });

  it.runIf(kind !== "sqlite")("are stored while another process holds every row of them locked", async () => {
    const { database, verifier, verify } = await setUp(kind, { jobs: false });
    await verify();
    await verifier.calls.list();
    const store = await Database.from(database.url);
    await store.write(
      async (session) => {
        const ids = (await database.sql("SELECT id FROM verimux_sums")).map(({ id }) => [id, ""]);
        expect((await lockRows(session, "sums", { id: "text", body: "text" }, ids, "body")).size).toBeGreaterThan(3);
        await verify();
        await eventually(async () => expect(await database.sql("SELECT id FROM verimux_ledger")).toHaveLength(2));
      },
      { timeoutMs: 20_000, transactionIdleMs: 20_000 },
    );
    await store.close();
    expect(await verifier.calls.report({ by: [] })).toMatchObject([{ calls: 2 }]);
  });

  it("are by product, tell no price from a cost of 0, and include what 0.1.0 stores meanwhile", async () => {
    const now = () => FIRST * DAY;
    const { database, verifier, verify } = await setUp(kind, { now, providers: { A: stub() } });
    await verify();
    await verifier.providers.set("A", { unitPrice: "0" });
    await verifier.verify({ source: "shop", ...PERSON, mobile: "13800138000" });
    const old = crypto.randomUUID();
    await database.sql(`
      INSERT INTO verimux_ledger (at, request_id, source, provider, result, billed, duration_ms, price)
      VALUES (${now()}, '${old}', 'shop', 'A', 'ok', 'yes', 7, '0.5');
      INSERT INTO verimux_summary (id, day, source, provider, price, calls, billed, latency) VALUES
        ('2027-01-01\tshop\tA\t0.5', '2027-01-01', 'shop', 'A', '0.5', 1, 1, '7:1'),
        ('2027-01-01\t\tA\t0.5', '2027-01-01', '', 'A', '0.5', 1, 1, '7:1')`);

    const rows = [
      { product: null, calls: 1, cost: "0.5", unpriced: 0, latencyMs: { p50: 7 }, counted: null },
      { product: "id_2", calls: 1, cost: "0", unpriced: 1 },
      { product: "mobile_3", calls: 1, cost: "0", unpriced: 0 },
    ];
    const { report, ledger } = verifier.usage;
    expect(await report({ by: ["product"] })).toMatchObject(rows);
    expect(await report({ by: ["product", "source"] })).toMatchObject(rows);
    expect(await report({ by: ["product"], product: "id_2", source: "shop" })).toMatchObject([rows[1]]);
    expect(await ledger({ product: "mobile_3" })).toMatchObject([{ product: "mobile_3", price: "0" }]);
    expect(await ledger({ requestId: old })).toMatchObject([{ product: null }]);
    expect(await verifier.calls.list()).toHaveLength(2);
  });
});
