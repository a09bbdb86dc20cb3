import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { machineTime, startCaller } from "../support/callers.js";
import { DATABASES, describeServers } from "../support/databases.js";
import { startProxy } from "../support/proxy.js";
import { eventually, failure, openVerifier, outcomes, PERSON, setUp, stub } from "../support/verifier.js";

const RATE = 60;

/** A busy machine may delay a request between the check and the adapter, so this allows for 50 ms of that. */
function busiestSecond(events) {
  const times = events.map(({ at }) => at).sort((a, b) => a - b);
  return Math.max(...times.map((start) => times.filter((at) => at >= start && at < start + 950).length));
}

describe.each(DATABASES)("shared_per_second on %s", (kind) => {
  it("holds for all processes together, follows the load, and outlasts a crash", async () => {
    const { verifier, database } = await setUp(kind, { providers: { A: stub() } });
    await verifier.providers.set("A", { sharedPerSecond: RATE });
    const events = [];
    const callers = await Promise.all([0, 1, 2, 3].map(() => startCaller(events, { database: database.url })));
    const lastSeconds = (seconds) => events.filter(({ at }) => at > machineTime() - seconds * 1020).length / seconds;
    const [busy, ...quiet] = callers;
    for (const caller of quiet) caller.keepCalling((2 * RATE * 0.1) / 3);
    await sleep(500);
    busy.keepCalling(2 * RATE * 0.9);
    await eventually(() => expect(lastSeconds(2)).toBeGreaterThanOrEqual(0.9 * RATE), 15_000);
    await busy.kill();
    quiet[0].keepCalling(2 * RATE);
    await sleep(2500);
    await eventually(() => expect(lastSeconds(1)).toBeGreaterThanOrEqual(0.7 * RATE), 15_000);
    expect(busiestSecond(events)).toBeLessThanOrEqual(RATE);
  }, 60_000);

  it("serves a process's first calls, fails over past the rate, and is handed back by close()", async () => {
    const { verifier, verify, database, A, B } = await setUp(kind, { source: { strategy: "ordered" } });
    await verifier.offers.set("A", "id_2", { sharedPerSecond: 5 });
    expect(await outcomes(8, () => verify())).toEqual({ match: 8 });
    expect([A.hits, B.hits]).toEqual([5, 3]);
    await verifier.verify({ source: "shop", ...PERSON, mobile: "13800000000" });
    expect(A.hits).toBe(6);
    await verifier.sources.set("shop", { weights: "A:1" });
    await verifier.close();
    const next = await openVerifier(database, { providers: { A } });
    expect(await outcomes(5, () => next.verify({ source: "shop", ...PERSON }, { deadlineMs: 4500 }))).toEqual({
      match: 5,
    });
  });
});

describeServers("shared_per_second with %s away", (kind) => {
  it("goes on within its share, and refuses at once where it has none", async () => {
    const { verifier, database, A } = await setUp(kind, { providers: { A: stub() } });
    await verifier.providers.set("A", { sharedPerSecond: 20 });
    const proxy = await startProxy(database.url);
    const [warm, cold] = await Promise.all([0, 1].map(() => openVerifier(proxy, { providers: { A } })));
    await warm.verify({ source: "shop", ...PERSON });
    proxy.refuse();
    expect(await outcomes(10, () => warm.verify({ source: "shop", ...PERSON }))).toEqual({ match: 10 });
    expect((await failure(cold.verify({ source: "shop", ...PERSON }))).code).toBe("STORE_UNAVAILABLE");
    await proxy.heal();
  });
});
