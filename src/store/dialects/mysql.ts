import { raw, Sql, sqltag as sql } from "@prisma/client/runtime/client";
import type { Dialect, Models } from "../dialect.js";
import type { FailureReason } from "../failure.js";
import { PrismaClient } from "../generated/mysql/client.js";
import { mysqlServer } from "./mysql-connection.js";

const REASONS: Record<string, FailureReason> = {
  1213: "conflict",
  1205: "lock_timeout",
  // The account, the server or the session may not write.
  1142: "read_only",
  1290: "read_only",
  1792: "read_only",
  1836: "read_only",
};

/** `pieces[0] ? pieces[1] ? ...` for any number of values; the driver writes them into the text, escaped. */
const placeholders = (text: string, values: readonly unknown[]) => new Sql(text.split("?"), values);
const questionMarks = (count: number) => "?, ".repeat(count).slice(0, -2);

export function createDialect(url: string): Dialect {
  const lockName = "concat('verimux/', left(sha2(database(), 256), 32))";
  return {
    kind: "mysql",
    ...mysqlServer(url),
    remote: true,
    models: (adapter) => new PrismaClient({ adapter }) as unknown as Models,
    reasonFor: (code) => REASONS[code],
    runningStatement: (id) => sql`SELECT 1 FROM information_schema.processlist WHERE id = ${id} AND command = 'Query'`,
    statement: (query) => ({ sql: query.sql, args: query.values }),

    table: (name) => raw(`verimux_${name}`),
    now: raw("(timestampdiff(MICROSECOND, '1970-01-01', utc_timestamp(3)) DIV 1000)"),
    timestamp: "utc_timestamp(3)",
    forUpdate: raw("FOR UPDATE"),
    // Left to itself the server scans a small table, locks rows that it was not asked for, and deadlocks.
    byPrimaryKey: raw("FORCE INDEX (PRIMARY)"),
    oneOf: (values) => placeholders(`IN (${questionMarks(values.length) || "NULL"})`, values),
    rows: (types, rows) =>
      placeholders(`VALUES ${Array(rows.length).fill(`(${questionMarks(types.length)})`)}`, rows.flat()),
    onConflict: (key, update) =>
      `ON DUPLICATE KEY UPDATE ${(update.length ? update : key).map((column) => `${column} = ${update.length ? `VALUES(${column})` : column}`).join(", ")}`,
    joinText: (column) => `CAST(group_concat(${column} SEPARATOR ' ') AS CHAR)`,
    rowText: (columns, times) =>
      `CAST(json_array(${[
        ...columns.map((column) => `CAST(${column} AS CHAR)`),
        ...times.map((column) => `timestampdiff(MICROSECOND, '1970-01-01', ${column}) DIV 1000`),
      ].join(", ")}) AS CHAR)`,
    fingerprint: (tables) => raw(`CHECKSUM TABLE ${tables.map((name) => `verimux_${name}`).join(", ")}`),

    tableExists: (name) =>
      sql`SELECT 1 FROM information_schema.tables WHERE table_schema = database() AND table_name = ${`verimux_${name}`}`,
    migrationLock: { take: `SELECT get_lock(${lockName}, 600)`, release: `DO release_lock(${lockName})` },
    migrationPreamble: "",
  };
}
