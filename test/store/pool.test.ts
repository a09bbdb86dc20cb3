import { once } from "node:events";
import { connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { migrate } from "verimux";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { lockCounters, readCounters, setCounters } from "../../src/store/counters.js";
import { reasonOf } from "../../src/store/failure.js";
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

const READ_ONLY = {
  sqlite: "PRAGMA query_only = 1",
  postgresql: "SET default_transaction_read_only = on",
  mysql: "SET SESSION TRANSACTION READ ONLY",
};

/** A proxy that holds everything up for `delayMs` each way. */
async function distant(url, delayMs) {
  const { hostname, port, protocol } = new URL(url);
  const server = createServer((client) => {
    const upstream = connect(Number(port || (protocol === "mysql:" ? 3306 : 5432)), hostname);
    for (const [from, to] of [
      [client, upstream],
      [upstream, client],
    ]) {
      from.on("data", (chunk) => setTimeout(() => to.write(chunk), delayMs));
      from.on("error", () => {}).on("close", () => to.destroy());
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return changed(url, { host: `127.0.0.1:${server.address().port}` });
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

  test("lets a bug through as it is, and rolls its transaction back", async () => {
    const store = await openStore((await migrated(await freshDatabase(kind))).url);
    for (const bug of [new TypeError("x is not a function"), new Error("unreachable")]) {
      const work = async (session) => {
        await setCounters(session, [["c", 1]]);
        throw bug;
      };
      await expect(store.write(work)).rejects.toBe(bug);
    }
    await expect(store.read(({ models }) => models.counter.findMany({ where: { no: 1 } }))).rejects.toMatchObject({
      name: "PrismaClientValidationError",
    });
    expect((await store.read((session) => readCounters(session, ["c"]))).size).toBe(0);
  });

  test("tells a database that only refuses writes from one that is away", async () => {
    const store = await openStore((await migrated(await freshDatabase(kind))).url);
    const raw = (session) => setCounters(session, [["c", 1]]);
    const typed = ({ models }) => models.counter.create({ data: { id: "c" } });
    for (const write of [raw, typed]) {
      await store.read((session) => session.control((connection) => connection.script(READ_ONLY[kind])));
      const refusal = await failure(store.read(write));
      expect([refusal.code, reasonOf(refusal)]).toEqual(["STORE_UNAVAILABLE", "read_only"]);
    }
    const other = await failure(store.read((session) => session.run({ sql: "SELECT * FROM missing", args: [] })));
    expect([other.code, reasonOf(other) === "read_only"]).toEqual(["STORE_UNAVAILABLE", false]);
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

  test("connects to a distant server, though that takes longer than a statement may", async () => {
    const store = await openStore(await distant((await freshDatabase(kind)).url, 250));
    expect(await store.counting.use(databaseNow, { timeoutMs: 900 })).toBeGreaterThan(0);
  });

  test("waits for a server that is working on a statement, but not for a connection that is dead", async () => {
    const database = await migrated(await freshDatabase(kind));
    await database.sql("INSERT INTO verimux_counter (id) VALUES ('c')");
    const proxy = await startProxy(database.url);
    const [other, store] = await Promise.all([database.url, proxy.url].map(openStore));
    const options = { timeoutMs: 1300, transactionIdleMs: 1000 };
    const lock = (session) => lockCounters(session, ["c"]);
    const locked = signal();
    // Longer than the client's timeout, and than the server's for a lock.
    const holding = other.write((session) =>
      lock(session)
        .then(locked.give)
        .then(() => sleep(3300)),
    );
    await locked.given;
    expect((await store.counting.use(lock, options)).get("c")).toBe(0);
    await holding;

    proxy.trap((request) => request.includes("FOR UPDATE"), "reply held");
    expect((await failure(store.counting.use(lock, options))).message).toMatch(/no answer within 1300 ms/);
  });

  test.each([3, 5])("lets each process count and report when an account may open %i connections", async (limit) => {
    const database = await migrated(await freshDatabase(kind));
    const url = await plainAccount(database);
    const { username } = new URL(url);
    await database.sql(
      `ALTER USER ${username} ${kind === "mysql" ? "WITH MAX_USER_CONNECTIONS" : "CONNECTION LIMIT"} ${limit}`,
    );
    const stores = await times(3, () => openStore(url));
    await Promise.all(stores.map((store) => store.read(databaseNow)));
    const report = (session) => databaseNow(session).then(() => sleep(20));
    const count = (session) => setCounters(session, [[crypto.randomUUID(), 1]]);
    await Promise.all(stores.map((store) => times(6, () => store.read(report))));
    await Promise.all(
      stores.map((store) =>
        times(6, () => Promise.all([store.read(report), store.counting.use(count, { timeoutMs: 5000 })])),
      ),
    );
    expect(await database.sql("SELECT id FROM verimux_counter")).toHaveLength(18);
  });

  test("counts the bytes that it reads, which stand still in an outage", async () => {
    const proxy = await startProxy((await freshDatabase(kind)).url);
    const store = await openStore(proxy.url);
    await store.read(databaseNow);
    const { bytesRead } = store;
    proxy.blackHole();
    await failure(store.read(databaseNow, { timeoutMs: 20 }));
    expect(store.bytesRead).toBe(bytesRead);
    await proxy.heal();
    await store.read(databaseNow);
    expect(store.bytesRead).toBeGreaterThan(bytesRead);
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
        await session.control((connection) =>
          connection.script(`LOCK TABLE ${table} ${kind === "mysql" ? "WRITE" : ""}`),
        );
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

test("a run of SQLite statements lets timers fire", async () => {
  const store = await openStore("file::memory:");
  await store.read(databaseNow);
  let fired = false;
  setTimeout(() => {
    fired = true;
  });
  for (let reads = 0; reads < 100_000 && !fired; reads++) await store.read(databaseNow);
  expect(fired).toBe(true);
});
