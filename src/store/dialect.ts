import type { Sql, SqlDriverAdapterFactory } from "@prisma/client/runtime/client";
import type { PrismaClient } from "./generated/sqlite/client.js";

export type DatabaseKind = "sqlite" | "postgresql" | "mysql";

/** The three generated clients come from one model source, so one of them gives the types for all. */
export type Models = PrismaClient;
export type SqlDriverAdapter = Awaited<ReturnType<SqlDriverAdapterFactory["connect"]>>;
export type Value = string | number | boolean | null;
export type ColumnType = "text" | "integer" | "boolean";
export type Columns = Readonly<Record<string, ColumnType>>;

/** Adds `add` to a counter, provided that it then stands at `cap` or below. */
export interface Step {
  id: string;
  add: number;
  cap: number;
}

export interface Statement {
  sql: string;
  args: unknown[];
}

/** One physical connection, behind Prisma's driver adapter. It never reconnects, so a transaction cannot slip off it. */
export interface Link {
  readonly ready: Promise<SqlDriverAdapter>;
  /** Set once the other side has hung up. */
  readonly lost: boolean;
  /** Opens a transaction that the server gives up if this process goes silent for `idleMs`. */
  begin(idleMs: number): Promise<unknown> | undefined;
  end(how: "COMMIT" | "ROLLBACK"): Promise<unknown> | undefined;
  /** Runs several statements that take no parameters. */
  script(sql: string): Promise<unknown> | undefined;
  /** Stops waiting for a lock and rolls back, leaving the connection fit for use, where that can be done. */
  cancel?(): void;
  /** Says goodbye to the server. */
  close(): Promise<unknown> | undefined;
  /** Drops the connection at once, which rolls back an open transaction. */
  destroy(): void;
}

/** Everything that differs between the databases. */
export interface Dialect {
  readonly kind: DatabaseKind;
  /** Connections to use. With more than one, counting gets its own. */
  readonly poolSize: number;
  /** From the URL, if it gave one. */
  readonly connectTimeoutMs: number | undefined;
  /** Whether a commit can succeed while its reply is lost. */
  readonly remote: boolean;
  connect(): Link;
  models(adapter: SqlDriverAdapterFactory): Models;
  /** Whether the server surely undid the work, and it may simply be run again. */
  isTransient(code: string | undefined): boolean;
  statement(sql: Sql): Statement;

  /** `verimux_<name>`, qualified if need be. */
  table(name: string): Sql;
  /** The database's clock, in epoch milliseconds. */
  readonly now: Sql;
  /** The database's clock, as a value for `updated_at`. */
  readonly timestamp: string;
  /** Ends a SELECT that locks its rows. */
  readonly forUpdate: Sql;
  /** Follows a table's name, to make the server find and lock rows through the primary key. */
  readonly byPrimaryKey: Sql;
  /** Follows a column: it is one of these values, however many. */
  oneOf(values: readonly string[]): Sql;
  /** Follows `INSERT INTO table (columns)`: these rows, in this order. */
  rows(types: readonly ColumnType[], rows: readonly (readonly Value[])[]): Sql;
  /** Ends an INSERT: a row that exists keeps its values, but for the columns in `update`. */
  onConflict(key: readonly string[], update: readonly string[]): string;
  /** An aggregate that joins a text column's values with spaces. */
  joinText(column: string): string;
  /** A row as one JSON array of texts, so that a value of the wrong type cannot fail the query. */
  rowText(columns: readonly string[], times: readonly string[]): string;
  /** One row that changes whenever any of these tables does, however it was edited. */
  fingerprint(tables: readonly string[]): Sql;
  /** One request that takes all the steps or none, and reports as many changed rows. */
  takeSteps(steps: readonly Step[]): Statement;

  /** Gives a row if `verimux_<name>` exists. */
  tableExists(name: string): Sql;
  /** Statements that keep other migrators out, and let them in again. */
  readonly migrationLock: { take: string; release?: string };
  /** Statements that must precede the migrations. */
  readonly migrationPreamble: string;
}

/** Runs a statement that has no parameters. */
export const plain = (sql: string) => ({ sql, args: [], argTypes: [] });

/** The upsert clause that SQLite and PostgreSQL share. */
export function standardOnConflict(key: readonly string[], update: readonly string[]): string {
  const changes = update.map((column) => `${column} = excluded.${column}`).join(", ");
  return `ON CONFLICT (${key.join(", ")}) DO ${changes ? `UPDATE SET ${changes}` : "NOTHING"}`;
}
