import type { Sql, SqlDriverAdapterFactory } from "@prisma/client/runtime/client";
import type { FailureReason } from "./failure.js";
import type { PrismaClient } from "./generated/sqlite/client.js";

export type DatabaseKind = "sqlite" | "postgresql" | "mysql";

/** The three generated clients come from one model source, so one of them gives the types for all. */
export type Models = PrismaClient;
export type SqlDriverAdapter = Awaited<ReturnType<SqlDriverAdapterFactory["connect"]>>;
export type Value = string | number | boolean | null;
export type ColumnType = "text" | "integer" | "boolean";
export type Columns = Readonly<Record<string, ColumnType>>;

export interface Statement {
  sql: string;
  args: unknown[];
  /** For a hot statement whose text never changes: PostgreSQL then keeps its plan. */
  prepare?: boolean;
}

/** One physical connection, behind Prisma's driver adapter. It never reconnects, so a transaction cannot slip off it. */
export interface DatabaseConnection {
  readonly ready: Promise<SqlDriverAdapter>;
  /** To a server. It is `lost` once the other side has hung up. */
  readonly socket?: { readonly lost: boolean; readonly bytesRead: number };
  /** The server's id for it, once it is ready. */
  readonly id?: number | undefined;
  /** Opens a transaction that the server gives up if this process goes silent for `idleMs`. */
  begin(idleMs: number): Promise<unknown> | undefined;
  end(how: "COMMIT" | "ROLLBACK"): Promise<unknown> | undefined;
  /** Runs several statements that take no parameters. */
  script(sql: string): Promise<unknown> | undefined;
  /** Stops waiting for a lock and rolls back, leaving the connection fit for use, where that can be done. */
  reset?(): void;
  /** Says goodbye to the server. */
  close(): Promise<unknown>;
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
  /** Something in the URL that works today and may not tomorrow. */
  readonly warning?: string | undefined;
  connect(): DatabaseConnection;
  models(adapter: SqlDriverAdapterFactory): Models;
  /** What a driver's error code means, if it is one that is handled in a way of its own. */
  reasonFor(code: string): FailureReason | undefined;
  /** Gives a row while the server is working on a statement from the connection with this id. */
  runningStatement?(id: number): Sql;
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

  /** Gives a row if `verimux_<name>` exists. */
  tableExists(name: string): Sql;
  /** Statements that keep other migrators out, and let them in again. */
  readonly migrationLock: { take: string; release?: string };
  /** Statements that must precede the migrations. */
  readonly migrationPreamble: string;
}

/** The upsert clause that SQLite and PostgreSQL share. */
export function standardOnConflict(key: readonly string[], update: readonly string[]): string {
  const changes = update.map((column) => `${column} = excluded.${column}`).join(", ");
  return `ON CONFLICT (${key.join(", ")}) DO ${changes ? `UPDATE SET ${changes}` : "NOTHING"}`;
}
