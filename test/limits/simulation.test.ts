// VERIMUX_SEED=7 replays one seed, and VERIMUX_STEPS=1000000 goes on for that many steps.
import { afterEach, expect, test, vi } from "vitest";
import { Account } from "../../src/limits/account.js";
import { Batch } from "../../src/limits/batch.js";
import { Fleet, simulate } from "./simulation/fleet.js";

const { VERIMUX_SEED, VERIMUX_STEPS = 150_000 } = process.env;
const LONG = { timeout: 3_600_000 };

/** Every fourth run has no faults, and every fifth lasts until allowances are void. */
const run = (seed) => simulate(seed, { faults: seed % 4 !== 0, seconds: seed % 5 === 3 ? 700 : 60 });

afterEach(() => vi.restoreAllMocks());

test("passes no limit, loses no unit and raises each alert once, under every fault", LONG, async () => {
  let steps = 0;
  for (let seed = Number(VERIMUX_SEED ?? 1); steps < Number(VERIMUX_STEPS); seed++) {
    const { fleet, problems } = await run(seed);
    expect(problems).toEqual([]);
    steps += VERIMUX_SEED ? Number.POSITIVE_INFINITY : fleet.world.steps;
  }
});

test("replays a seed exactly", async () => {
  const trace = async () => {
    const { world, database, ends } = (await simulate(2, { seconds: 20 })).fleet;
    return [world.steps, database.counters, ends];
  };
  expect(await trace()).toEqual(await trace());
});

test.each([
  [4, 1000, 50],
  [40, 3000, 5],
  [200, 3000, 1],
])("%i processes on a 10 ms commit send exactly a limit of %i", LONG, async (count, limit, rate) => {
  const rows = [
    ["source", "shop", { weights: "A:1", dailyLimit: limit }],
    ["provider", "A", {}],
  ];
  const fleet = new Fleet(count, rows);
  fleet.database.commitMs = 10;
  for (let index = 0; index < count; index++) fleet.start(rate);
  // One goes quiet with units in hand, which the others must ask back.
  fleet.world.after((500 * limit) / (count * rate), () => Object.assign(fleet.processes[0], { perSecond: 0 }));
  await fleet.world.run((1000 * limit) / ((count - 1) * rate) + 8000);
  expect(await fleet.finish()).toEqual([]);
  expect([...fleet.ends.keys()]).toEqual(["ok", "QUOTA_EXCEEDED"]);
  expect(fleet.ends.get("ok")).toBe(limit);
  // With 200, units that are handed back queue on the row for longer than a call waits for them.
  if (count < 200) expect(fleet.lastGrantedCallAt).toBeLessThan(fleet.firstRefusalAt);
});

test("serves every call through an outage of a minute that spans midnight, and hands back when traffic ends", async () => {
  const rows = [
    ["source", "shop", { weights: "A:1", dailyLimit: 1e6, monthlyBudget: "100000" }],
    ["provider", "A", { totalLimit: 1e6, unitPrice: "0.07" }],
  ];
  const fleet = new Fleet(1, rows, 45_000);
  for (let index = 0; index < 4; index++) fleet.start(20);
  await fleet.world.run(15_000);
  fleet.database.downUntil = fleet.world.time + 60_000;
  await fleet.world.run(65_000);
  expect([...fleet.ends.keys()]).toEqual(["ok"]);
  fleet.calling = false;
  await fleet.world.run(125_000);
  expect([...fleet.database.allowances.values()].flatMap((held) => [...held.keys()])).toEqual([]);
  expect(await fleet.finish()).toEqual([]);
});

test("lets a bug in the store surface as itself, not as an outage", async () => {
  const fleet = new Fleet(1, [["source", "shop", { weights: "A:1", dailyLimit: 10 }]]);
  const { quota, config } = fleet.start(1);
  fleet.calling = false;
  const bug = new TypeError("ours");
  vi.spyOn(Batch.prototype, "keys").mockImplementationOnce(() => {
    throw bug;
  });
  const charges = quota.callCharges({ source: config.rows.source.get("shop") }, fleet.epoch);
  const rejected = expect(quota.reserve(charges, 10_000)).rejects.toBe(bug);
  await fleet.world.run(1000);
  await rejected;
  expect(quota.away).toBe(false);
});

const { undo } = Batch.prototype;
const PLANTED = {
  "a refund is given twice": () =>
    vi.spyOn(Account.prototype, "putBack").mockImplementation(function (units) {
      this.owed -= 2 * units;
    }),
  "units that are handed back stay spendable": () =>
    vi.spyOn(Account.prototype, "keepAtMost").mockImplementation(function (units) {
      this.owed -= Math.max(0, this.available - units);
    }),
  "a failed write forgets its refunds": () =>
    vi.spyOn(Batch.prototype, "undo").mockImplementation(function () {
      undo.call(this, false);
    }),
  "calls in flight count towards alerts": () => vi.spyOn(Batch.prototype, "inFlightAtMost").mockReturnValue([]),
};

test.each(Object.keys(PLANTED))("catches a planted bug: %s", LONG, async (name) => {
  PLANTED[name]();
  const problemsOf = async (seed) => (await simulate(seed, { faults: !name.includes("alerts"), seconds: 30 })).problems;
  let seed = 1;
  while ((await problemsOf(seed)).length === 0) expect(++seed).toBeLessThan(60);
  vi.restoreAllMocks();
  expect(await problemsOf(seed)).toEqual([]);
});
