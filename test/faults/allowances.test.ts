import { describe, expect, onTestFinished, test } from "vitest";
import { DATABASES, describeServers, freshDatabase } from "../support/databases.js";
import { arrange, sharedWorkers, startWorker, totalEnds } from "../support/processes.js";
import { startProxy } from "../support/proxy.js";
import { eventually } from "../support/verifier.js";

const two = sharedWorkers(2);

/** As if five minutes had passed with no word from any process. */
const makeVoid = (database) => database.sql("UPDATE verimux_holder SET seen_at = seen_at - 301000");

async function shop(kind, source, providers = { A: {} }) {
  const database = await freshDatabase(kind);
  const arranged = await arrange(database, { providers, sources: { shop: { weights: "A:1", ...source } } });
  const day = async () => (await arranged.admin.usage.source("shop")).day;
  /** Makes enough calls for an allowance, and gives the usage once they are reported. */
  const warm = async (worker, count = 40) => {
    await worker.call({ count });
    await eventually(async () => {
      const { used, held } = await day();
      expect([used, held > 0]).toEqual([count, true]);
    });
    return day();
  };
  return { database, day, warm, ...arranged };
}

describe.each(DATABASES)("allowances on %s", (kind) => {
  test("begin after 20 calls, keep within the cap, and go back when a script ends", async () => {
    const { database, vendors, day } = await shop(kind, { dailyLimit: 1000 });
    const worker = await startWorker(database.url, { vendors });
    await worker.call({ count: 19 });
    expect(await day()).toMatchObject({ used: 19, held: 0 });
    await worker.call({ count: 21 });
    await eventually(async () => expect((await day()).used).toBe(40));
    expect((await day()).held).toSatisfy((held) => held > 0 && held <= 50);
    await worker.leave();
    expect(await day()).toMatchObject({ used: 40, held: 0, stranded: 0 });
  });

  test("are asked back, so that another process gets the last unit", async () => {
    const { database, vendors, warm, admin } = await shop(kind, { dailyLimit: 200, allowancePercent: 20 });
    const [quiet, busy] = await two.openAll(database.url, { vendors });
    await warm(quiet, 100);
    expect((await busy.call({ count: 110, atOnce: 4 })).ends).toEqual({ match: 100, QUOTA_EXCEEDED: 10 });
    await eventually(async () =>
      expect(await admin.alerts.list()).toMatchObject([{ type: "exhausted" }, { used: 160 }]),
    );
  });

  test("are stranded by kill -9, with an alert, until they are released", async () => {
    const { database, vendors, warm, day, admin } = await shop(kind, { dailyLimit: 400 });
    const worker = await startWorker(database.url, { vendors });
    await warm(worker);
    await worker.call({ count: 1 });
    await worker.kill();
    expect(await admin.usage.release("source", "shop")).toEqual({ released: 0 });
    await makeVoid(database);
    const { used, held, stranded } = await day();
    expect([held, used + stranded >= 41, stranded <= 20]).toEqual([0, true, true]);
    const [row] = await admin.usage.report({ by: [] });
    expect(row.billed + row.unrecorded).toBeGreaterThanOrEqual(41);

    await two.open(0, database.url, { vendors });
    await eventually(async () =>
      expect(await admin.alerts.list()).toMatchObject([{ type: "units_stranded", stranded }]),
    );
    expect(await admin.usage.release("source", "shop", { by: "ops" })).toEqual({ released: stranded });
    expect(await day()).toMatchObject({ used, stranded: 0 });
    expect((await admin.sources.history("shop"))[0]).toMatchObject({
      action: "release",
      by: "ops",
      before: { stranded },
    });
    expect((await admin.usage.offer("A", "id_2")).total.stranded).toBeGreaterThan(0);
    await admin.usage.release("provider", "A");
    expect((await admin.usage.offer("A", "id_2")).total).toMatchObject({ stranded: 0, held: 0 });
  });

  test("are not spent past a limit that was lowered", async () => {
    const { database, vendors, warm, day, admin } = await shop(kind, { dailyLimit: 10_000 });
    const worker = await two.open(0, database.url, { vendors });
    await warm(worker);
    await admin.sources.set("shop", { dailyLimit: 45 });
    await eventually(async () => expect((await day()).held).toBeLessThanOrEqual(2));
    expect((await worker.call({ count: 10 })).ends).toEqual({ match: 5, QUOTA_EXCEEDED: 5 });
  });

  test("share a counter with a writer that counts as 0.1.0 did", async () => {
    const { database, vendors, warm, day } = await shop(kind, { dailyLimit: 600 });
    const worker = await two.open(0, database.url, { vendors });
    await warm(worker);
    await database.sql("CREATE TABLE old_calls (n INTEGER)");
    const room = "id = '2027-03-10/source/shop' AND used + 10 <= 600";
    const [begin, lock] = kind === "sqlite" ? ["BEGIN IMMEDIATE", ""] : ["BEGIN", "FOR UPDATE"];
    const load = worker.call({ count: 600, atOnce: 4 });
    for (let batch = 0; batch < 15; batch++) {
      await database.sql(`${begin}; INSERT INTO old_calls SELECT 10 FROM verimux_counter WHERE ${room} ${lock};
        UPDATE verimux_counter SET used = used + 10 WHERE ${room}; COMMIT`);
    }
    await load;
    await worker.close();
    const old = 10 * (await database.sql("SELECT n FROM old_calls")).length;
    expect([old > 0, vendors.A.hits + old]).toEqual([true, 600]);
    expect(await day()).toMatchObject({ used: 600, held: 0 });
  });

  test("are not taken by a serverless process", async () => {
    const { database, vendors, day } = await shop(kind, { dailyLimit: 10_000 });
    await (await two.open(0, database.url, { vendors, options: { serverless: true } })).call({ count: 30 });
    expect(await day()).toMatchObject({ used: 30, held: 0 });
  });
});

