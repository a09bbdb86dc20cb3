// Terminates worker threads that are busy on SQLite, and then lets one end by itself. Prints what they counted.
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";

if (isMainThread) {
  const [url, rounds] = process.argv.slice(2);
  const start = (forever) => new Worker(new URL(import.meta.url), { workerData: { url, forever } });
  for (let round = 0; round < Number(rounds); round++) {
    const worker = start(true);
    await once(worker, "message");
    await sleep(round % 7);
    await worker.terminate();
  }
  const [result] = await once(start(false), "message");
  console.log(JSON.stringify(result));
} else {
  const { Database } = await import("../../build/store/database.js");
  const database = await Database.from(workerData.url);
  const run = (session, sql) => session.run({ sql, args: [] });
  const rows = await database.write(async (session) => {
    const changed = await run(session, "UPDATE verimux_counter SET used = used + 1");
    if (!workerData.forever) return changed;
    parentPort.postMessage("busy");
    // Opening a result is where libsql aborts, in about one termination of twenty.
    for (;;) await session.query({ sql: "SELECT 1", values: [] });
  });
  const error = await database.write((session) => run(session, "DELETE FROM missing")).catch(({ message }) => message);
  parentPort.postMessage({ rows, error, typed: await database.write(({ models }) => models.counter.count()) });
}
