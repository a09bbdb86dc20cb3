import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { describeServers, freshDatabase } from "../support/databases.js";
import { arrange, sharedWorkers } from "../support/processes.js";
import { COMMITS, startProxy } from "../support/proxy.js";
import { eventually } from "../support/verifier.js";

/** How long it takes until the vendor is called again. */
async function msUntilHit(vendor) {
  const [started, before] = [performance.now(), vendor.hits];
  await eventually(() => expect(vendor.hits).toBeGreaterThan(before));
  return performance.now() - started;
}

const hosts = sharedWorkers(2);

describeServers("%s goes away", (kind) => {
  test.each([
    ["refusing connections", "refuse", false],
    ["into a black hole, and its old connections stay dead", "blackHole", false],
    ["into a black hole, and what was sent arrives late", "blackHole", true],
  ])("%s", async (_, fault, late) => {
    const database = await freshDatabase(kind);
    const { admin, vendors, used } = await arrange(database, {
      providers: { A: {}, B: {} },
      sources: { limited: { weights: "A:1", dailyLimit: 100_000, allowancePercent: 0 }, free: { weights: "B:1" } },
    });
    const proxy = await startProxy(database.url);
    const worker = await hosts.open(0, proxy.url, { vendors });
    const load = Promise.all(["limited", "free"].map((source) => worker.call({ source, atOnce: 8, pauseMs: 20 })));
    await eventually(() => expect(vendors.A.hits).toBeGreaterThan(40));

    proxy[fault]();
    await sleep(1000);
    const during = { A: vendors.A.hits, B: vendors.B.hits };
    await sleep(500);
    await eventually(() => expect(vendors.B.hits).toBeGreaterThan(during.B + 50));
    expect(vendors.A.hits).toBe(during.A);

    await proxy.heal();
    if (late) proxy.deliver();
    const resumedMs = await msUntilHit(vendors.A);
    expect(resumedMs).toBeLessThan(2000);
    await worker.ask("halt");
    const [limited, free] = await load;
    expect(limited.ends).toEqual({ match: vendors.A.hits, STORE_UNAVAILABLE: expect.any(Number) });
    expect(limited.slowestFailureMs).toBeLessThan(1000);
    expect(free.ends).toEqual({ match: vendors.B.hits });
    const exact = Object.values(vendors).map(({ hits }) => ({ calls: hits, counted: hits }));
    await eventually(async () => expect(await admin.usage.report({ by: ["provider"] })).toMatchObject(exact));
    await worker.close();
    expect(await admin.usage.report({ by: ["provider"] })).toMatchObject(exact);
    expect([await used("source", "limited"), await used("source", "free")]).toEqual([vendors.A.hits, vendors.B.hits]);
  });

  test("from a process that holds the locks, and the others carry on", async () => {
    const database = await freshDatabase(kind);
    const { vendors, used } = await arrange(database, { sources: { shop: { weights: "A:1", dailyLimit: 50 } } });
    const proxy = await startProxy(database.url);
    const [cutOff, other] = await Promise.all(
      [proxy, database].map(({ url }, index) => hosts.open(index, url, { vendors })),
    );
    await other.call({ count: 5 });
    const trapped = proxy.trap(COMMITS.locked, "request held");
    const doomed = cutOff.call({ count: 10, atOnce: 10 });
    await trapped;
    proxy.blackHole();

    const load = other.call({ count: 100, atOnce: 4 });
    const resumedMs = await msUntilHit(vendors.A);
    expect(resumedMs).toBeLessThan(2000);
    expect((await load).ends.match).toBe(45);
    expect((await doomed).ends).toEqual({ STORE_UNAVAILABLE: 10 });
    await proxy.heal();
    proxy.deliver();
    await Promise.all([cutOff.close(), other.close()]);
    expect([vendors.A.hits, await used("source", "shop"), await used("provider", "A")]).toEqual([50, 50, 50]);
  });

  test("for 150,000 calls, and memory stops growing while every call is still counted", {
    timeout: 90_000,
  }, async () => {
    const database = await freshDatabase(kind);
    const { admin } = await arrange(database, {
      sources: { free: { weights: "A:1" }, limited: { weights: "A:1", dailyLimit: 10 } },
    });
    const proxy = await startProxy(database.url);
    const worker = await hosts.open(0, proxy.url, { stubs: ["A"] });
    proxy.blackHole();
    const grow = async (count) => {
      const before = await worker.ask("heapBytes");
      const [free, limited] = await Promise.all([
        worker.call({ source: "free", count, atOnce: 500 }),
        worker.call({ source: "limited", count: 2000, atOnce: 2000 }),
      ]);
      expect([free.ends, limited.ends]).toEqual([{ match: count }, { STORE_UNAVAILABLE: 2000 }]);
      return (await worker.ask("heapBytes")) - before;
    };
    await grow(110_000);
    expect(await grow(40_000)).toBeLessThan(1_500_000);
    expect(proxy.open()).toBeLessThanOrEqual(4);

    await proxy.heal();
    proxy.cut();
    const exact = [{ calls: 150_000, counted: 150_000 }];
    await eventually(async () => expect(await admin.usage.report({ by: [] })).toMatchObject(exact), 60_000);
    await worker.close();
  });
});
