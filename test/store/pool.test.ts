import { migrate } from "verimux";
import { describe, expect, test, vi } from "vitest";
import { lockCounters, readCounters, setCounters } from "../../src/store/counters.js";
import { databaseNow } from "../../src/store/leases.js";
import { DATABASES, describeServers, freshDatabase, runSql } from "../support/databases.js";
import { times } from "../support/processes.js";
import { startProxy } from "../support/proxy.js";
import { eventually, failure } from "../support/verifier.js";
import { changed, openStore, plainAccount, serverOf, watchedDatabase } from "./support.js";

async function migrated(database) {
  await migrate({ database: database.url });
  return database;
}

/** A promise, and the function that resolves it. */
function signal() {
  let give;
  const given = new Promise((resolve) => {
    give = resolve;
  });
  return { given, give };
}

const timers = () => process.getActiveResourcesInfo().filter((type) => type === "Timeout").length;

describe.each(DATABASES)("the pool on %s", (kind) => {
  test("loads Prisma's query compiler outside the transaction that first needs it", async () => {
    const database = await migrated(await freshDatabase(kind));
    vi.resetModules();
    const { Database } = await import("../../src/store/database.js");
    const store = await Database.from(database.url);
    let tries = 0;
    const add = () =>
      store.write(async (session) => {
        tries++;
        await setCounters(session, [["c", (await lockCounters(session, ["c"])).get("c") + 1]]);
        return (await session.models.counter.findFirst()).used;
      });
    expect([await add(), tries]).toEqual([1n, 2]);
    expect([await add(), tries]).toEqual([2n, 3]);
    await store.close();
  });

  test("keeps the process alive for a caller that waits behind background work", async () => {
    const { url } = await freshDatabase(kind);
    const store = await openStore(kind === "sqlite" ? url : changed(url, { parameters: { connection_limit: 1 } }));
    const { given, give } = signal();
    const background = store.read(() => given, { timeoutMs: 5000, background: true });
    const before = timers();
    const waiting = store.read(databaseNow);
    expect(timers()).toBe(before + 1);
    give();
    await Promise.all([background, waiting]);
  });
});

describeServers("the pool on %s", (kind) => {
  test("runs a transaction again after a deadlock, which the server's own count shows", async () => {
    const database = await migrated(await watchedDatabase(kind));
    await database.sql("INSERT INTO verimux_counter (id) VALUES ('0'), ('1')");
    const store = await openStore(database.url);
    const locked = [signal(), signal()];
    await times(2, (own) =>
      store.write(async (session) => {
        for (const id of [String(own), String(1 - own)]) {
          await setCounters(session, [[id, (await lockCounters(session, [id])).get(id) + 1]]);
          locked[own].give();
          await locked[1 - own].given;
        }
      }),
    );
    expect([...(await store.read((session) => readCounters(session, ["0", "1"]))).values()]).toEqual([2, 2]);
    await store.close();
    expect(await database.deadlocks()).toBeGreaterThan(0);
  });

  test("leaves no connection behind after many reconnections", async () => {
    const proxy = await startProxy((await freshDatabase(kind)).url);
    const store = await openStore(proxy.url);
    for (let round = 0; round < 30; round++) {
      await store.read(databaseNow);
      proxy.trap(() => true, "request held");
      await failure(store.read(databaseNow, { timeoutMs: 5 }));
    }
    await store.read(databaseNow);
    await eventually(() => expect(proxy.open()).toBe(1));
    await store.close();
    await eventually(() => expect(proxy.open()).toBe(0));
  });

  test("leaves nothing waiting on the server when it gives up on a locked table", async () => {
    const database = await migrated(await freshDatabase(kind));
    const url = await plainAccount(database);
    const [operator, store] = await Promise.all([database.url, url].map(openStore));
    const sessions = `SELECT 1 FROM ${kind === "mysql" ? "information_schema.processlist WHERE user" : "pg_stat_activity WHERE usename"} = '${new URL(url).username}'`;
    await operator.write(
      async (session) => {
        const table = session.dialect.table("counter").sql;
        await session.control((link) => link.script(`LOCK TABLE ${table} ${kind === "mysql" ? "WRITE" : ""}`));
        for (let poll = 0; poll < 3; poll++) {
          await store.read(databaseNow);
          await failure(store.read((own) => readCounters(own, ["c"]), { timeoutMs: 30 }));
        }
        await eventually(async () => expect(await runSql(serverOf(kind), sessions)).toEqual([]));
      },
      { timeoutMs: 5000, transactionIdleMs: 20_000 },
    );
  });
});
