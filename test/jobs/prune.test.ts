import { describe, expect, it } from "vitest";
import { DATABASES } from "../support/databases.js";
import { eventually, openVerifier, setUp } from "../support/verifier.js";

const DAY = 86_400_000;
const THEN = Date.parse("2040-01-01T00:00Z");
const NOW = THEN + 40 * DAY;
const RECENT = NOW - 29 * DAY;

describe.each(DATABASES)("pruning on %s", (kind) => {
  it("deletes what has outlived its use, and nothing else", async () => {
    const { database, verifier, verify } = await setUp(kind, { jobs: false, now: () => THEN });
    await Promise.all(Array.from({ length: 1200 }, () => verify()));
    await verifier.close();
    const alert = (id, at, keepUntil = 0) => `('${id}', '${id}', ${at}, ${keepUntil}, 'test', 'source', 'shop', '{}')`;
    const delivery = (id, channel, state) => `('${id}', '${channel}', '${state}', ${THEN}, ${THEN})`;
    const change = (at, action) => `(${at}, 'source', 'shop', '${action}', 'test')`;
    await database.sql(`
      INSERT INTO verimux_ledger (at, request_id, source, provider, result, billed, duration_ms)
        VALUES (${RECENT}, 'recent', 'shop', 'A', 'ok', 'yes', 1);
      INSERT INTO verimux_alert (id, subject, recorded_at, keep_until, type, scope, name, body) VALUES
        ${["sent", "unwanted", "pending", "failed"].map((id) => alert(id, THEN))},
        ${alert("recent", RECENT)}, ${alert("current", THEN, NOW + DAY)};
      INSERT INTO verimux_delivery (alert_id, channel, state, due_at, give_up_at) VALUES
        ${["sent", "pending", "recent"].map((id) => delivery(id, "ops", "delivered"))},
        ${delivery("pending", "mail", "pending")}, ${delivery("failed", "ops", "failed")};
      INSERT INTO verimux_cache (id, stored_at, expires_at, holder) VALUES
        ${Array.from({ length: 600 }, (_, index) => `('old${index}', 0, ${NOW - 1}, '')`)}, ('fresh', 0, ${NOW + 1}, '');
      INSERT INTO verimux_history (at, scope, name, action, changed_by) VALUES
        ${change(THEN, "balance")}, ${change(THEN, "update")}, ${change(THEN, "balance")}, ${change(RECENT, "balance")};
      INSERT INTO verimux_guard (id, used, expires_at) VALUES
        ${Array.from({ length: 600 }, (_, index) => `('old${index}', 1, ${NOW - 1})`)}, ('fresh', 1, ${NOW + 1});
      INSERT INTO verimux_holder (id, seen_at, in_flight) VALUES
        ('killed', 1, '[]'), ('stranding', 1, '[]'), ('alive', ${Date.now()}, '[]');
      INSERT INTO verimux_allowance (row_key, holder, day, held, wanted) VALUES ('source/gone', 'stranding', '2040-01-01', 5, 5);
      INSERT INTO verimux_counter_notice (id, row_key, at, amount) VALUES
        ('old', 'source/gone', ${THEN}, 1), ('fresh', 'source/gone', ${NOW}, 1);
      INSERT INTO verimux_counter (id) VALUES ('~mark/2040-01-01/killed'), ('~mark/2040-02-09/alive')`);
    const column = async (query) => (await database.sql(query)).map((row) => String(Object.values(row)[0])).sort();
    const kept = () =>
      Promise.all([
        database.sql("SELECT * FROM verimux_counter WHERE id NOT LIKE '~%' ORDER BY id"),
        database.sql("SELECT * FROM verimux_sums ORDER BY id"),
        database.sql("SELECT * FROM verimux_history WHERE action <> 'balance' ORDER BY id"),
      ]);
    const before = await kept();
    expect(before.every((rows) => rows.length > 0)).toBe(true);

    const pruner = await openVerifier(database, { providers: {}, now: () => NOW, retentionDays: 30, jobLeaseMs: 1000 });
    await eventually(async () => {
      const { builtIn } = await pruner.jobs.status();
      expect(builtIn[1]).toMatchObject({ name: "verimux:prune", lastRunAt: expect.any(Date), running: false });
      expect(builtIn[1].lastError).toBeNull();
    });
    expect(await column("SELECT request_id FROM verimux_ledger")).toEqual(["recent"]);
    expect(await column("SELECT id FROM verimux_alert")).toEqual(["current", "failed", "pending", "recent"]);
    expect(await column("SELECT alert_id FROM verimux_delivery")).toEqual(["failed", "pending", "pending", "recent"]);
    expect(await column("SELECT id FROM verimux_cache")).toEqual(["fresh"]);
    expect(await column("SELECT at FROM verimux_history WHERE action = 'balance'")).toEqual([`${RECENT}`]);
    expect(await column("SELECT id FROM verimux_counter WHERE id LIKE '~%'")).toEqual(["~mark/2040-02-09/alive"]);
    expect(await column("SELECT id FROM verimux_guard")).toEqual(["fresh"]);
    expect(await column("SELECT id FROM verimux_holder")).toEqual(["alive", "stranding"]);
    expect(await column("SELECT id FROM verimux_counter_notice")).toEqual(["fresh"]);
    expect(await kept()).toEqual(before);
  });
});
