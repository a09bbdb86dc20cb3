import { empty, raw, sqltag as sql } from "@prisma/client/runtime/client";
import { type Dialect, type Models, standardOnConflict } from "../dialect.js";
import type { FailureReason } from "../failure.js";
import { PrismaClient } from "../generated/postgresql/client.js";
import { postgresqlServer } from "./postgresql-connection.js";

const TYPES = { text: "text", integer: "bigint", boolean: "boolean" };
const REASONS: Record<string, FailureReason> = {
  "40001": "conflict",
  "40P01": "conflict",
  "55P03": "lock_timeout",
  // The server or the account may not write.
  "25006": "read_only",
  "42501": "read_only",
};
/** What a transaction pooler answers when it does not keep named statements. */
const NAMES_REFUSED = new Set(["26000", "42P05"]);

export function createDialect(url: string): Dialect {
  const { schema, stopNaming, ...server } = postgresqlServer(url);
  const table = (name: string) => `"${schema}".verimux_${name}`;

  return {
    kind: "postgresql",
    ...server,
    remote: true,
    models: (adapter) => new PrismaClient({ adapter }) as unknown as Models,
    reasonFor(code) {
      if (!NAMES_REFUSED.has(code)) return REASONS[code];
      stopNaming();
      return "conflict";
    },
    runningStatement: (id) => sql`
      SELECT 1 FROM pg_stat_activity WHERE pid = ${id} AND state = 'active' AND wait_event_type IS DISTINCT FROM 'Client'`,
    statement: (query) => ({ sql: query.text, args: query.values }),

    table: (name) => raw(table(name)),
    now: raw("(extract(epoch FROM clock_timestamp()) * 1000)::bigint"),
    timestamp: "clock_timestamp()",
    forUpdate: raw("FOR UPDATE"),
    byPrimaryKey: empty,
    oneOf: (values) => sql`= ANY (${values}::text[])`,
    rows: (types, rows) =>
      sql`SELECT ${raw(types.map((type, i) => `(r ->> ${i})::${TYPES[type]}`).join(", "))}
        FROM jsonb_array_elements(${JSON.stringify(rows)}::jsonb) r`,
    onConflict: standardOnConflict,
    joinText: (column) => `string_agg(${column}, ' ')`,
    rowText: (columns, times) =>
      `json_build_array(${[
        ...columns.map((column) => `${column}::text`),
        ...times.map((column) => `round(extract(epoch FROM ${column}) * 1000)`),
      ].join(", ")})::text`,
    // Every new version of a row has the id of the transaction that wrote it.
    fingerprint: (tables) =>
      raw(
        `SELECT ${tables
          .map((name) => `(SELECT count(*) || '/' || coalesce(sum(hashtext(xmin::text)), 0) FROM ${table(name)})`)
          .join(", ")}`,
      ),

    tableExists: (name) =>
      sql`SELECT 1 FROM pg_tables WHERE schemaname = ${schema} AND tablename = ${`verimux_${name}`}`,
    migrationLock: { take: `SELECT 1 FROM pg_advisory_xact_lock(hashtext('verimux/${schema}'))` },
    // CREATE SCHEMA IF NOT EXISTS would ask for a privilege even when the schema is there.
    migrationPreamble: `DO $$ BEGIN
  IF to_regnamespace('"${schema}"') IS NULL THEN CREATE SCHEMA "${schema}"; END IF;
END $$;
SET LOCAL search_path = "${schema}";`,
  };
}
