import { describe, expect, test } from "vitest";
import { webhookServer } from "../support/channel-servers.js";
import { DATABASES, describeServers, freshDatabase } from "../support/databases.js";
import { arrange, startWorker, times } from "../support/processes.js";
import { startProxy } from "../support/proxy.js";

async function msTaken(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

describe.each(DATABASES)("a script on %s", (kind) => {
  test("exits within 1 s with its counts stored, with close() or without, with a channel or without", async () => {
    const database = await freshDatabase(kind);
    const channel = await webhookServer();
    const { admin, vendors } = await arrange(database, { sources: { shop: { weights: "A:1", dailyLimit: 5 } } });
    const cases = ["close", "leave"].flatMap((ending) => [undefined, channel].map((hook) => ({ ending, hook })));
    const scripts = await times(4, (index) => startWorker(database.url, { vendors, hook: cases[index].hook }));
    for (const [index, script] of scripts.entries()) {
      await script.call({ count: 1 });
      const ms = await msTaken(script[cases[index].ending]);
      expect(ms, cases[index].ending).toBeLessThan(1000);
      expect(await admin.usage.report({ by: [] })).toMatchObject([{ calls: index + 1, counted: index + 1 }]);
    }
    // The last script's one call crossed the threshold.
    expect(channel.messages).toMatchObject([{ json: { type: "threshold" } }]);
  });
});

describeServers("a script whose %s has gone silent", (kind) => {
  test("still ends, and close() says what it could not store", async () => {
    const database = await freshDatabase(kind);
    const hook = await webhookServer();
    const { vendors } = await arrange(database, { sources: { shop: { weights: "A:1" } } });
    const proxy = await startProxy(database.url);
    const [closing, leaving] = await times(2, () => startWorker(proxy.url, { vendors, hook }));
    proxy.blackHole();
    await Promise.all([closing, leaving].map((script) => script.call({ count: 1 })));
    const ms = await Promise.all([() => closing.ask("close"), leaving.leave].map(msTaken));
    expect(Math.max(...ms)).toBeLessThan(8000);
    expect((await closing.ask("logged")).join("\n")).toMatch(/counts and refunds were not stored.*1 ledger rows/s);
    await closing.leave();
  });
});
