import { inspect } from "node:util";
import { ProviderError } from "verimux";
import { describe, expect, it } from "vitest";
import { DATABASES } from "../support/databases.js";
import { eventually, openVerifier, PERSON, setUp, stub } from "../support/verifier.js";

const QUICK = { jobLeaseMs: 1500, balanceEveryMs: 100 };
const MIRROR = { autoBalance: "mirror" };

const builtIn = async (verifier, name) =>
  (await verifier.jobs.status()).builtIn.find((job) => job.name === `verimux:${name}`);
const inForce = async (verifier, source = "shop") => (await verifier.explain(source)).effectiveWeights;
const becomes = (verifier, weights, source) =>
  eventually(async () => expect(await inForce(verifier, source)).toBe(weights));
const balancings = async (verifier) =>
  (await verifier.sources.history("shop")).filter(({ action }) => action === "balance");

/** Waits until a run that began after now has ended. */
async function runsAgain(verifier, name) {
  for (let run = 0; run < 2; run++) {
    const before = (await builtIn(verifier, name))?.lastRunAt?.getTime() ?? 0;
    await eventually(async () => expect((await builtIn(verifier, name))?.lastRunAt?.getTime()).toBeGreaterThan(before));
  }
}

/** Gives each provider its fields, and what it has used today. */
async function use(verifier, providers) {
  for (const [name, { used, ...fields }] of Object.entries(providers)) {
    await verifier.providers.set(name, fields);
    if (used) await verifier.usage.adjust("provider", name, { delta: used });
  }
}

describe.each(DATABASES)("auto_balance on %s", (kind) => {
  it("follows usage against limits, for every process, and keeps the operator's weights", async () => {
    const providers = { A: stub(), B: stub(), C: stub() };
    const { database, verifier } = await setUp(kind, { ...QUICK, providers, source: { weights: "A:1,B:1,C:0" } });
    const other = await openVerifier(database, { providers, jobs: false });
    await use(verifier, { A: { dailyLimit: 1000, used: 700 }, B: { monthlyLimit: 2000, used: 600 } });
    await verifier.sources.set("shop", MIRROR);
    await becomes(other, "A:30,B:70,C:0");
    expect((await other.explain("shop")).providers[0]).toMatchObject({ configuredWeight: 1, weight: 30, share: 0.3 });
    expect((await other.sources.get("shop")).weights).toBe("A:1,B:1,C:0");

    await use(verifier, { A: { used: 10 } });
    await runsAgain(verifier, "balance");
    expect(await balancings(other)).toMatchObject([
      { by: "verimux:balance", before: { weights: "A:1,B:1,C:0" }, after: { weights: "A:30,B:70,C:0" } },
    ]);

    await verifier.sources.set("shop", { autoBalance: null });
    expect(await inForce(verifier)).toBe("A:1,B:1,C:0");
    await eventually(async () => expect(await database.sql("SELECT * FROM verimux_balance")).toEqual([]));
  });

  it("reads a load function where it is registered, and never falls back to usage", async () => {
    const { database, verifier: plain } = await setUp(kind, QUICK);
    const reader = await openVerifier(database, { providers: {}, ...QUICK });
    reader.balance.setLoad("shop", () => ({ A: 200, B: 800, stranger: -1 }));
    await runsAgain(plain, "load:shop");
    await use(plain, { A: { dailyLimit: 1000, used: 900 }, B: { dailyLimit: 1000, used: 100 } });
    await plain.sources.set("shop", MIRROR);
    await becomes(plain, "A:80,B:20");

    await reader.close();
    await eventually(async () => {
      expect((await builtIn(plain, "balance")).lastError).toMatch(/no live process has the load function.*: shop$/);
    });
    expect(await balancings(plain)).toMatchObject([{ by: "verimux:load:shop" }]);
    await plain.jobs.remove("verimux:load:shop");
    await becomes(plain, "A:10,B:90");
  });

  it("refuses the write of a run whose job has had a new owner meanwhile", async () => {
    const { database, verifier } = await setUp(kind, { ...QUICK, source: MIRROR });
    verifier.balance.setLoad("shop", async () => {
      await database.sql("UPDATE verimux_job SET token = token + 1000 WHERE name = 'verimux:load:shop'");
      return { A: 1, B: 9 };
    });
    await eventually(async () => expect((await builtIn(verifier, "load:shop"))?.lastError).toContain("moving"));
    expect(await inForce(verifier)).toBe("A:1,B:1");
  });
});

