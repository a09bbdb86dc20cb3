import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import pg from "pg";
import { migrate } from "verimux";
import { expect, onTestFinished, test, vi } from "vitest";
import { DATABASES, freshDatabase, SERVERS, temporaryFolder } from "../support/databases.js";
import { openVerifier, outcomes, PERSON, stub } from "../support/verifier.js";
import { changed, openStore } from "./support.js";

const ROOT = join(import.meta.dirname, "../..");

/** Sets what applications are known to set, and worse, until the test ends. */
function setHostGlobals() {
  const parsers = Object.values(pg.types.builtins).map((type) => [type, pg.types.getTypeParser(type)]);
  const defaults = { ...pg.defaults };
  for (const [type] of parsers) pg.types.setTypeParser(type, (text) => ({ host: text }));
  Object.assign(pg.defaults, { binary: true, query_timeout: 1, statement_timeout: 1, replication: "database" });
  vi.stubEnv("PGOPTIONS", "-c default_transaction_read_only=on");
  BigInt.prototype.toJSON = () => "host";
  onTestFinished(() => {
    for (const [type, parser] of parsers) pg.types.setTypeParser(type, parser);
    Object.assign(pg.defaults, { ...defaults, replication: undefined });
    vi.unstubAllEnvs();
    delete BigInt.prototype.toJSON;
  });
}

test.each(DATABASES)("the host's global settings for its drivers change nothing on %s", async (kind) => {
  const database = await freshDatabase(kind);
  setHostGlobals();
  const verifier = await openVerifier(database, { providers: { A: stub() } });
  await verifier.sources.set("shop", { weights: "A:1", dailyLimit: 2 });
  expect(await outcomes(3, () => verifier.verify({ source: "shop", ...PERSON }))).toEqual({
    match: 2,
    QUOTA_EXCEEDED: 1,
  });
  expect(await verifier.usage.report({ by: [] })).toMatchObject([{ counted: 2 }]);
  expect(await verifier.sources.history("shop")).toMatchObject([{ after: { dailyLimit: 2 } }]);
  const store = await openStore(database.url);
  expect(await store.read(({ models }) => models.source.findMany({ where: { dailyLimit: 2n } }))).toMatchObject([
    { name: "shop", open: true, dailyLimit: 2n, warnThreshold: 80 },
  ]);
});

test.runIf(SERVERS.includes("postgresql"))("times are right on a PostgreSQL in another time zone", async () => {
  const { url, sql } = await freshDatabase("postgresql");
  await migrate({ database: url });
  await sql("INSERT INTO verimux_source (name, weights, created_at) VALUES ('shop', 'A:1', '2027-01-02T03:04:05Z')");
  const store = await openStore(
    changed(url, { parameters: { options: "-c TimeZone=Asia/Shanghai -c DateStyle=German" } }),
  );
  const { createdAt } = await store.read(({ models }) => models.source.findFirst());
  expect(createdAt).toEqual(new Date("2027-01-02T03:04:05Z"));
});

test("the store runs from a CommonJS bundle, and sets no global", async () => {
  const urls = await Promise.all(DATABASES.map(async (kind) => (await freshDatabase(kind)).url));
  const folder = temporaryFolder();
  const outfile = join(folder, "bundle.cjs");
  const contents = `
    import { Database } from "./build/store/database.js";
    import { migrateSchema } from "./build/store/migrate.js";
    const before = new Set(Object.getOwnPropertyNames(globalThis));
    Promise.all(process.argv.slice(2).map(async (url) => {
      const database = await Database.from(url);
      await migrateSchema(database, "apply");
      return database.read(({ models }) => models.source.count());
    })).then((counts) => {
      const added = Object.getOwnPropertyNames(globalThis).filter((key) => !before.has(key));
      console.log(JSON.stringify({ counts, added }));
    });`;
  const options = { bundle: true, platform: "node", format: "cjs", external: ["libsql"], logLevel: "error" };
  buildSync({ ...options, stdin: { contents, resolveDir: ROOT }, outfile });
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"), "junction");
  expect(JSON.parse(execFileSync(process.execPath, [outfile, ...urls]))).toEqual({
    counts: urls.map(() => 0),
    added: [],
  });
});
