import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createVerifier, httpProvider } from "verimux";
import { startJsonVendor } from "verimux/testing";
import { expect, onTestFinished, test } from "vitest";

const PATIENTLY = { timeout: 20_000, interval: 20 };

/** Two vendors at 20 ms, which take turns, behind the real router. */
async function setUp(timeoutMs = 3000) {
  const [A, B] = await Promise.all([startJsonVendor(), startJsonVendor()]);
  const folder = await mkdtemp(join(tmpdir(), "verimux-health-"));
  const alerts = [];
  const quiet = () => {};
  const verifier = await createVerifier({
    database: `file:${join(folder, "test.db")}`,
    providers: { A: httpProvider(A.options), B: httpProvider(B.options) },
    channels: { test: { send: async ({ name, type }) => void alerts.push(`${name} ${type}`) } },
    logger: { debug: quiet, info: quiet, warn: quiet, error: quiet },
  });
  for (const name of ["A", "B"]) await verifier.providers.set(name, { timeoutMs });
  await verifier.sources.set("shop", { weights: "A:1,B:1", strategy: "round-robin" });
  A.slow(20);
  B.slow(20);

  const verify = () => verifier.verify({ source: "shop", name: "张三", idNumber: "11010519491231002X" });
  const calls = [];
  let timer: NodeJS.Timeout | undefined;
  onTestFinished(async () => {
    clearInterval(timer);
    await Promise.all([A.close(), B.close()]);
    await Promise.all(calls);
    await verifier.close();
    await rm(folder, { recursive: true });
  });
  return {
    A,
    B,
    alerts,
    verify,
    healthOf: (name) => verifier.health().find(({ provider }) => provider === name),
    /** Starts up to 200 calls a second, and waits until the vendors' usual latency is known. */
    async startTraffic() {
      for (let i = 0; i < 4; i++) await verify();
      timer = setInterval(() => calls.push(verify().catch((error) => error)), 5);
      await expect.poll(() => A.hits, PATIENTLY).toBeGreaterThan(100);
    },
    /** Gives the result or the error of every call. */
    stopTraffic() {
      clearInterval(timer);
      return Promise.all(calls);
    },
  };
}

test("a hang is seen before any attempt has timed out", async () => {
  const { A, healthOf, startTraffic } = await setUp(60_000);
  await startTraffic();
  const before = A.hits;
  A.hang();
  await expect.poll(() => healthOf("A").state, PATIENTLY).toBe("sick");
  expect(healthOf("A").inFlight).toBeGreaterThanOrEqual(A.hits - before);
});

test("neither a pause past the timeout nor a common slowdown raises an alert", async () => {
  const { A, B, alerts, healthOf, startTraffic, stopTraffic } = await setUp(1000);
  const moreCalls = (from = A.hits) => expect.poll(() => A.hits - from, PATIENTLY).toBeGreaterThan(100);
  await startTraffic();
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1200);
  await moreCalls();
  A.slow(300);
  B.slow(300);
  await moreCalls();
  await stopTraffic();
  expect([healthOf("A").state, healthOf("B").state, alerts]).toEqual(["healthy", "healthy", []]);
});

test("when a rest ends and 100 calls arrive together, one is the probe and none waits for it", async () => {
  const { A, verify, healthOf } = await setUp(60_000);
  A.throttle(1);
  await verify();
  expect(healthOf("A")).toMatchObject({ state: "resting", reason: "throttled" });
  A.hang();
  await expect.poll(() => healthOf("A").retryInMs, PATIENTLY).toBe(0);

  const answeredBy = [];
  const calls = Array.from({ length: 100 }, () => verify().then(({ provider }) => answeredBy.push(provider)));
  await expect.poll(() => [answeredBy.length, A.hits], PATIENTLY).toEqual([99, 2]);
  await A.close();
  await Promise.all(calls);
  expect(answeredBy).toEqual(Array(100).fill("B"));
});
