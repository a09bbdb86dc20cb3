import { ChannelError } from "verimux";
import { describe, expect, it, onTestFinished } from "vitest";
import { createAlerts } from "../../src/alerts/alerts.js";
import { STORE_ROW } from "../../src/alerts/draft.js";
import { Outbox } from "../../src/alerts/outbox.js";
import { AlertRecorder } from "../../src/alerts/recorder.js";
import { Emitter } from "../../src/events.js";
import { Database } from "../../src/store/database.js";
import { migrateSchema } from "../../src/store/migrate.js";
import { DATABASES, freshDatabase } from "../support/databases.js";
import { eventually, inbox, recordingLogger } from "../support/verifier.js";

/** The parts that record and deliver alerts in one process. Its outbox is not started. */
async function open({ url }, channels = {}) {
  const database = await Database.from(url);
  const logger = recordingLogger();
  const recorder = new AlertRecorder({ database, now: Date.now, logger, events: new Emitter(logger), language: "en" });
  const outbox = new Outbox(channels, database, logger);
  onTestFinished(async () => {
    recorder.stop();
    await outbox.stop();
    await database.close();
  });
  return {
    migrate: () => migrateSchema(database, "apply"),
    raise: (...drafts) => database.write((session) => recorder.insert(session, drafts.flat())),
    alerts: createAlerts({ database, recorder, outbox, flushCounts: async () => {} }),
    recorder,
    outbox,
  };
}

async function setUp(kind, channels) {
  const database = await freshDatabase(kind);
  const parts = await open(database, channels);
  await parts.migrate();
  return { ...parts, database };
}

const draft = (type, name, { facts, ...fields } = {}) => ({
  subject: crypto.randomUUID(),
  type,
  scope: type.startsWith("provider") ? "provider" : "source",
  entry: { name, fields: { ...STORE_ROW.fields, ...fields } },
  facts,
});
const many = (count, type, fields) => Array.from({ length: count }, (_, index) => draft(type, `s${index}`, fields));
const paced = () => ({ ...inbox(), pace: { key: "ops", intervalMs: 20 } });
const typesOf = ({ alerts }) => alerts.map(({ type }) => type);

