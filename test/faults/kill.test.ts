import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { webhookServer } from "../support/channel-servers.js";
import { DATABASES, freshDatabase } from "../support/databases.js";
import { arrange, startWorker, times } from "../support/processes.js";
import { eventually } from "../support/verifier.js";

const [KILLS, LANES, IN_FLIGHT] = [20, 2, 8];
const delays = fc.sample(fc.noBias(fc.integer({ min: 0, max: 200 })), { seed: 3, numRuns: KILLS });

describe.each(DATABASES)("kill -9 with no allowances, on %s", (kind) => {
  test("leaves no hit without a unit, a bounded excess, and no alert undelivered", { timeout: 90_000 }, async () => {
    const database = await freshDatabase(kind);
    const hook = await webhookServer();
    // Each round has a source and a vendor of its own, so each kill is checked by itself.
    const rounds = delays.map((delayMs, index) => ({ delayMs, name: `r${index}` }));
    const byName = (fields) => Object.fromEntries(rounds.map(({ name }) => [name, fields(name)]));
    const { admin, vendors, used } = await arrange(database, {
      providers: byName(() => ({ allowancePercent: 0 })),
      sources: byName((name) => ({ weights: `${name}:1`, dailyLimit: 2000, warnThreshold: 1, allowancePercent: 0 })),
    });
    // The service never confirms, so every alert is still owed when its process dies.
    hook.answer = "hang";
    await times(LANES, async (lane) => {
      for (const { name, delayMs } of rounds.filter((_, index) => index % LANES === lane)) {
        const worker = await startWorker(database.url, { vendors: { [name]: vendors[name] }, hook });
        await new Promise((firstHit, failed) => {
          vendors[name].knows(() => firstHit() ?? "match");
          worker.call({ source: name, atOnce: IN_FLIGHT }).catch(failed);
        });
        await sleep(delayMs);
        await worker.kill();
      }
    });

    hook.answer = undefined;
    const survivor = await startWorker(database.url, { hook });
    const report = await admin.usage.report({ by: ["provider"] });
    expect(report).toHaveLength(KILLS);
    for (const { provider, counted, calls, unrecorded } of report) {
      const excess = counted - vendors[provider].hits;
      expect(excess).toBeGreaterThanOrEqual(0);
      expect(excess).toBeLessThanOrEqual(IN_FLIGHT);
      expect(unrecorded).toBeGreaterThanOrEqual(excess);
      expect(calls + unrecorded).toBe(counted);
      expect(await used("source", provider)).toBe(counted);
    }
    const crossed = report.filter(({ counted }) => counted >= 20).map(({ provider }) => provider);
    expect(crossed).not.toEqual([]);
    await eventually(() => expect(hook.messages.map(({ json }) => json.data.name).sort()).toEqual(crossed.sort()));
    await survivor.close();
  });
});
