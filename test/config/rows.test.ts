import { createAdmin } from "verimux";
import { describe, expect, it, onTestFinished } from "vitest";
import { DATABASES } from "../support/databases.js";
import { eventually, failure, openVerifier, PERSON, setUp, stub } from "../support/verifier.js";

describe.each(DATABASES)("configuration rows on %s", (kind) => {
  it("creates a row with defaults, and changes only the given fields", async () => {
    const { verifier } = await setUp(kind);
    await verifier.sources.set("结算 🛒", { weights: "A：30，B：90", dailyLimit: 1e12, contactName: "王𠮷 O'Neil\\?" });
    const row = await verifier.sources.set("结算 🛒", { open: false, dailyLimit: undefined });
    expect(row).toMatchObject({
      name: "结算 🛒",
      open: false,
      weights: "A：30，B：90",
      dailyLimit: 1e12,
      monthlyLimit: null,
      warnThreshold: 80,
      contactName: "王𠮷 O'Neil\\?",
      timeZone: "Asia/Shanghai",
      strategy: "random",
      issues: [],
    });
    expect(Math.abs(row.createdAt - Date.now())).toBeLessThan(60_000);
    expect(Math.abs(row.updatedAt - Date.now())).toBeLessThan(60_000);
    expect(await verifier.sources.get("结算 🛒")).toEqual(row);
    expect((await verifier.sources.list()).map(({ name }) => name)).toEqual(["shop", "结算 🛒"]);
    expect(await verifier.providers.set("A", { unitPrice: "0.10" })).toMatchObject({
      unitPrice: "0.10",
      timeoutMs: 3000,
    });
  });

  it("tells names apart by case, accent and trailing space", async () => {
    const { verifier } = await setUp(kind);
    for (const name of ["Shop", "shöp"]) await verifier.sources.set(name, { weights: "A:1", dailyLimit: 1 });
    await verifier.verify({ source: "Shop", ...PERSON });
    expect((await verifier.usage.all()).sources.map(({ name, day }) => [name, day.used])).toEqual([
      ["Shop", 1],
      ["shop", 0],
      ["shöp", 0],
    ]);
    expect(await verifier.sources.get("shop ")).toBeNull();
    expect(await verifier.sources.remove("shop ")).toBe(false);
    expect(await verifier.sources.history("shop ")).toEqual([]);
    expect(await verifier.sources.get("shop")).not.toBeNull();
  });

  it("refuses bad fields by name, and stores nothing", async () => {
    const { verifier } = await setUp(kind);
    const cases = [
      ["sources", "shop", { weights: "A:30,A:60" }, /weights: .*"A/],
      ["sources", "shop", { weights: "" }, /weights: empty/],
      ["sources", "shop", { weights: "A:1,Z:1" }, /weights: no provider is named "Z"/],
      ["sources", "shop", { backup: "Z:1" }, /backup: no provider is named "Z"/],
      ["sources", "shop", { dailyLimit: -1 }, /dailyLimit: must be a whole number/],
      ["sources", "shop", { warnThreshold: 0.8 }, /warnThreshold: must be a whole number from 1 to 100/],
      ["sources", "shop", { timeZone: "Asia/Beijing" }, /timeZone: must be an IANA/],
      ["sources", "shop", { dailylimit: 5 }, /dailylimit/],
      ["sources", "shop", { contactName: "a\u0000b" }, /contactName: holds a control character/],
      ["sources", "shop", { cacheSeconds: 60 }, /cacheSeconds: needs the secret/],
      ["sources", "new", { dailyLimit: 5 }, /weights: is required/],
      ["sources", " new", { weights: "A:1" }, /name: cannot start or end with a space/],
      ["sources", "n".repeat(65), { weights: "A:1" }, /name: /],
      ["providers", "A", { unitPrice: 0.1 }, /unitPrice: must be a decimal string/],
      ["providers", "A,B", {}, /name: a name cannot hold ","/],
    ];
    const before = [await verifier.sources.list(), await verifier.providers.list()];
    for (const [table, name, fields, message] of cases) {
      const error = await failure(verifier[table].set(name, fields));
      expect(error).toMatchObject({ code: "INVALID_CONFIG", message: expect.stringMatching(message) });
    }
    expect([await verifier.sources.list(), await verifier.providers.list()]).toEqual(before);
  });

  it("keeps who changed what and when, SQL included", async () => {
    const { verifier, database } = await setUp(kind, { now: () => 1_800_000_000_000 });
    await verifier.sources.set("shop", { dailyLimit: 5 }, { by: "王工" });
    await verifier.sources.set("shop", { dailyLimit: 5 }, { by: "nobody" });
    await database.sql("UPDATE verimux_source SET daily_limit = 7");
    expect(await verifier.sources.remove("shop", { by: "ops" })).toBe(true);
    const history = await verifier.sources.history("shop");
    expect(history).toMatchObject([
      { action: "remove", by: "ops", before: { dailyLimit: 7 }, after: null },
      { action: "update", by: "sql", before: { dailyLimit: 5 }, after: { dailyLimit: 7 } },
      {
        action: "update",
        by: "王工",
        before: { dailyLimit: null },
        after: { dailyLimit: 5 },
        at: new Date(1_800_000_000_000),
      },
      { action: "create", before: null, after: { weights: "A:1,B:1" } },
    ]);
    expect(await verifier.sources.history("shop", { limit: 1, beforeId: history[1].id })).toEqual([history[2]]);
    expect((await failure(verifier.verify({ source: "shop", ...PERSON }))).code).toBe("UNKNOWN_SOURCE");
  });

  it("lets one of two racing edits win, and notices SQL that left updated_at alone", async () => {
    const { verifier, database } = await setUp(kind);
    const other = await openVerifier(database, { providers: {} });
    const { version } = await other.sources.get("shop");
    const edit = (side, dailyLimit) =>
      side.sources.set("shop", { dailyLimit }, { ifVersion: version }).catch(({ code }) => code);
    const ends = await Promise.all([edit(verifier, 1), edit(other, 2)]);
    expect(ends.filter((end) => end === "CONFLICT")).toHaveLength(1);

    const read = await verifier.sources.get("shop");
    await database.sql("UPDATE verimux_source SET contact_name = 'x'");
    for (const refused of [
      () => verifier.sources.set("shop", { open: false }, { ifVersion: read.version }),
      () => verifier.sources.remove("shop", { ifVersion: read.version }),
      () => verifier.sources.set("shop", { open: false }, { ifVersion: null }),
    ]) {
      expect((await failure(refused())).code).toBe("CONFLICT");
    }
    expect(await verifier.sources.get("shop")).toMatchObject({ open: true, contactName: "x" });
  });

  it("sets many rows all or nothing, with a dry run", async () => {
    const { verifier } = await setUp(kind);
    const rows = [
      { name: "shop", dailyLimit: 9 },
      { name: "new", weights: "B:1" },
    ];
    const bad = await failure(verifier.sources.setMany([...rows, { name: "bad", weights: "Z:1" }]));
    expect(bad.issues).toEqual([
      { field: "2.weights", message: 'no provider is named "Z"', code: "unknown_provider", values: { names: '"Z"' } },
    ]);
    expect((await failure(verifier.sources.setMany([...rows, rows[0]]))).issues[0].field).toBe("2.name");
    const plan = await verifier.sources.setMany(rows, { dryRun: true });
    expect(plan.map(({ action }) => action)).toEqual(["update", "create"]);
    expect(await verifier.sources.list()).toMatchObject([{ name: "shop", dailyLimit: null }]);
    expect(await verifier.sources.setMany(rows)).toEqual(plan);
    const stored = await verifier.sources.list();
    expect((await verifier.sources.setMany(rows)).map(({ action }) => action)).toEqual(["unchanged", "unchanged"]);
    expect(await verifier.sources.list()).toEqual(stored);
  });

  it("serves a source inserted with only a name and weights", async () => {
    const { verifier, database } = await setUp(kind);
    const changes = [];
    verifier.on("config", (change) => changes.push(change));
    await database.sql("INSERT INTO verimux_source (name, weights) VALUES ('plain', 'B:1')");
    await eventually(async () => expect((await verifier.verify({ source: "plain", ...PERSON })).provider).toBe("B"));
    expect(changes).toContainEqual({ scope: "source", name: "plain", removed: false });
  });

  it.each(["A30,B90", "A:0,b:90"])(
    "keeps the last good weights when SQL writes %s, also after a restart",
    async (weights) => {
      const { verifier, verify, database, alerts } = await setUp(kind);
      await verifier.sources.set("other", { weights: "A:1" });
      await database.sql("UPDATE verimux_source SET weights = 'B:1' WHERE name = 'shop'");
      await verifier.sources.history();
      await database.sql(`UPDATE verimux_source SET weights = '${weights}' WHERE name = 'shop'`);
      await eventually(() =>
        expect(alerts).toMatchObject([
          { type: "config_invalid", name: "shop", reason: expect.stringContaining("weights") },
        ]),
      );
      expect((await verify()).provider).toBe("B");
      expect((await verifier.verify({ source: "other", ...PERSON })).provider).toBe("A");
      await verifier.close();

      const again = await openVerifier(database, { providers: { A: stub(), B: stub() } });
      const call = () => again.verify({ source: "shop", ...PERSON });
      expect((await call()).provider).toBe("B");
      expect(await again.sources.get("shop")).toMatchObject({ weights: "B:1", issues: [{ field: "weights" }] });
      expect(await again.alerts.list()).toHaveLength(1);
      await database.sql("UPDATE verimux_source SET daily_limit = 1 WHERE name = 'shop'");
      await eventually(async () => expect((await failure(call())).code).toBe("QUOTA_EXCEEDED"));
      await database.sql("UPDATE verimux_source SET open = false WHERE name = 'shop'");
      await eventually(async () => expect((await failure(call())).code).toBe("SOURCE_CLOSED"));
      expect((await again.sources.set("shop", { weights: "B:1" })).issues).toEqual([]);
    },
  );

  it("alerts once while a row stays broken, and again when it is broken anew", async () => {
    const { verifier, database } = await setUp(kind);
    const alertsAfter = async (side, change) => {
      await database.sql(`UPDATE verimux_source SET ${change}`);
      await side.sources.list();
      return (await side.alerts.list()).length;
    };
    const counts = [];
    for (const change of ["weights = 'A30'", "daily_limit = 5", "weights = 'A:1'", "weights = 'A30'"]) {
      counts.push(await alertsAfter(verifier, change));
    }
    expect(counts).toEqual([1, 1, 1, 2]);
    await verifier.close();
    await database.sql("UPDATE verimux_source SET weights = 'A:1'");
    expect(await alertsAfter(await openVerifier(database, { providers: {} }), "weights = 'A30'")).toBe(3);
  });

  it("keeps a limit that SQL has made nonsense, and closes a row that was never good", async () => {
    const { verifier, database } = await setUp(kind, { source: { dailyLimit: 3 } });
    await database.sql(
      `UPDATE verimux_source SET daily_limit = ${kind === "sqlite" ? "'1,000'" : -1}, time_zone = 'Mars'`,
    );
    await database.sql("INSERT INTO verimux_source (name, weights, daily_limit) VALUES ('new', 'A:1', -5)");
    expect(await verifier.sources.list()).toMatchObject([
      { name: "new", open: false },
      {
        name: "shop",
        open: true,
        dailyLimit: 3,
        timeZone: "Asia/Shanghai",
        issues: [{ field: "dailyLimit" }, { field: "timeZone" }],
      },
    ]);
    const error = await failure(verifier.verify({ source: "new", ...PERSON }));
    expect(error).toMatchObject({ code: "SOURCE_CLOSED", message: expect.stringContaining("dailyLimit") });
    expect(await verifier.sources.set("new", { dailyLimit: 5, open: false })).toMatchObject({
      open: false,
      issues: [],
    });
  });

  it("counts a vanished provider row as closed, also after a restart", async () => {
    const { verifier, database } = await setUp(kind, { source: { weights: "A:1" } });
    expect((await failure(verifier.providers.remove("A"))).message).toMatch(/still named by the source "shop"/);
    expect(await verifier.providers.remove("B")).toBe(true);
    await verifier.close();
    await database.sql("DELETE FROM verimux_provider");
    const again = await openVerifier(database, { providers: { A: stub(), B: stub(), C: stub() } });
    expect((await again.providers.list()).map(({ name }) => name)).toEqual(["C"]);
    expect((await failure(again.verify({ source: "shop", ...PERSON }))).reasons).toEqual({ A: "closed" });
    expect((await again.providers.history("A"))[0]).toMatchObject({ action: "remove", by: "sql" });
    await again.providers.set("A", {});
    expect((await again.verify({ source: "shop", ...PERSON })).provider).toBe("A");
  });

  it("skips and reports a provider that only a newer deploy has", async () => {
    const { verifier, verify, database, logger } = await setUp(kind);
    const admin = await createAdmin({ database: database.url });
    onTestFinished(() => admin.close());
    await admin.providers.set("C", {});
    await verifier.sources.set("shop", { weights: "C:1000,A:1" });
    for (let call = 0; call < 5; call++) expect((await verify()).provider).toBe("A");
    expect(logger.lines.filter(({ fields }) => fields.provider === "C")).toHaveLength(1);
    expect((await verifier.explain("shop")).providers[0]).toMatchObject({ provider: "C", reason: "no_adapter" });
    expect((await admin.explain("shop")).providers[0]).toMatchObject({ provider: "C", reason: null });
  });
});
