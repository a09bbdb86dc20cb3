import { ProviderError } from "verimux";
import { describe, expect, it } from "vitest";
import { DATABASES } from "../support/databases.js";
import { failure, openVerifier, outcomes, PERSON, setUp, stub } from "../support/verifier.js";

const three = () => ({ A: stub(), B: stub(), C: stub() });

async function sequence(count, call) {
  let names = "";
  for (let index = 0; index < count; index++) names += (await call(index)).provider;
  return names;
}

describe.each(DATABASES)("strategies in a router on %s", (kind) => {
  it.each([
    ["round-robin", "AABBBCCCCC"],
    ["interleaved", "ABCABCBCCC"],
    ["smooth", "CBACBCCABC"],
    ["ordered", "AAAAAAAAAA"],
  ])("%s gives %s, as explain foretells, through edits that leave the weights alone", async (strategy, expected) => {
    const { verifier, verify, database } = await setUp(kind, {
      providers: three(),
      source: { weights: "A:2,B:3,C:5", strategy },
    });
    let foretold = "";
    const names = await sequence(10, async (index) => {
      if (index === 3) await verifier.sources.set("shop", { dailyLimit: 500, weights: "A:2, B:3, C:5" });
      if (index === 6) await database.sql("UPDATE verimux_source SET contact_name = 'x'");
      foretold += (await verifier.explain("shop")).next;
      return verify();
    });
    expect([names, foretold]).toEqual([expected, expected]);
  });

  it("lowers a smooth provider's share on failures, and gives it back", async () => {
    const source = { weights: "A:5,B:5", strategy: "smooth" };
    const { verifier, verify, A, B } = await setUp(kind, { source });
    const share = async () => (await verifier.explain("shop")).providers[0].share;
    A.answer = () => Promise.reject(new ProviderError("unavailable"));
    await verify();
    expect(await share()).toBeLessThan(0.5);
    A.answer = B.answer;
    await sequence(100, () => verify());
    expect(await share()).toBe(0.5);
  });

  it("takes the cheapest until it is full, and follows a new price", async () => {
    const { verifier, verify } = await setUp(kind, { providers: three(), source: { strategy: "cheapest" } });
    await verifier.providers.setMany([
      { name: "A", unitPrice: "10" },
      { name: "B", unitPrice: "9.5" },
      { name: "C", unitPrice: "0", dailyLimit: 2 },
    ]);
    expect(await sequence(4, () => verify())).toBe("CCBB");
    await verifier.providers.set("A", { unitPrice: "0.3" });
    expect(await sequence(2, () => verify())).toBe("AA");
  });

  it("sends most calls to the fastest", async () => {
    const A = stub(() => new Promise((resolve) => setTimeout(resolve, 60, { outcome: "match" })));
    const { verify, B } = await setUp(kind, { providers: { A, B: stub() }, source: { strategy: "fastest" } });
    for (let wave = 0; wave < 20; wave++) await outcomes(5, () => verify());
    expect(B.hits).toBeGreaterThan(75);
  });

  it("maps a sticky key alike in every process, and moves only the keys of a closed provider", async () => {
    const { verifier, verify, database } = await setUp(kind, { providers: three() });
    const other = await openVerifier(database, { providers: three() });
    const before = await sequence(30, (key) => verify({ stickyKey: `user-${key}` }));
    expect(new Set(before).size).toBe(3);
    expect(await sequence(30, (key) => other.verify({ source: "shop", ...PERSON }, { stickyKey: `user-${key}` }))).toBe(
      before,
    );
    await verifier.providers.set("C", { open: false });
    expect(await sequence(30, (key) => verify({ stickyKey: `user-${key}` }))).toMatch(
      new RegExp(before.replaceAll("C", "[AB]")),
    );
  });

  it("explains why each provider is out, and what a call would meet, without calling any", async () => {
    const providers = { ...three(), D: stub(() => Promise.reject(new ProviderError("unauthorized"))), E: stub() };
    const source = { weights: "D:1,A:0,B:1,C:1,E:1", strategy: "ordered", dailyLimit: 2 };
    const { verifier, verify, E } = await setUp(kind, { providers, source });
    await verifier.providers.setMany([
      { name: "B", open: false },
      { name: "C", dailyLimit: 1 },
    ]);
    await verify();
    const explanation = await verifier.explain("shop");
    expect(explanation).toMatchObject({ next: "E", refusal: null });
    expect(explanation.providers.map(({ reason }) => reason)).toEqual([
      "parked",
      "zero_weight",
      "closed",
      "full",
      null,
    ]);
    expect(E.hits).toBe(0);
    await verify();
    expect(await verifier.explain("shop")).toMatchObject({ next: null, refusal: "QUOTA_EXCEEDED" });
    expect((await failure(verifier.explain("nothing"))).code).toBe("UNKNOWN_SOURCE");
  });
});
