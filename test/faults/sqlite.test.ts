import { execFile } from "node:child_process";
import { existsSync, readdirSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import Libsql from "libsql";
import { migrate } from "verimux";
import { expect, onTestFinished, test } from "vitest";
import { lockCounters, readCounters, setCounters } from "../../src/store/counters.js";
import { openStore } from "../store/support.js";
import { freshDatabase } from "../support/databases.js";
import { arrange, startWorker } from "../support/processes.js";
import { failure } from "../support/verifier.js";

/** Takes the file's write lock, and gives the function that lets it go. */
function holdLock({ url }) {
  const file = new Libsql(url.slice("file:".length), { timeout: 5000 });
  onTestFinished(() => void file.close());
  file.exec("BEGIN IMMEDIATE");
  return () => file.exec("COMMIT");
}

async function setUp() {
  const database = await freshDatabase("sqlite");
  const sources = { shop: { weights: "A:1", dailyLimit: 1000 }, free: { weights: "A:1" } };
  const arranged = await arrange(database, { sources });
  const worker = await startWorker(database.url, arranged);
  await worker.call({ count: 10 });
  return { database, worker, ...arranged };
}

test("another process holds the write lock for 500 ms: all calls finish, and the event loop keeps turning", async () => {
  const { database, worker, admin, vendors } = await setUp();
  const release = holdLock(database);
  const calls = worker.call({ count: 100, atOnce: 20 });
  await sleep(500);
  expect(vendors.A.hits).toBe(10);
  release();
  const { ends, stallMs } = await calls;
  expect(ends).toEqual({ match: 100 });
  expect(stallMs).toBeLessThan(400);
  await worker.close();
  expect(vendors.A.hits).toBe(110);
  expect(await admin.usage.report({ by: [] })).toMatchObject([{ calls: 110, counted: 110 }]);
});

test("a lock held for longer is an outage, after which writes really commit", async () => {
  const { database, worker, admin, vendors } = await setUp();
  const release = holdLock(database);
  for (let round = 0; round < 2; round++) {
    const [limited, free] = await Promise.all(
      ["shop", "free"].map((source) => worker.call({ source, count: 5, atOnce: 5 })),
    );
    expect([limited.ends, free.ends]).toEqual([{ STORE_UNAVAILABLE: 5 }, { match: 5 }]);
    expect(limited.slowestFailureMs).toBeLessThan(1000);
  }
  release();
  expect((await worker.call({ count: 10 })).ends).toEqual({ match: 10 });
  await worker.close();
  expect(vendors.A.hits).toBe(30);
  expect(await admin.usage.report({ by: [] })).toMatchObject([{ calls: 30, counted: 30 }]);
});

test.runIf(existsSync("/proc/self/fd"))(
  "descriptors do not grow with waits for the lock or a full disk, and later writes commit",
  async () => {
    const database = await freshDatabase("sqlite");
    await arrange(database, { sources: {} });
    const store = await openStore(database.url);
    const path = database.url.slice("file:".length);
    const descriptors = () =>
      readdirSync("/proc/self/fd")
        .map((fd) => `/proc/self/fd/${fd}`)
        .filter((link) => existsSync(link) && readlinkSync(link).startsWith(path)).length;
    const read = () => store.read((session) => readCounters(session, ["c"]));
    const add = (timeoutMs) =>
      store.write(async (session) => setCounters(session, [["c", (await lockCounters(session, ["c"])).get("c") + 1]]), {
        timeoutMs,
      });

    await add(1000);
    const release = holdLock(database);
    const before = descriptors();
    for (let wait = 0; wait < 50; wait++) {
      expect((await failure(add(2))).code).toBe("STORE_UNAVAILABLE");
      await read();
    }
    expect(descriptors()).toBe(before);
    release();
    // A wait that was given up must not take the lock once it is free.
    await sleep(20);
    await store.read((session) => session.control((connection) => connection.script("PRAGMA max_page_count = 1")));
    const tooMany = Array.from({ length: 1000 }, (_, index) => [`counter ${index}`, 1]);
    for (let write = 0; write < 50; write++) {
      expect((await failure(store.write((session) => setCounters(session, tooMany)))).message).toMatch(/disk is full/);
      await add(1000);
    }
    expect(descriptors()).toBe(before);
    expect(await database.sql("SELECT used FROM verimux_counter")).toMatchObject([{ used: 51 }]);
  },
);

test("the process outlives worker threads that are terminated while they write", { timeout: 120_000 }, async () => {
  const { url, sql } = await freshDatabase("sqlite");
  await migrate({ database: url });
  await sql(`INSERT INTO verimux_counter (id) VALUES ${Array.from({ length: 200 }, (_, id) => `('${id}')`)}`);
  const script = join(import.meta.dirname, "../store/thread.mjs");
  const { stdout } = await promisify(execFile)(process.execPath, [script, url, "20"]);
  expect(JSON.parse(stdout)).toEqual({ rows: 200, typed: 200, error: expect.stringContaining("no such table") });
  expect(await sql("SELECT DISTINCT used FROM verimux_counter")).toMatchObject([{ used: 1 }]);
});
