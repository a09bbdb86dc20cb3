import { setTimeout as sleep } from "node:timers/promises";
import { ProviderError } from "verimux";
import { describe, expect, it } from "vitest";
import { DATABASES } from "../support/databases.js";
import { eventually, failure, outcomes, PERSON, setUp, stub } from "../support/verifier.js";

const NOON = Date.parse("2027-01-15T04:00:00Z");
const secret = "a secret of thirty-two characters";
const unbilled = () => Promise.reject(new ProviderError("unsupported"));
const kindsOf = (alerts) => alerts.map(({ type, threshold }) => (type === "threshold" ? threshold : type));

describe.each(DATABASES)("charges on %s", (kind) => {
  it("raise alerts from settled use, at every threshold", async () => {
    const { verifier, verify, A } = await setUp(kind, { providers: { A: stub() } });
    await verifier.providers.set("A", { dailyLimit: 20, extraThresholds: "50,95" });
    A.answer = () => new Promise((resolve) => setTimeout(resolve, 50)).then(unbilled);
    await outcomes(30, () => verify());
    await verifier.usage.all();
    expect(await verifier.alerts.list()).toEqual([]);
    A.answer = () => ({ outcome: "match" });
    for (let call = 0; call < 20; call++) await verify();
    await eventually(async () =>
      expect(kindsOf(await verifier.alerts.list()).sort()).toEqual([50, 80, 95, "exhausted"]),
    );
  });

  it("have an idle process raise the alert that another died owing", async () => {
    const { database, alerts } = await setUp(kind, { source: { dailyLimit: 100 }, now: () => NOON });
    // Past the look that every process takes as it starts.
    await sleep(2500);
    const id = "2027-01-15/source/shop";
    await database.sql(`INSERT INTO verimux_counter (id, used) VALUES ('${id}', 85)`);
    await database.sql(
      `INSERT INTO verimux_counter_notice (id, row_key, at, amount) VALUES ('${id}', 'source/shop', ${NOON}, 1)`,
    );
    await eventually(() => expect(alerts).toMatchObject([{ type: "threshold", used: 85 }]), 5000);
  });

  it("show the month's cost under budgets that many sources got in mid-month", async () => {
    const { verifier } = await setUp(kind, { providers: { A: stub() }, now: () => NOON });
    const names = Array.from({ length: 1100 }, (_, index) => `s${String(index).padStart(4, "0")}`);
    await verifier.providers.set("A", { unitPrice: "0.07" });
    await verifier.sources.setMany(names.map((name) => ({ name, weights: "A:1" })));
    await Promise.all([...names, "s1099"].map((source) => verifier.verify({ source, ...PERSON })));
    await verifier.sources.setMany(names.map((name) => ({ name, monthlyBudget: "10" })));
    const { sources } = await verifier.usage.all();
    expect(sources.map(({ budget }) => budget?.used)).toEqual([...Array(1099).fill("0.07"), "0.14", undefined]);
  });

  it("count the same in a report of whole months as in one of their days", async () => {
    let now = NOON - 20 * 86_400_000;
    const { verifier, verify } = await setUp(kind, { providers: { A: stub() }, now: () => now });
    for (const days of [0, 3, 16, 1]) {
      now += days * 86_400_000;
      for (let call = 0; call < 30; call++) await verify();
    }
    await verifier.usage.adjust("source", "shop", { delta: 5, day: "2026-12-29" });
    await eventually(async () => expect((await verifier.usage.source("shop")).day.held).toBeGreaterThan(0));
    const counted = async (options) => (await verifier.usage.report({ by: ["source"], ...options }))[0].counted;
    expect(await counted({ from: "2026-12-01" })).toBe(125);
    expect(await counted({ from: "2026-12-27" })).toBe(95);
    expect(await counted({ from: "2026-12-01", to: "2027-01-14" })).toBe(95);
    expect(await verifier.usage.report({ from: "2026-12-01", by: [] })).toMatchObject([
      { counted: 120, unrecorded: 0 },
    ]);
  });

  it("take a clock with fractions of a millisecond", async () => {
    const { verify } = await setUp(kind, { secret, source: { subjectLimit: "2/day" }, now: () => NOON + 0.25 });
    const first = await verify({ subject: "u", idempotencyKey: "k" });
    expect(await verify({ subject: "u", idempotencyKey: "k" })).toEqual({ ...first, replayed: true });
    expect(await outcomes(2, () => verify({ subject: "u" }))).toEqual({ match: 1, RATE_LIMITED: 1 });
  });

  it("count an offer apart, from before it was made, and inside its provider's limit", async () => {
    const { verifier, verify } = await setUp(kind, { providers: { A: stub() } });
    const mobile = () => verifier.verify({ source: "shop", ...PERSON, mobile: "13800138000" });
    await mobile();
    await verifier.providers.set("A", { dailyLimit: 5, warnThreshold: null });
    await verifier.offers.set("A", "mobile_3", { totalLimit: 3, warnThreshold: null });
    expect(await outcomes(4, mobile)).toEqual({ match: 2, NO_PROVIDER: 2 });
    await eventually(async () =>
      expect(await verifier.alerts.list()).toMatchObject([{ type: "exhausted", name: "A", product: "mobile_3" }]),
    );
    expect(await outcomes(4, () => verify())).toEqual({ match: 2, NO_PROVIDER: 2 });
    await verifier.usage.adjust("offer", "A:mobile_3", { delta: -1 });
    expect((await verifier.usage.all()).offers).toMatchObject([
      { provider: "A", product: "mobile_3", total: { used: 2 } },
    ]);
    expect((await failure(verifier.usage.offer("B", "id_2"))).code).toBe("INVALID_CONFIG");
    expect((await failure(verifier.usage.release("offer", "A"))).code).toBe("INVALID_CONFIG");
  });

  it("start a budget from what the month has cost, and then fail over to a provider that it can pay", async () => {
    const { verifier, verify, A, B } = await setUp(kind, { source: { strategy: "ordered" }, now: () => NOON });
    await verifier.providers.setMany([
      { name: "A", unitPrice: "0.3" },
      { name: "B", unitPrice: "0.05" },
    ]);
    await outcomes(2, () => verify());
    await verifier.sources.set("shop", { monthlyBudget: "1" });
    expect((await verifier.usage.source("shop")).budget.used).toBe("0.6");
    for (let call = 0; call < 3; call++) await verify();
    expect([A.hits, B.hits]).toEqual([3, 2]);
    expect(await failure(verify())).toMatchObject({
      code: "QUOTA_EXCEEDED",
      message: expect.stringMatching(/budget of 1,/),
    });
    expect((await verifier.explain("shop")).refusal).toBe("QUOTA_EXCEEDED");
  });

  it("refuse a call whose budget is spent at once, though its provider is at a cap", async () => {
    const { verifier, verify } = await setUp(kind, { providers: { A: stub() }, source: { monthlyBudget: "0.5" } });
    await verifier.providers.set("A", { unitPrice: "0.3", maxPerSecond: 1 });
    await verify();
    expect((await failure(verify({ deadlineMs: 700 }))).code).toBe("QUOTA_EXCEEDED");
  });

  it("show in status() as the reason why a healthy provider takes no calls", async () => {
    const { verifier, verify } = await setUp(kind, {
      providers: { A: stub(), B: stub(), C: stub(), D: stub(), E: stub() },
      source: { strategy: "ordered" },
    });
    await verifier.providers.setMany([
      { name: "A", totalLimit: 1 },
      { name: "B", unitPrice: "0.3", monthlyBudget: "0.5" },
      { name: "D", open: false },
      { name: "E", dailyLimit: 2 },
    ]);
    await verifier.offers.set("C", "id_2", { dailyLimit: 1 });
    for (let call = 0; call < 4; call++) await verify();
    const { state, providers } = await verifier.status();
    const reasons = providers.filter(({ product }) => product === "id_2").map(({ reason }) => reason);
    expect([state, reasons]).toEqual(["ok", ["full", "full", "full", "closed", null]]);
  });

  it.each([secret, undefined])(
    "cap a subject in each window, but not for unpaid failures (secret: %s)",
    async (given) => {
      let now = NOON;
      const field = given ? "subjectLimit" : "personLimit";
      const source = { [field]: "2/10m,3/day" };
      const { verify, A } = await setUp(kind, {
        providers: { A: stub(unbilled) },
        source,
        secret: given,
        now: () => now,
      });
      const call = () => verify(given && { subject: "user-42" });
      for (let failed = 0; failed < 3; failed++) expect((await failure(call())).code).toBe("ALL_FAILED");
      A.answer = () => ({ outcome: "match" });
      expect(await outcomes(4, call)).toEqual({ match: 2, RATE_LIMITED: 2 });
      expect((await failure(call())).resetsAt).toEqual(new Date(NOON + 600_000));
      now += 600_000;
      expect(await outcomes(2, call)).toEqual({ match: 1, RATE_LIMITED: 1 });
      expect((await failure(call())).resetsAt).toEqual(new Date(NOON + 86_400_000));
      now += 86_400_000;
      expect(await outcomes(1, call)).toEqual({ match: 1 });
    },
  );
});