describe("auto_balance", () => {
  it.each([
    [
      "the tightest limit",
      { A: { dailyLimit: 9000, totalLimit: 1000, used: 800 }, B: { dailyLimit: 500, used: 100 } },
      "A:20,B:80",
    ],
    ["one with no limit", { A: { dailyLimit: 1000, used: 900 }, B: { used: 100 } }, "A:10,B:90"],
    ["no limits at all", { A: { used: 300 }, B: { used: 100 } }, "A:25,B:75"],
    ["a closed provider", { A: { open: false }, B: { dailyLimit: 10, used: 9 } }, "A:0.01,B:100"],
    ["a limit of 0", { A: { dailyLimit: 0 }, B: { used: 9 } }, "A:0.01,B:100"],
    [
      "fill",
      { A: { dailyLimit: 1000, used: 520 }, B: { dailyLimit: 1000, used: 500 } },
      "A:40,B:60",
      { autoBalance: "fill" },
    ],
    ["whole weights for turns", { A: { used: 9 }, B: {} }, "A:1,B:100", { strategy: "round-robin" }],
  ])("measures %s", async (_, providers, weights, fields = {}) => {
    const { verifier } = await setUp("sqlite", { ...QUICK, jobLeaseMs: 500 });
    await use(verifier, providers);
    await verifier.sources.set("shop", { ...MIRROR, ...fields });
    await becomes(verifier, weights);
  });

  it("still fails over to the fullest provider", async () => {
    const { verifier, verify, B } = await setUp("sqlite", { ...QUICK, source: { autoBalance: "fill" } });
    verifier.balance.setLoad("shop", () => ({ loads: { A: 60, B: 100 }, capacities: { A: 100, B: 1000 } }));
    await becomes(verifier, "A:0.01,B:100");
    B.answer = () => Promise.reject(new ProviderError("unavailable"));
    expect(await verify()).toMatchObject({ provider: "A" });
  });

  it("keeps the last weights through bad readings, reports each, and recovers", async () => {
    const { verifier, logger } = await setUp("sqlite", { ...QUICK, source: MIRROR });
    let read = () => ({ A: 700, B: 300 });
    verifier.balance.setLoad("shop", () => read(), { timeoutMs: 100 });
    await becomes(verifier, "A:30,B:70");
    for (const [bad, message] of [
      [() => Promise.reject(new SyntaxError(PERSON.name)), "the load function threw SyntaxError"],
      [() => new Promise(() => {}), "no answer within 100 ms"],
      [() => ({ A: Number.NaN, B: 1 }), "A: expected a number"],
      [() => ({ A: 1 }), "B: expected a number"],
      [() => ({ A: -1, B: PERSON.name }), "A: expected a number"],
      [() => [1, 2], "gave no object"],
      [() => ({ loads: { A: 1, B: 1 }, [PERSON.name]: 1 }), "may have only"],
      [() => ({ loads: { A: 1, B: 1 }, capacities: { A: 0, B: 0 } }), "at least one must be above 0"],
    ]) {
      read = bad;
      await eventually(async () => expect((await builtIn(verifier, "load:shop")).lastError).toContain(message));
      expect(logger.lines.at(-1)).toMatchObject({ level: "error", message: expect.stringContaining(message) });
      expect(await inForce(verifier)).toBe("A:30,B:70");
    }
    expect(inspect(logger.lines, { depth: null })).not.toContain(PERSON.name);
    read = () => ({ A: 1, B: 3 });
    await becomes(verifier, "A:75,B:25");
    await eventually(async () => expect((await builtIn(verifier, "load:shop")).lastError).toBeNull());
  });

  it("drops a reading made for weights that the operator has since changed", async () => {
    const { verifier } = await setUp("sqlite", { ...QUICK, source: MIRROR });
    verifier.balance.setLoad("shop", async ({ providers }) => {
      if (providers.length === 2) await verifier.sources.set("shop", { weights: "A:0,B:1" });
      return { A: 1, B: 9 };
    });
    await runsAgain(verifier, "load:shop");
    expect(await inForce(verifier)).toBe("A:0,B:1");
    expect(await balancings(verifier)).toEqual([]);
  });

  it("balances 10,000 sources", async () => {
    const { database, verifier } = await setUp("sqlite", { balanceEveryMs: 500 });
    await use(verifier, { A: { used: 700 }, B: { used: 300 } });
    await verifier.sources.setMany(
      Array.from({ length: 10_000 }, (_, index) => ({ name: `s${index}`, weights: "A:1,B:1", ...MIRROR })),
    );
    const balanced = "SELECT count(*) AS count FROM verimux_balance WHERE weights = 'A:30,B:70'";
    await eventually(async () => expect(await database.sql(balanced)).toMatchObject([{ count: 10_000 }]), 20_000);
    expect(await inForce(verifier, "s9999")).toBe("A:30,B:70");
  });

  it("refuses a load function that is wrong, or the second for a source", async () => {
    const { verifier } = await setUp("sqlite");
    const read = () => ({});
    verifier.balance.setLoad("shop", read);
    expect(() => verifier.balance.setLoad("shop", read)).toThrow("shop has a load function");
    expect(() => verifier.balance.setLoad("other", {})).toThrow("must be a function");
    expect(() => verifier.balance.setLoad("other", read, { timeout: 1 })).toThrow('"timeout"');
  });
});
