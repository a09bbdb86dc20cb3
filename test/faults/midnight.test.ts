import { describe, expect, test } from "vitest";
import { DATABASES, freshDatabase } from "../support/databases.js";
import { arrange, sharedWorkers, times } from "../support/processes.js";
import { eventually } from "../support/verifier.js";

/** At this instant February begins on Kiritimati, and 31 January in Honolulu. */
const MIDNIGHT = Date.parse("2027-01-31T10:00:00Z");
const [MONTH_END, PLAIN] = ["Pacific/Kiritimati", "Pacific/Honolulu"];
const SOURCES = {
  daily: { timeZone: PLAIN, dailyLimit: 20 },
  monthly: { timeZone: MONTH_END, monthlyLimit: 20 },
  sameMonth: { timeZone: PLAIN, dailyLimit: 20, monthlyLimit: 30 },
  // Never full, so it has calls in flight as each host's day turns.
  busy: { timeZone: MONTH_END, dailyLimit: 100_000 },
};

const two = sharedWorkers(2);

describe.each(DATABASES)("midnight on %s", (kind) => {
  test("passes under load on two hosts whose clocks are 2 s apart, and no period overshoots", async () => {
    const database = await freshDatabase(kind);
    const names = Object.keys(SOURCES);
    const byName = (fields) => Object.fromEntries(names.map((name) => [name, fields(name)]));
    const { admin, vendors } = await arrange(database, {
      providers: byName((name) => ({ timeZone: SOURCES[name].timeZone })),
      sources: byName((name) => ({ weights: `${name}:1`, ...SOURCES[name] })),
    });
    const hits = () => byName((name) => vendors[name].hits);
    const hosts = await two.openAll(database.url, { vendors });
    const setClocks = (time) => {
      const offsetMs = time - Date.now();
      return times(2, (index) => hosts[index].ask("setClockOffset", offsetMs - 2000 * index));
    };

    await setClocks(MIDNIGHT - 60_000);
    const load = hosts.flatMap((host) => names.map((source) => host.call({ source, atOnce: 4, pauseMs: 25 })));
    await eventually(() => expect(hits()).toMatchObject({ daily: 20, monthly: 20, sameMonth: 20 }));
    await setClocks(MIDNIGHT - 200);
    const bothPastAt = Date.now() + 2400;
    await eventually(() => {
      expect(Date.now()).toBeGreaterThan(bothPastAt);
      expect(hits()).toMatchObject({ daily: 40, monthly: 40, sameMonth: 30 });
    });
    await times(2, (index) => hosts[index].ask("halt"));
    const ends = new Set((await Promise.all(load)).flatMap(({ ends }) => Object.keys(ends)));
    await times(2, (index) => hosts[index].close());

    expect(ends).toEqual(new Set(["match", "QUOTA_EXCEEDED"]));
    expect(hits()).toMatchObject({ daily: 40, monthly: 40, sameMonth: 30 });
    const days = async (source) => {
      const rows = await admin.usage.report({ from: "2027-01-29", to: "2027-02-02", by: ["day"], source });
      return Object.fromEntries(rows.map(({ day, counted }) => [day, counted]));
    };
    expect(await days("daily")).toEqual({ "2027-01-30": 20, "2027-01-31": 20 });
    expect(await days("monthly")).toEqual({ "2027-01-31": 20, "2027-02-01": 20 });
    expect(await days("sameMonth")).toEqual({ "2027-01-30": 20, "2027-01-31": 10 });
    const busy = await days("busy");
    expect(busy["2027-01-31"] + busy["2027-02-01"]).toBe(vendors.busy.hits);
    const report = await admin.usage.report({ from: "2027-01-29", to: "2027-02-02" });
    expect(report.map(({ unrecorded }) => unrecorded)).toEqual(Array(8).fill(0));
  });
});
