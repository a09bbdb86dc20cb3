import { ProviderError } from "verimux";
import { describe, expect, it } from "vitest";
import { DATABASES } from "../support/databases.js";
import { eventually, failure, outcomes, setUp, stub } from "../support/verifier.js";

/** An adapter that answers when the test says so. */
function held() {
  const waiting = [];
  const adapter = stub((_, { requestId }) => new Promise((resolve) => waiting.push({ resolve, requestId })));
  return Object.assign(adapter, { waiting, release: () => waiting.shift().resolve({ outcome: "match" }) });
}

describe.each(DATABASES)("caps on %s", (kind) => {
  it("spills past max_concurrent in proportion to the weights", async () => {
    const source = { weights: "A:2,B:1", strategy: "smooth" };
    const { verifier, verify, A, B } = await setUp(kind, { source });
    await verifier.providers.set("A", { maxConcurrent: 1 });
    expect(await outcomes(4, () => verify())).toEqual({ match: 4 });
    expect([A.hits, B.hits]).toEqual([1, 3]);
  });

  it("queues in order of arrival, within a bound and the deadline", async () => {
    const { verifier, verify, A } = await setUp(kind, { providers: { A: held() }, maxWaiting: 3 });
    await verifier.providers.set("A", { maxConcurrent: 1, timeoutMs: 20_000 });
    const order = [];
    const calls = [0, 1, 2].map((index) => verify().then(() => order.push(index)));
    const impatient = failure(verify({ deadlineMs: 50 }));
    expect(await failure(verify())).toMatchObject({ code: "OVERLOADED", message: expect.stringMatching(/too many/) });
    expect(await impatient).toMatchObject({
      code: "OVERLOADED",
      message: expect.stringMatching(/deadline/),
      attempts: [],
    });
    for (const _ of calls) {
      await eventually(() => expect(A.waiting).toHaveLength(1));
      A.release();
    }
    await Promise.all(calls);
    expect(order).toEqual([0, 1, 2]);
    expect((await verifier.usage.source("shop")).day.used).toBe(3);
  });

  it("lets waiting calls follow a raised cap or a closed provider", async () => {
    const { verifier, verify, A } = await setUp(kind, { providers: { A: held() } });
    await verifier.providers.set("A", { maxConcurrent: 1, timeoutMs: 20_000 });
    const ends = outcomes(4, () => verify());
    await verifier.providers.set("A", { maxConcurrent: 2 });
    await eventually(() => expect(A.hits).toBe(2));
    await verifier.providers.set("A", { open: false });
    A.release();
    A.release();
    expect(await ends).toEqual({ match: 2, NO_PROVIDER: 2 });
  });

  it("keeps its queue through a short rest of the provider", async () => {
    const { verifier, verify, A } = await setUp(kind, { providers: { A: stub() } });
    await verifier.providers.set("A", { maxConcurrent: 1 });
    A.answer = () => (A.hits === 3 ? Promise.reject(new ProviderError("throttled")) : { outcome: "match" });
    expect(await outcomes(20, () => verify())).toEqual({ match: 20 });
  });

  it("gives waiting calls to a provider that an edit adds", async () => {
    const { verifier, verify, A, B } = await setUp(kind, {
      providers: { A: held(), B: stub() },
      source: { weights: "A:1" },
    });
    await verifier.providers.set("A", { maxConcurrent: 1, timeoutMs: 20_000 });
    const ends = outcomes(4, () => verify());
    await verifier.sources.set("shop", { weights: "A:1,B:1" });
    await eventually(() => expect([A.hits, B.hits]).toEqual([1, 3]));
    A.release();
    expect(await ends).toEqual({ match: 4 });
  });

  it("does not pay for a call that has waited too long to be answered", async () => {
    const A = stub(() => new Promise((resolve) => setTimeout(resolve, 600, { outcome: "match" })));
    const { verifier, verify } = await setUp(kind, { providers: { A } });
    await verifier.providers.set("A", { maxConcurrent: 1 });
    await verify();
    const [first, late] = [verify(), failure(verify({ deadlineMs: 1100 }))];
    expect(await late).toMatchObject({ code: "OVERLOADED", attempts: [] });
    await first;
    expect(A.hits).toBe(2);
  });

  it("never sends more than max_per_second in any second", async () => {
    const times = [];
    const A = stub(() => times.push(performance.now()) && { outcome: "match" });
    const { verifier, verify } = await setUp(kind, { providers: { A } });
    await verifier.providers.set("A", { maxPerSecond: 5 });
    expect(await outcomes(12, () => verify())).toEqual({ match: 12 });
    expect(Math.min(...times.slice(5).map((time, index) => time - times[index]))).toBeGreaterThan(1000);
  });
});
