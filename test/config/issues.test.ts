import { createAdmin } from "verimux";
import { describe, expect, it, onTestFinished } from "vitest";
import { DATABASES } from "../support/databases.js";
import { eventually, failure, openVerifier, setUp } from "../support/verifier.js";

const codes = ({ issues }) => issues.map(({ field, code }) => `${field} ${code}`);

it("names all of a row's mistakes at once", async () => {
  const { sources, providers } = (await setUp("sqlite")).verifier;
  const fields = { backup: "Y:1", shadow: "Z:5", dailyLimit: "many", personLimit: "5", cacheSeconds: 9, colour: 1 };
  expect(codes(await failure(sources.set(" new", fields)))).toEqual([
    "name outer_space",
    "dailyLimit not_whole",
    "personLimit not_rate",
    " unknown_field",
    "weights required",
    "backup unknown_provider",
    "shadow unknown_provider",
    "cacheSeconds needs_secret",
  ]);
  await sources.set("shop", { weights: "A:1", shadow: "B:5" });
  expect(codes(await failure(providers.remove("B")))).toEqual(["B still_named"]);
});

it("alerts about a provider that has no price under a budget, until it has one", async () => {
  const { verifier, alerts } = await setUp("sqlite", { source: { weights: "A:1" } });
  const { sources, providers, offers } = verifier;
  const issues = async () => (await providers.list()).map(codes);
  expect(await sources.set("shop", { monthlyBudget: "¥1,000" })).toMatchObject({ monthlyBudget: "1000", issues: [] });
  expect(await issues()).toEqual([["unitPrice no_price"], []]);
  expect(codes(await providers.set("B", { monthlyBudget: "50" }))).toEqual(["unitPrice no_price"]);
  await eventually(() =>
    expect(alerts.map(({ type, name }) => `${type} ${name}`).sort()).toEqual(["config_invalid A", "config_invalid B"]),
  );
  await providers.set("A", { unitPrice: "0.10" });
  await offers.set("B", "id_2", { unitPrice: "0.20" });
  expect(await issues()).toEqual([[], []]);
  await offers.set("B", "mobile_3", {});
  expect(await providers.get("B")).toMatchObject({ open: true, issues: [{ code: "no_price" }] });
});

it("alerts about a guard only where calls are made with no secret", async () => {
  const { verifier, database, alerts } = await setUp("sqlite", { source: { subjectLimit: "每天5次" } });
  await eventually(() =>
    expect(alerts).toMatchObject([{ type: "config_invalid", reason: expect.stringMatching(/subjectLimit.*secret/) }]),
  );
  expect(await verifier.sources.get("shop")).toMatchObject({ open: true, issues: [{ code: "no_secret" }] });
  const admin = await createAdmin({ database: database.url });
  onTestFinished(() => admin.close());
  for (const other of [admin, await openVerifier(database, { providers: {}, secret: "a secret" })]) {
    expect(await other.sources.list()).toMatchObject([{ subjectLimit: "每天5次", issues: [] }]);
  }
});

describe.each(DATABASES)("rows that SQL makes invalid on %s", (kind) => {
  it("keep their guard and budget, and get one history entry from all processes", async () => {
    const source = { personLimit: "5/day", monthlyBudget: "100" };
    const { verifier, database } = await setUp(kind, { source, secret: "a secret" });
    await database.sql("UPDATE verimux_source SET person_limit = 'five', monthly_budget = 'lots'");
    await verifier.sources.history();
    const other = await openVerifier(database, { providers: {}, secret: "a secret" });
    expect(await other.sources.get("shop")).toMatchObject({ ...source, open: true });
    expect(await other.sources.history("shop")).toMatchObject([
      {
        action: "invalid",
        by: "sql",
        before: source,
        after: { personLimit: "five", monthlyBudget: "lots" },
        issues: [{ code: "not_decimal" }, { code: "not_rate" }],
      },
      { action: "create" },
    ]);
  });

  it("are closed if their guard or budget was never good", async () => {
    const { verifier, database } = await setUp(kind);
    for (const column of ["monthly_budget", "person_limit", "subject_limit"]) {
      await database.sql(`INSERT INTO verimux_source (name, weights, ${column}) VALUES ('${column}', 'A:1', '?')`);
    }
    const closed = (await verifier.sources.list()).filter(({ open }) => !open);
    expect(closed.map(codes)).toEqual([
      ["monthlyBudget not_decimal"],
      ["personLimit not_rate"],
      ["subjectLimit not_rate"],
    ]);
    expect(await verifier.sources.history("person_limit")).toMatchObject([{ action: "invalid" }]);
  });
});
