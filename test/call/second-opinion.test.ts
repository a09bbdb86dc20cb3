import { ProviderError } from "verimux";
import { describe, expect, it } from "vitest";
import { DATABASES } from "../support/databases.js";
import { eventually, failure, openVerifier, outcomes, setUp, stub } from "../support/verifier.js";

const saying = (outcome, more) => stub(() => ({ outcome, ...more }));
const failing = (kind) => stub(() => Promise.reject(new ProviderError(kind)));
const AMBIGUOUS = { ambiguous: true };
const used = async (verifier) => {
  const { sources, providers } = await verifier.usage.all();
  return [...sources, ...providers].map(({ day }) => day.used);
};
const asking = (kind, secondOpinion, providers, options) =>
  setUp(kind, { providers, ...options, source: { strategy: "ordered", secondOpinion, ...options?.source } });

describe("second opinions", () => {
  it.each([
    [null, "not_found", "match", "not_found A"],
    ["not_found", "mismatch", "match", "mismatch A"],
    ["negative", "match", "mismatch", "match A"],
    ["not_found", "not_found", "match", "match B disputed"],
    ["not_found", "not_found", "mismatch", "mismatch B disputed"],
    ["not_found", "not_found", "not_found", "not_found A"],
    ["negative", "mismatch", "match", "match B disputed"],
    ["negative", "mismatch", "not_found", "mismatch A disputed"],
  ])("with %s, %s and then %s gives %s", async (setting, first, second, expected) => {
    const { verify } = await asking("sqlite", setting, { A: saying(first), B: saying(second) });
    const { outcome, provider, disputed } = await verify();
    expect([outcome, provider, ...(disputed ? ["disputed"] : [])].join(" ")).toBe(expected);
  });

  it("lets a second opinion stand over an ambiguous answer, and never the other way round", async () => {
    const providers = { A: saying("mismatch", AMBIGUOUS), B: failing("unavailable"), C: saying("not_found") };
    const { verifier, verify } = await asking("sqlite", null, providers);
    const result = await verify();
    expect(result).toMatchObject({ outcome: "not_found", provider: "C" });
    expect(result).not.toHaveProperty("ambiguous");
    await verifier.sources.set("shop", { weights: "C:1,A:1", secondOpinion: "not_found" });
    expect(await verify()).toMatchObject({ outcome: "not_found", provider: "C" });
    await verifier.sources.set("shop", { weights: "A:1" });
    expect(await verify()).toMatchObject({ outcome: "mismatch", ambiguous: true });
  });

  it("keeps the first answer when the second fails or runs into the deadline, and does not cache it", async () => {
    const providers = { A: saying("not_found"), B: failing("unavailable"), C: saying("match") };
    const { verify, B, C } = await asking("sqlite", "not_found", providers, {
      secret: "s",
      source: { cacheSeconds: 60 },
    });
    expect(await verify()).toMatchObject({ outcome: "not_found", attempts: [{}, { result: "unavailable" }] });
    B.answer = () => new Promise(() => {});
    expect(await verify({ deadlineMs: 500 })).toMatchObject({ outcome: "not_found", cached: false });
    expect(C.hits).toBe(0);
    B.answer = C.answer;
    await verify();
    expect(await verify()).toMatchObject({ outcome: "match", disputed: true, cached: true });
  });
});

describe.each(DATABASES)("second opinions and shadows on %s", (kind) => {
  it("charges the source once and each provider for its attempt, within its limit", async () => {
    const { verifier, verify } = await asking(kind, "negative", { A: saying("mismatch"), B: saying("match") });
    await verifier.providers.set("B", { dailyLimit: 2 });
    expect(await outcomes(5, () => verify())).toEqual({ match: 2, mismatch: 3 });
    expect(await used(verifier)).toEqual([5, 5, 2]);
    expect(await verifier.calls.agreement()).toEqual([
      { provider: "A", other: "B", product: "id_2", same: 0, different: 2 },
    ]);
  });

  it("shadows behind the caller's back, within the provider's limit, and counts each by close()", async () => {
    const answers = [];
    const C = stub(() => new Promise((resolve) => answers.push(resolve)));
    const source = { weights: "A:1", shadow: "C:100" };
    const { verifier, verify, database } = await setUp(kind, { providers: { A: stub(), C }, source });
    await verifier.providers.set("C", { dailyLimit: 3, timeoutMs: 20_000 });
    for (let call = 0; call < 5; call++) expect(await verify()).toMatchObject({ outcome: "match", attempts: [{}] });
    await eventually(() => expect(C.hits).toBe(3));
    const closing = verifier.close();
    for (const [index, answer] of answers.entries()) answer({ outcome: index ? "match" : "mismatch" });
    await closing;
    const later = await openVerifier(database, { providers: {} });
    expect(await used(later)).toEqual([5, 5, 3]);
    expect(await later.calls.agreement()).toMatchObject([{ provider: "A", other: "C", same: 2, different: 1 }]);
    expect(await later.usage.report({ by: ["provider"] })).toMatchObject([{ calls: 5 }, { calls: 3 }]);
  });
});

describe("shadows", () => {
  it("go out for their share of answered calls, and their failure reaches no caller", async () => {
    let draws = 0;
    const providers = { A: stub(), C: failing("unsupported") };
    const source = { weights: "A:1", strategy: "ordered", shadow: "C:25" };
    const { verifier, verify, A, C } = await setUp("sqlite", { providers, source, random: () => (draws++ % 20) / 20 });
    expect(await outcomes(40, () => verify())).toEqual({ match: 40 });
    A.answer = failing("rejected").answer;
    await failure(verify());
    await verifier.close();
    expect(C.hits).toBe(10);
  });

  it("are shed while calls wait", async () => {
    const providers = { A: stub(), C: stub() };
    const { verifier, verify, C } = await setUp("sqlite", { providers, source: { weights: "A:1", shadow: "C:100" } });
    await verifier.providers.set("A", { maxConcurrent: 1 });
    await outcomes(20, () => verify());
    await verifier.close();
    // Only the last two calls end with nobody in the queue.
    expect(C.hits).toBe(2);
  });

  it("leave half of a provider's cap to real calls", async () => {
    const providers = { A: stub(), C: stub(() => new Promise(() => {})) };
    const { verifier, verify, C } = await setUp("sqlite", { providers, source: { weights: "A:1", shadow: "C:100" } });
    await verifier.providers.set("C", { maxConcurrent: 4, timeoutMs: 1500 });
    await outcomes(10, () => verify());
    await verifier.close();
    expect(C.hits).toBe(2);
  });
});
