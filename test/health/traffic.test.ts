// One verifier under steady traffic, on fake time.
import { ProviderError } from "verimux";
import { expect, test } from "vitest";
import { advance, after, useFakeTime } from "../support/fake-time.js";
import { eventually, setUp, stub } from "../support/verifier.js";

const answerAfter = (ms) => () => after(ms, { outcome: "match" });
const fail = () => after(20).then(() => Promise.reject(new ProviderError("unavailable")));
let turn = 0;

test.each([
  ["hangs", () => new Promise(() => {}), /hanging/],
  ["turns slow", answerAfter(2000), /hanging|slow/],
  ["fails 30% of calls", () => (turn++ % 10 < 3 ? fail() : answerAfter(20)()), /failing/],
  ["fails every call", fail, /failing/],
])("a vendor that %s loses its calls and gets them back, with one alert each way", async (_, fault, reason) => {
  const providers = { A: stub(answerAfter(20)), B: stub(answerAfter(20)) };
  const { verifier, verify, alerts, A, B } = await setUp("sqlite", { providers, source: { strategy: "round-robin" } });
  const healthOfA = () => verifier.health().find(({ provider }) => provider === "A");
  const calls = [];
  /** 100 calls a second. */
  async function trafficUntil(isDone) {
    for (let ms = 0; !isDone(); ms += 10) {
      expect(ms).toBeLessThan(20_000);
      calls.push(verify().catch((error) => error));
      await advance(10);
    }
  }
  useFakeTime();
  await trafficUntil(() => A.hits > 100);

  A.answer = fault;
  await trafficUntil(() => healthOfA().state === "sick");
  expect(healthOfA().reason).toMatch(reason);
  const [hitsA, hitsB] = [A.hits, B.hits];
  await trafficUntil(() => B.hits - hitsB > 300);
  expect(A.hits - hitsA).toBeLessThan(75);

  A.answer = answerAfter(20);
  const healedAt = performance.now();
  await trafficUntil(() => performance.now() - healedAt > 6000);
  await advance(100);
  const results = await Promise.all(calls);
  expect(results.filter((result) => result instanceof Error)).toEqual([]);
  expect(results.slice(-100).filter(({ provider }) => provider === "A").length).toBeGreaterThan(35);
  const told = () => alerts.map(({ name, type }) => `${name} ${type}`);
  await eventually(() => expect(told()).toEqual(["A provider_down", "A provider_recovered"]));
});
