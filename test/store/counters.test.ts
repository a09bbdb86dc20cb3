import fc from "fast-check";
import { migrate } from "verimux";
import { expect, test } from "vitest";
import { lockCounters, readCounters, setCounters, takeSteps } from "../../src/store/counters.js";
import { describeServers } from "../support/databases.js";
import { times } from "../support/processes.js";
import { openStore, watchedDatabase } from "./support.js";

const batch = fc.record({
  names: fc.shuffledSubarray([..."abcdefgh"], { minLength: 3 }),
  locked: fc.boolean(),
  full: fc.option(fc.nat(2), { freq: 2 }),
});

describeServers("counters on %s", (kind) => {
  test("take all steps or none, with no deadlock, while some are full, missing or being created", async () => {
    const database = await watchedDatabase(kind);
    await migrate({ database: database.url });
    const batches = fc.sample(fc.noBias(batch), { seed: 3, numRuns: 1200 }).entries();
    const expected = new Map();
    await times(6, async () => {
      const store = await openStore(database.url);
      for (const [index, { names, locked, full }] of batches) {
        // New counters every few batches, as at midnight.
        const ids = names.map((name) => `${Math.floor(index / 12)}/${name}`);
        const steps = ids.map((id, place) => ({ id, add: 1, cap: place === full ? 0 : 1000 }));
        const underLock = async (session) => {
          const counts = [...(await lockCounters(session, ids))].map(([id, used]) => [id, used + 1]);
          await setCounters(session, counts);
          return true;
        };
        const taken = await (locked ? store.write(underLock) : store.read((session) => takeSteps(session, steps)));
        if (taken) for (const id of ids) expected.set(id, (expected.get(id) ?? 0) + 1);
        if (!locked && full !== null) expect(taken).toBe(false);
      }
      await store.close();
    });
    expect(await database.deadlocks()).toBe(0);
    const store = await openStore(database.url);
    expect(await store.read((session) => readCounters(session, [...expected.keys()]))).toEqual(expected);
  });
});