describe.each(DATABASES)("the queue of alerts on %s", (kind) => {
  it("sends urgent types first, also from a backlog that is new to the channel", async () => {
    const ops = paced();
    const { raise, outbox } = await setUp(kind, { ops });
    await raise(many(4500, "threshold"));
    await raise(draft("exhausted", "shop"));
    await raise(draft("provider_down", "A"));
    await outbox.start();
    await eventually(() => expect(typesOf(ops).slice(0, 3)).toEqual(["provider_down", "exhausted", "threshold"]));
    await eventually(() => expect(outbox.backlog.get("ops")).toBeGreaterThan(4000));
    await raise(draft("source_down", "shop"));
    await eventually(() => expect(typesOf(ops)).toContain("source_down"));
    expect(ops.alerts.length).toBeLessThan(1000);
  });

  it("sends a row's alerts to its own channels, or to all if no process has any of them", async () => {
    const [ops, pay, payments] = [inbox(), inbox(), inbox()];
    const { raise, outbox, alerts, database } = await setUp(kind, { ops, pay_: pay });
    const other = await open(database, { payments });
    await Promise.all([outbox.start(), other.outbox.start()]);
    await database.sql("INSERT INTO verimux_channel (name, created_at, seen_at) VALUES ('retired', 0, 0)");
    const rows = { all: null, one: "payments", two: "ops, payments, typo", typo: "OPS,payx", old: "retired" };
    for (const [name, channels] of Object.entries(rows)) await raise(draft("threshold", name, { channels }));
    const names = (box) => box.alerts.map(({ name }) => name).join(" ");
    await eventually(() =>
      expect([ops, pay, payments].map(names)).toEqual(["all two typo old", "all typo old", "all one two typo old"]),
    );

    const id = payments.alerts[1].id;
    const delivered = [{ channel: "payments", state: "delivered" }];
    await eventually(async () => expect(await alerts.list({ id })).toMatchObject([{ deliveries: delivered }]));
    expect(await alerts.retry(id)).toEqual(["payments"]);
    await eventually(() => expect(payments.alerts.at(-1).id).toBe(id));
    expect(await alerts.retry(id, "ops")).toEqual(["ops"]);
    await eventually(() => expect(ops.alerts.at(-1).id).toBe(id));
    expect(pay.alerts).toHaveLength(3);
  });

  it("goes on past alerts that were deleted with SQL", async () => {
    const ops = paced();
    const { raise, outbox, database } = await setUp(kind, { ops });
    await database.sql(
      "INSERT INTO verimux_delivery (alert_id, channel, state, due_at, give_up_at) VALUES ('gone', 'ops', 'pending', 0, 0)",
    );
    await raise(draft("threshold", "shop"));
    await outbox.start();
    await eventually(() => expect(typesOf(ops)).toEqual(["threshold"]));
  });

  it("lists and delivers an alert as schema version 1 stored it", async () => {
    const ops = inbox();
    const { outbox, alerts, database } = await setUp(kind, { ops });
    const at = new Date();
    const old = { id: "old", type: "exhausted", scope: "source", name: "shop", used: 5, limit: 5, period: "day", at };
    await database.sql(`INSERT INTO verimux_alert (id, subject, recorded_at, keep_until, type, scope, name, body)
      VALUES ('old', 'old', ${at.getTime()}, 0, 'exhausted', 'source', 'shop', '${JSON.stringify(old)}')`);
    await outbox.start();
    const expected = { ...old, product: null, unit: "calls", since: null, others: [] };
    await eventually(() => expect(ops.alerts).toMatchObject([expected]));
    expect(await alerts.list()).toMatchObject([expected]);
  });

  it("tells of many sources in one alert, which each of their names finds", async () => {
    const { raise, alerts } = await setUp(kind);
    await raise(many(50, "source_down"), draft("source_down", "own", { contactName: "王工" }));
    expect(await alerts.list()).toHaveLength(2);
    expect(await alerts.list({ name: "s49" })).toMatchObject([
      { message: expect.stringMatching(/^50 sources .* are down/) },
    ]);
    expect(await alerts.list({ name: "own" })).toMatchObject([{ others: [] }]);
    expect(await alerts.list({ name: "s_9" })).toEqual([]);
  });

  it("filters by product and time", async () => {
    const { raise, alerts, database } = await setUp(kind);
    await raise(draft("provider_down", "A", { facts: { product: "id_2" } }));
    await database.sql(`UPDATE verimux_alert SET recorded_at = ${Date.parse("2026-01-01T00:00Z")}`);
    await raise(draft("provider_down", "A", { facts: { product: "card_3" } }));
    const products = async (filter) => (await alerts.list(filter)).map(({ product }) => product);
    expect(await products({ product: "id_2" })).toEqual(["id_2"]);
    expect(await products({ from: "2026-01-01T08:00:00+08:00" })).toEqual(["card_3", "id_2"]);
    expect(await products({ from: new Date("2026-01-02") })).toEqual(["card_3"]);
    expect(await products({ to: new Date("2026-01-02") })).toEqual(["id_2"]);
    await expect(alerts.list({ from: "yesterday" })).rejects.toThrow("from: must be a Date");
  });

  it("sends with no database, and stores the alert later without sending it twice", async () => {
    const database = await freshDatabase(kind);
    const ops = inbox();
    let tries = 0;
    const flaky = { send: () => ++tries === 1 && Promise.reject(new ChannelError("HTTP 500")) };
    // Until the tables exist, every statement fails.
    const { recorder, outbox, alerts, migrate } = await open(database, { ops, flaky });
    await outbox.start();
    await recorder.sendDirect({ subject: "outage", type: "store_down", scope: "store", entry: STORE_ROW }, outbox);
    expect(ops.alerts).toMatchObject([
      { type: "store_down", message: expect.stringContaining("database is unavailable") },
    ]);
    await eventually(() => expect(tries).toBe(2));
    await migrate();
    const deliveries = [
      { channel: "flaky", state: "delivered", attempts: 2 },
      { channel: "ops", state: "delivered", attempts: 1 },
    ];
    await eventually(async () => expect(await alerts.list()).toMatchObject([{ id: ops.alerts[0].id, deliveries }]));
    await outbox.finish();
    expect([ops.alerts.length, tries]).toEqual([1, 2]);
  });
});
