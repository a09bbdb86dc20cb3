import fc from "fast-check";
import { migrate } from "verimux";
import { expect, test } from "vitest";
import { addIfRoom } from "../../src/store/add-if-room.js";
import { lockCounters, readCounters, setCounters } from "../../src/store/counters.js";
import { addToWindow, lockGuards, readGuards, setGuards } from "../../src/store/guards.js";
import { lockHolder } from "../../src/store/holders.js";
import { describeServers } from "../support/databases.js";
import { times } from "../support/processes.js";
import { openStore, watchedDatabase } from "./support.js";

const batch = fc.record({
  names: fc.shuffledSubarray([..."abcdefgh"], { minLength: 3 }),
  locked: fc.boolean(),
  full: fc.option(fc.nat(2), { freq: 2 }),
});

describeServers("counters on %s", (kind) => {
  test("and guards take all increments or none, with no deadlock, while some are full, missing or being created", async () => {
    const database = await watchedDatabase(kind);
    await migrate({ database: database.url });
    const batches = fc.sample(fc.noBias(batch), { seed: 3, numRuns: 1200 }).entries();
    const expected = new Map();
    await times(6, async (process) => {
      const store = await openStore(database.url);
      const holder = { id: `p${process}`, commits: 0, inFlight: [] };
      await store.write((session) => lockHolder(session, holder.id));
      for (const [index, { names, locked, full }] of batches) {
        // New counters every few batches, as at midnight.
        const ids = names.map((name) => `${Math.floor(index / 12)}/${name}`);
        const counters = ids.map((id, place) => ({ id, add: 1, cap: place === full ? 0 : 1000 }));
        const guards = ids.map((id) => ({ id, add: 1, cap: 1000, windowMs: 1000 }));
        const underLock = async (session) => {
          const counts = [...(await lockCounters(session, ids))].map(([id, used]) => [id, used + 1]);
          const windows = [...(await lockGuards(session, ids))].map(([id, was]) => [id, addToWindow(was, 1, 1000, 1)]);
          await setCounters(session, counts);
          await setGuards(session, windows);
          return true;
        };
        const inOne = (session) => addIfRoom(session, { holder, counters, guards, now: 1 });
        const taken = await (locked ? store.write(underLock) : store.read(inOne));
        if (taken && !locked) holder.commits++;
        if (taken) for (const id of ids) expected.set(id, (expected.get(id) ?? 0) + 1);
        if (!locked && full !== null) expect(taken).toBe(false);
      }
      await store.close();
    });
    expect(await database.deadlocks()).toBe(0);
    const store = await openStore(database.url);
    expect(await store.read((session) => readCounters(session, [...expected.keys()]))).toEqual(expected);
    const windows = await store.read((session) => readGuards(session, [...expected.keys()]));
    expect(new Map(Array.from(windows, ([id, { used }]) => [id, used]))).toEqual(expected);
  });
});
