import { execFileSync, spawnSync } from "node:child_process";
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

const CLIENTS = { sqlite: "sqlite3", postgresql: "psql", mysql: "mysql" };

function clientArguments({ kind, url }) {
  if (kind === "sqlite") return ["-bail", url.slice("file:".length)];
  if (kind === "postgresql") return ["-v", "ON_ERROR_STOP=1", url.split("?")[0]];
  const { hostname, port, username, password, pathname } = new URL(url);
  return [`-h${hostname}`, `-P${port || 3306}`, `-u${username}`, `--password=${password}`, pathname.slice(1)];
}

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
    const drifted = modelTables();
    const { verimux_source: sources, verimux_provider: provider, verimux_alert: alert } = drifted;
    sources.columns.warn_threshold.fallback = "90";
    sources.columns.backup.nullable = false;
    provider.columns.timeout_ms.type = "BigInt";
    provider.columns.price = provider.columns.unit_price;
    delete provider.columns.unit_price;
    alert.keys.pop();
    alert.indexes.pop();
    drifted.verimux_snapshot.keys = ["id(name,scope)"];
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
    const ops = inbox();
    const verifier = await openVerifier({ url }, { migrate: "check", providers: { A: stub() }, channels: { ops } });
    if (kind !== "sqlite") await expect(runSql(url, "CREATE TABLE t (id INTEGER)")).rejects.toThrow(/denied/);
    await verifier.sources.set("shop", { weights: "A:1", dailyLimit: 2 });
    for (const _ of [1, 2]) await verifier.verify({ source: "shop", ...PERSON });
    expect(await verifier.usage.report({ by: [] })).toMatchObject([{ calls: 2, counted: 2 }]);
    await eventually(() => expect(ops.alerts.map(({ type }) => type)).toContain("exhausted"));
  });

  test.each([
    ["states no compatible version", `(${latest + 1}, NULL)`],
    ["needs newer code", `(${latest + 1}, ${latest + 1})`],
    ["hides behind a compatible one", `(${latest + 1}, ${latest + 1}), (${latest + 2}, 1)`],
  ])("refuse a database whose newer migration %s", async (_, rows) => {
    const database = await freshDatabase(kind);
    await migrate({ database: database.url });
    await database.sql(`INSERT INTO verimux_migration VALUES ${rows}`);
    for (const mode of ["apply", "check"]) {
      expect(await failure(createAdmin({ database: database.url, migrate: mode }))).toMatchObject({
        code: "INVALID_CONFIG",
        message: expect.stringContaining(`newer verimux: its schema is version ${(await versions(database)).at(-1)}`),
      });
    }
  });

  test("let this release run on a newer database that is compatible with it", async () => {
    const database = await freshDatabase(kind);
    await migrate({ database: database.url });
    expect(await database.sql("SELECT oldest_compatible FROM verimux_migration WHERE version = 2")).toMatchObject([
      { oldest_compatible: 1 },
    ]);
    await database.sql(`ALTER TABLE verimux_source ADD COLUMN later INTEGER;
      INSERT INTO verimux_migration VALUES (${latest + 1}, ${latest})`);
    for (const mode of ["apply", "check"]) {
      const verifier = await openVerifier(database, { migrate: mode, providers: { A: stub() } });
      await verifier.sources.set("shop", { weights: "A:1", dailyLimit: 5 });
      expect(await verifier.verify({ source: "shop", ...PERSON })).toMatchObject({ outcome: "match" });
    }
    expect(await migrate({ database: database.url })).toMatchObject({ version: latest + 1, latest });
    expect(await migrationSql({ database: database.url })).toBe("");
  });

  test.skipIf(spawnSync(CLIENTS[kind], ["--version"]).error)("run in the database's own client", async () => {
    const database = await freshDatabase(kind);
    const input = await migrationSql({ database: database.url });
    execFileSync(CLIENTS[kind], clientArguments(database), { input, stdio: "pipe" });
    expect(await versions(database)).toEqual(all);
    expect(differences(kind, modelTables(), await liveTables(database))).toEqual([]);
  });

  test.runIf(kind === "mysql")("can be run again over their own work, which MySQL does not roll back", async () => {
    const database = await freshDatabase(kind);
    await migrate({ database: database.url });
    for (const version of all.toReversed()) {
      await database.sql(`DELETE FROM verimux_migration WHERE version >= ${version}`);
      await migrate({ database: database.url });
      expect(await versions(database)).toEqual(all);
      expect(differences(kind, modelTables(), await liveTables(database))).toEqual([]);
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
