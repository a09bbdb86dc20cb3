import { describe, expect, test } from "vitest";
import { watchedDatabase } from "../store/support.js";
import { webhookServer } from "../support/channel-servers.js";
import { DATABASES, freshDatabase } from "../support/databases.js";
import { arrange, CLOCK_OFFSET_MS, sharedWorkers, startWorker, totalEnds } from "../support/processes.js";
import { eventually } from "../support/verifier.js";

const kindsOf = (alerts) => alerts.map(({ type, name }) => `${name} ${type}`).sort();
const delivered = (hook) => hook.messages.map(({ json }) => json.data);
const callAll = async (workers, options) => totalEnds(await Promise.all(workers.map((worker) => worker.call(options))));

const four = sharedWorkers(4);

describe.each(DATABASES)("four processes on %s", (kind) => {
  test("meet every limit exactly, starting with no counter rows", async () => {
    const database = await watchedDatabase(kind);
    const hook = await webhookServer();
    const { admin, vendors, used } = await arrange(database, {
      providers: { A: { dailyLimit: 150 }, B: { totalLimit: 250 }, C: {}, D: {} },
      sources: { shop: { weights: "A:45,B:45,C:10", dailyLimit: 600 }, small: { weights: "D:1", dailyLimit: 100 } },
    });
    const workers = await four.openAll(database.url, { vendors, hook });

    expect(await callAll(workers, { source: "small", count: 200, atOnce: 200 })).toEqual({
      match: 100,
      QUOTA_EXCEEDED: 700,
    });
    // Exactly as many calls as there is room for, so any refusal is a wrong one.
    expect(await callAll(workers, { count: 150, atOnce: 16 })).toEqual({ match: 600 });
    expect(await callAll(workers, { count: 50, atOnce: 16 })).toEqual({ QUOTA_EXCEEDED: 200 });

    const owed = ["A", "B", "shop", "small"].flatMap((name) => [`${name} exhausted`, `${name} threshold`]);
    await eventually(() => expect(kindsOf(delivered(hook))).toEqual(owed));
    const logged = (await Promise.all(workers.map((worker) => worker.ask("logged")))).flat();
    expect(logged.sort()).toEqual(
      delivered(hook)
        .map(({ message }) => message)
        .sort(),
    );
    await Promise.all(workers.map((worker) => worker.close()));

    const hits = { A: 150, B: 250, C: 200, D: 100 };
    expect(Object.values(vendors).map((vendor) => vendor.hits)).toEqual(Object.values(hits));
    expect(await admin.usage.report({ by: ["provider"] })).toMatchObject(
      Object.entries(hits).map(([provider, calls]) => ({ provider, calls, counted: calls, unrecorded: 0 })),
    );
    expect([await used("source", "shop"), await used("source", "small")]).toEqual([600, 100]);
    expect(kindsOf(await admin.alerts.list())).toEqual(owed);
    expect(hook.messages).toHaveLength(owed.length);
    await admin.close();
    expect(await database.deadlocks()).toBe(0);
  });

  test("stay exact and free of deadlocks while refunds cross reservations", async () => {
    const database = await watchedDatabase(kind);
    const { admin, vendors, used } = await arrange(database, {
      providers: { A: { dailyLimit: 100 }, B: { dailyLimit: 100 }, C: {} },
      sources: { one: { weights: "A:5,B:5,C:1", dailyLimit: 250 }, two: { weights: "C:1,B:5,A:5", dailyLimit: 250 } },
    });
    let answers = 0;
    for (const name of ["A", "B"]) vendors[name].fail(400, { rate: 0.25 });
    for (const vendor of Object.values(vendors)) vendor.knows(() => ++answers && "match");
    const workers = await four.openAll(database.url, { vendors });
    const both = await Promise.all(["one", "two"].map((source) => callAll(workers, { source, count: 100, atOnce: 8 })));
    await Promise.all(workers.map((worker) => worker.close()));

    expect(both).toMatchObject([{ match: 250 }, { match: 250 }]);
    expect([answers, await used("source", "one"), await used("source", "two")]).toEqual([500, 250, 250]);
    for (const name of ["A", "B"]) {
      const billed = vendors[name].hits - Math.floor(vendors[name].hits / 4);
      expect(await used("provider", name)).toBe(billed);
      expect(billed).toBeLessThanOrEqual(100);
    }
    await admin.close();
    expect(await database.deadlocks()).toBe(0);
  });

  test("raise one alert a day, though the webhook first fails and processes restart", async () => {
    const database = await freshDatabase(kind);
    const hook = await webhookServer();
    hook.answer = { status: 500, body: "" };
    const { admin, vendors } = await arrange(database, { sources: { shop: { weights: "A:1", dailyLimit: 100 } } });
    const workers = await four.openAll(database.url, { vendors, hook });
    await callAll(workers, { count: 22, atOnce: 4 });
    await eventually(() => expect(hook.refusals).not.toEqual([]));
    hook.answer = undefined;
    await eventually(() => expect(delivered(hook)).toMatchObject([{ type: "threshold", used: 80, limit: 100 }]));
    expect(hook.refusals.length).toBeLessThan(3);
    await Promise.all(workers.map((worker) => worker.close()));

    const restarted = await startWorker(database.url, { vendors, hook });
    await restarted.call({ count: 5 });
    expect(await admin.alerts.list()).toHaveLength(1);
    await restarted.ask("setClockOffset", CLOCK_OFFSET_MS + 86_400_000);
    await restarted.call({ count: 80, atOnce: 8 });
    await eventually(() => expect(hook.messages).toHaveLength(2));
    await restarted.close();
    expect(delivered(hook).map(({ resetsAt }) => resetsAt)).toEqual([
      "2027-03-10T16:00:00.000Z",
      "2027-03-11T16:00:00.000Z",
    ]);
  });

  test("follow edits by SQL within 2 s", async () => {
    const database = await freshDatabase(kind);
    const { vendors } = await arrange(database, {
      providers: { A: {}, B: {} },
      sources: { closed: { weights: "A:1" }, moved: { weights: "A:1" }, deleted: { weights: "A:1" } },
    });
    const workers = await four.openAll(database.url, { vendors });
    expect(await callAll(workers, { source: "moved", count: 1 })).toEqual({ match: 4 });
    await database.sql(`UPDATE verimux_source SET open = false WHERE name = 'closed';
      UPDATE verimux_source SET weights = 'B:1' WHERE name = 'moved';
      DELETE FROM verimux_source WHERE name = 'deleted';
      INSERT INTO verimux_source (name, weights) VALUES ('added', 'B:1')`);
    await eventually(
      async () => expect(await callAll(workers, { source: "added", count: 1 })).toEqual({ match: 4 }),
      2000,
    );

    const before = vendors.A.hits;
    expect(await callAll(workers, { source: "closed", count: 1 })).toEqual({ SOURCE_CLOSED: 4 });
    expect(await callAll(workers, { source: "deleted", count: 1 })).toEqual({ UNKNOWN_SOURCE: 4 });
    expect(await callAll(workers, { source: "moved", count: 5 })).toEqual({ match: 20 });
    expect(vendors.A.hits).toBe(before);
  });
});