describeServers("a slow %s", (kind) => {
  test("is waited for when it is 300 ms away", { timeout: 90_000 }, async () => {
    const { database, vendors } = await shop(kind, { dailyLimit: 100 });
    const worker = await two.open(0, (await startProxy(database.url, 300)).url, { vendors });
    expect((await worker.call({ count: 6, atOnce: 2 })).ends).toEqual({ match: 6 });
  });

  test("is waited for while another transaction holds the counters for 2 s", async () => {
    const { database, vendors } = await shop(kind, { dailyLimit: 100 });
    const worker = await two.open(0, database.url, { vendors });
    await worker.call({ count: 1 });
    const wait = kind === "mysql" ? "sleep(2)" : "pg_sleep(2)";
    const locking = database.sql(`BEGIN; SELECT id FROM verimux_counter FOR UPDATE; SELECT ${wait}; COMMIT`);
    expect((await worker.call({ count: 10, pauseMs: 50 })).ends).toEqual({ match: 10 });
    await locking;
  });
});

describeServers("allowances on %s", (kind) => {
  test("of a stopped process are waited for once, and what it had spent is charged after a release", async () => {
    const { database, vendors, warm, day, admin } = await shop(kind, { dailyLimit: 200, allowancePercent: 10 });
    const paused = await startWorker(database.url, { vendors });
    await warm(paused);
    await paused.call({ count: 2 });
    process.kill(paused.pid, "SIGSTOP");
    onTestFinished(() => void process.kill(paused.pid, "SIGCONT"));
    const other = await two.open(0, database.url, { vendors });
    const { ends, slowestFailureMs } = await other.call({ count: 200, atOnce: 4 });
    await other.close();
    expect(slowestFailureMs).toBeLessThan(3000);
    expect(ends.match).toBeGreaterThanOrEqual(138);
    expect(vendors.A.hits).toBeLessThan(200);

    await makeVoid(database);
    expect((await admin.usage.release("source", "shop")).released).toBeGreaterThan(0);
    await admin.sources.set("shop", { open: false });
    process.kill(paused.pid, "SIGCONT");
    expect((await paused.call({ count: 1 })).ends).toEqual({ SOURCE_CLOSED: 1 });
    await paused.ask("close");
    expect(await day()).toMatchObject({ used: vendors.A.hits, held: 0, stranded: 0 });
  });

  test.each(["refuse", "blackHole"])(
    "serve through an outage (%s), also from a backup, and then fail fast",
    async (fault) => {
      const limited = { dailyLimit: 100_000 };
      const { database, vendors, warm, day, admin } = await shop(
        kind,
        { backup: "B:1", dailyLimit: 2000 },
        { A: limited, B: limited },
      );
      const proxy = await startProxy(database.url);
      const workers = [await two.open(0, proxy.url, { vendors })];
      await warm(workers[0]);
      await eventually(async () => expect((await admin.usage.provider("B")).day.held).toBeGreaterThan(100));
      proxy[fault]();
      vendors.A.fail(500);
      expect(totalEnds([await workers[0].call({ count: 50, atOnce: 4 })])).toEqual({ match: 50 });
      const { ends, slowestFailureMs } = await workers[0].call({ count: 100, atOnce: 100 });
      expect(Object.keys(ends).sort()).toEqual(["STORE_UNAVAILABLE", "match"]);
      expect(slowestFailureMs).toBeLessThan(1000);
      await proxy.heal();
      await eventually(async () => expect((await day()).used).toBe(90 + ends.match));
    },
  );
});
