import { createAdmin, migrate, migrationSql, schemaState } from "verimux";
import { describe, expect, test } from "vitest";
import { migrations } from "../../src/store/generated/migrations.js";
import { webhookServer } from "../support/channel-servers.js";
import { DATABASES, freshDatabase, runSql } from "../support/databases.js";
import { sharedWorkers, spawnWorker, times } from "../support/processes.js";
import { eventually, failure, inbox, openVerifier, PERSON, stub } from "../support/verifier.js";
import { differences, liveTables, modelTables } from "./columns.js";
import { changed, plainAccount } from "./support.js";

const versions = async ({ sql }) =>
  (await sql("SELECT version FROM verimux_migration ORDER BY version")).map(({ version }) => version);

const eight = sharedWorkers(8);

describe.each(DATABASES)("migrations on %s", (kind) => {
  const latest = migrations[kind].length;
  const all = migrations[kind].map((_, index) => index + 1);

  test("are applied once when 8 processes start together on an empty database", async () => {
    const database = await freshDatabase(kind);
    const hook = await webhookServer();
    const workers = await eight.openAll(database.url, { stubs: ["A", "B"], hook });
    expect(await versions(database)).toEqual(all);
    expect(await database.sql("SELECT name FROM verimux_provider")).toHaveLength(2);
    expect((await times(8, (index) => workers[index].ask("logged"))).flat()).toEqual([]);
  });

  test("are finished by the next process after a kill half way", async () => {
    const database = await freshDatabase(kind);
    const worker = await spawnWorker();
    await expect(worker.ask("dieInMigration", database.url)).rejects.toThrow("ended with null");
    // Only MySQL keeps the tables of a transaction that never committed.
    expect(Object.keys(await liveTables(database)).length > 0).toBe(kind === "mysql");
    expect(await schemaState({ database: database.url })).toMatchObject({ version: 0 });
    await migrate({ database: database.url });
    expect(await versions(database)).toEqual(all);
    expect(differences(kind, modelTables(), await liveTables(database))).toEqual([]);
  });

  test("leave the host's own tables alone, and give the tables of the model", async () => {
    const database = await freshDatabase(kind);
    const hosts = ["_prisma_migrations", "source"];
    for (const table of hosts)
      await database.sql(`CREATE TABLE ${table} (id INTEGER); INSERT INTO ${table} VALUES (7)`);
    const before = await liveTables(database);
    await migrate({ database: database.url });
    const { _prisma_migrations, source, ...own } = await liveTables(database);
    expect({ _prisma_migrations, source }).toEqual(before);
    for (const table of hosts) expect(await database.sql(`SELECT id FROM ${table}`)).toMatchObject([{ id: 7 }]);
    expect(differences(kind, modelTables(), own)).toEqual([]);

    // The comparison notices each kind of drift.
    const drifted = modelTables((text) =>
      text
        .replace("@default(80)", "@default(90)")
        .replace(/backup +String\?/, "backup String")
        .replace(/timeoutMs +Int/, "timeoutMs BigInt")
        .replace('"unit_price"', '"price"')
        .replace(/subject +String +@unique/, "subject String")
        .replace("@@id([scope, name])", "@@id([name, scope])")
        .replace("@@index([recordedAt])", ""),
    );
    expect(differences(kind, drifted, own).map((line) => line.split(":")[0])).toEqual(
      [
        ...["verimux_alert keys", "verimux_alert indexes", "verimux_provider.price", "verimux_provider.timeout_ms"],
        ...["verimux_provider.unit_price", "verimux_snapshot keys", "verimux_source.backup"],
        "verimux_source.warn_threshold",
      ].sort(),
    );
  });

  test("can be printed and applied by hand, for an account that may not run DDL", async () => {
    const database = await freshDatabase(kind);
    const refusal = await failure(createAdmin({ database: database.url, migrate: "check" }));
    expect(refusal).toMatchObject({ code: "INVALID_CONFIG", message: expect.stringContaining("verimux migrate") });
    const script = await migrationSql({ database: database.url });
    expect(await liveTables(database)).toEqual({});

    await database.sql(script);
    expect(await migrationSql({ database: database.url })).toBe("");
    expect(await schemaState({ database: database.url })).toEqual({ database: kind, version: latest, latest });
    const url = kind === "sqlite" ? database.url : await plainAccount(database);
    if (kind !== "sqlite") await expect(runSql(url, "CREATE TABLE t (id INTEGER)")).rejects.toThrow(/denied/);
    const ops = inbox();
    const verifier = await openVerifier({ url }, { migrate: "check", providers: { A: stub() }, channels: { ops } });
    await verifier.sources.set("shop", { weights: "A:1", dailyLimit: 2 });
    for (const _ of [1, 2]) await verifier.verify({ source: "shop", ...PERSON });
    expect(await verifier.usage.report({ by: [] })).toMatchObject([{ calls: 2, counted: 2 }]);
    await eventually(() => expect(ops.alerts.map(({ type }) => type)).toContain("exhausted"));
  });

  test("refuse a database from a newer release", async () => {
    const database = await freshDatabase(kind);
    await migrate({ database: database.url });
    await database.sql(`INSERT INTO verimux_migration (version) VALUES (${latest + 1})`);
    for (const mode of ["apply", "check"]) {
      expect(await failure(createAdmin({ database: database.url, migrate: mode }))).toMatchObject({
        code: "INVALID_CONFIG",
        message: expect.stringContaining(`newer verimux: its schema is version ${latest + 1}`),
      });
    }
  });

  if (kind !== "postgresql") return;
  test("create a schema that is missing, whatever its case", async () => {
    const database = await freshDatabase(kind);
    const schema = `${new URL(database.url).searchParams.get("schema")}-Own`;
    await migrate({ database: changed(database.url, { parameters: { schema } }) });
    const rows = await database.sql(`SELECT version FROM "${schema}".verimux_migration`);
    await database.sql(`DROP SCHEMA "${schema}" CASCADE`);
    expect(rows).toHaveLength(latest);
    expect(await liveTables(database)).toEqual({});
  });
});
