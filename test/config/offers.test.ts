import { describe, expect, it } from "vitest";
import { DATABASES } from "../support/databases.js";
import { eventually, failure, openVerifier, setUp, stub } from "../support/verifier.js";

describe.each(DATABASES)("offers on %s", (kind) => {
  it("are set, listed, removed and brought back whole", async () => {
    const provider = "供".repeat(64);
    const product = "p".repeat(32);
    const { verifier } = await setUp(kind, { providers: { A: stub(), a: stub(), [provider]: stub() } });
    const { offers } = verifier;
    const row = await offers.set("A", "mobile_3", { unitPrice: "0.90", totalLimit: 50_000 }, { by: "ops" });
    expect(row).toMatchObject({ provider: "A", product: "mobile_3", open: true, timeoutMs: null, warnThreshold: 80 });
    await offers.set("A", "sms", {});
    await offers.set("a", "sms", {});
    await offers.set(provider, product, { dailyLimit: 1 });
    expect(await offers.get("A", "mobile_3")).toEqual(row);
    expect(await offers.get("A", "id_2")).toBeNull();
    expect((await offers.list()).map(({ name }) => name)).toEqual([
      "A:mobile_3",
      "A:sms",
      "a:sms",
      `${provider}:${product}`,
    ]);
    expect((await offers.history("A")).map(({ product }) => product)).toEqual(["sms", "mobile_3"]);
    expect((await failure(offers.set("A", "mobile_3", {}, { ifVersion: null }))).code).toBe("CONFLICT");

    expect(await offers.remove("A", "mobile_3", { ifVersion: row.version })).toBe(true);
    expect(await offers.remove("A", "mobile_3")).toBe(false);
    expect(await offers.list()).toHaveLength(3);
    const [removal, creation] = await offers.history("A", "mobile_3");
    expect([removal.action, creation.by]).toEqual(["remove", "ops"]);
    expect(await offers.set("A", "mobile_3", removal.before)).toMatchObject(creation.after);
  });

  it("are set many at once, with every mistake named", async () => {
    const { offers } = (await setUp(kind)).verifier;
    const rows = [
      { provider: "A", product: "id_2", unitPrice: "0.20" },
      { provider: "B", product: "id_2" },
    ];
    const bad = [...rows, rows[0], { provider: "Z", product: "Card 3", timeZone: "UTC", dailyLimit: -1 }];
    expect((await failure(offers.setMany(bad))).issues.map(({ field, code }) => `${field} ${code}`)).toEqual([
      "2.product given_twice",
      "3.product not_product",
      "3.dailyLimit not_whole",
      "3 unknown_field",
      "3.provider unknown_provider",
    ]);
    expect(await offers.setMany(rows, { dryRun: true })).toMatchObject([
      { provider: "A", product: "id_2", action: "create", after: { unitPrice: "0.20" } },
      { provider: "B", action: "create" },
    ]);
    expect(await offers.list()).toEqual([]);
    await offers.setMany(rows);
    expect((await offers.setMany(rows)).map(({ action }) => action)).toEqual(["unchanged", "unchanged"]);
  });

  it("follow SQL, keeping their last good values", async () => {
    const { verifier, database, alerts } = await setUp(kind);
    const changes = [];
    verifier.on("config", (change) => changes.push(change));
    await database.sql("INSERT INTO verimux_offer (provider, product, unit_price) VALUES ('A', 'id_2', '0.30')");
    await eventually(() => expect(changes).toEqual([{ scope: "offer", name: "A:id_2", removed: false }]));
    await verifier.offers.history();
    await database.sql("UPDATE verimux_offer SET unit_price = 'free', daily_limit = 7");
    await eventually(() => expect(alerts).toMatchObject([{ type: "config_invalid", name: "A", product: "id_2" }]));
    await verifier.close();

    const { offers } = await openVerifier(database, { providers: {} });
    expect(await offers.list()).toMatchObject([{ unitPrice: "0.30", dailyLimit: 7, issues: [{ field: "unitPrice" }] }]);
    await database.sql("DELETE FROM verimux_offer");
    expect((await offers.history()).map(({ action, by }) => `${action} ${by}`)).toEqual([
      "remove sql",
      "invalid sql",
      "update sql",
      "create sql",
    ]);
  });
});
