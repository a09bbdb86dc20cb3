import { raw, sqltag as sql } from "@prisma/client/runtime/client";
import { VerimuxError } from "../errors.js";
import type { Database } from "./database.js";
import type { DatabaseKind, Dialect } from "./dialect.js";
import { migrations } from "./generated/migrations.js";
import type { Session } from "./session.js";

/** The tables are up to date when `version` is at least `latest`. It is higher after a newer release's migration. */
export interface SchemaState {
  database: DatabaseKind;
  /** The last migration applied; 0 for an empty database. */
  version: number;
  /** The version that this release needs. */
  latest: number;
  /** Something in the URL that works today and may not tomorrow, and what to do about it. */
  warning?: string;
}

/** Another process may hold the lock for as long as its migration takes. */
const MIGRATING = { timeoutMs: 600_000, transactionIdleMs: 60_000 };

async function stateOf(session: Session): Promise<SchemaState> {
  const { dialect } = session;
  const exists = (await session.query(dialect.tableExists("migration"))).length > 0;
  // SQL, since version 1 has no second column.
  const rows = exists ? await session.query(sql`SELECT * FROM ${dialect.table("migration")}`) : [];
  const version = Math.max(0, ...rows.map(([applied]) => Number(applied)));
  const oldestCompatible = Math.max(0, ...rows.map(([applied, oldest]) => Number(oldest ?? applied)));
  const latest = migrations[dialect.kind].length;
  const { kind, warning } = dialect;
  if (oldestCompatible <= latest) return { database: kind, version, latest, ...(warning && { warning }) };
  throw new VerimuxError(
    "INVALID_CONFIG",
    `The database was migrated by a newer verimux: its schema is version ${version}, which needs code for version ` +
      `${oldestCompatible} or later, and this release knows up to ${latest}. Upgrade verimux.`,
  );
}

/** The statements that bring a database from version `from` to the latest. */
function pendingSql(dialect: Dialect, from: number): string {
  const steps = migrations[dialect.kind].slice(from);
  return steps.length === 0 ? "" : [dialect.migrationPreamble, ...steps].join("\n\n").trim();
}

/** The same as a script for the database's own client. */
export function migrationScript(dialect: Dialect, from: number): string {
  const text = pendingSql(dialect, from);
  return text && `BEGIN;\n\n${text}\n\nCOMMIT;\n`;
}

export const readSchema = (database: Database) => database.read(stateOf);

/** Brings the tables up to date, however many processes try at once. With `"check"` it runs no DDL. */
export async function migrateSchema(database: Database, mode: "apply" | "check"): Promise<SchemaState> {
  const found = await readSchema(database);
  if (found.version >= found.latest) return found;
  if (mode === "check") {
    throw new VerimuxError(
      "INVALID_CONFIG",
      `The database's schema is version ${found.version}, and this release needs ${found.latest}. ` +
        'Run "verimux migrate", or apply the SQL from "verimux migrate --sql".',
    );
  }
  return database.write(async (session) => {
    const { take, release } = session.dialect.migrationLock;
    await session.query(raw(take));
    const { version } = await stateOf(session);
    const text = pendingSql(session.dialect, version);
    // Where the lock outlives the transaction, the version must be committed before the next migrator reads it.
    const script = release ? `${text}\nCOMMIT;\n${release};` : text;
    if (script) await session.control((connection) => connection.script(script));
    return { ...found, version: Math.max(version, found.latest) };
  }, MIGRATING);
}
