import { z } from "zod";
import { adminOptions } from "./options.js";
import { Database } from "./store/database.js";
import { migrateSchema, migrationScript, readSchema, type SchemaState } from "./store/migrate.js";
import { databaseUrl } from "./store/url.js";
import { parseConfig } from "./validate.js";

const location = adminOptions.pick({ database: true });
const sqlOptions = location.extend({ from: z.int().min(0).optional() });

async function using<T>(url: string | undefined, work: (database: Database) => Promise<T>): Promise<T> {
  const database = await Database.from(databaseUrl(url));
  return work(database).finally(() => database.close());
}

/** The version of the tables, and the one that this release needs. It changes nothing. */
export async function schemaState(options: { database?: string } = {}): Promise<SchemaState> {
  return using(parseConfig(location, options, "options").database, readSchema);
}

/** Creates or upgrades the tables. */
export async function migrate(options: { database?: string } = {}): Promise<SchemaState> {
  return using(parseConfig(location, options, "options").database, (database) => migrateSchema(database, "apply"));
}

/**
 * The SQL that `migrate` would run; empty if there is nothing to do. Given the version to start `from` (0 for an empty
 * database), it does not connect.
 */
export async function migrationSql(options: { database?: string; from?: number } = {}): Promise<string> {
  const { database: url, from } = parseConfig(sqlOptions, options, "options");
  return using(url, async (database) =>
    migrationScript(database.dialect, from ?? (await readSchema(database)).version),
  );
}
