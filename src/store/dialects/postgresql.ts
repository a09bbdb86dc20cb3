import { createHash } from "node:crypto";
import { PrismaPg } from "@prisma/adapter-pg";
import { empty, raw, sqltag as sql } from "@prisma/client/runtime/client";
import { z } from "zod";
import { type Dialect, type Link, type Models, plain, standardOnConflict } from "../dialect.js";
import { PrismaClient } from "../generated/postgresql/client.js";
import { parseParameters, parseServerUrl, poolOf, poolParameters } from "../url.js";
import { LinkSocket } from "./socket.js";

const DRIVER_PARAMETERS = [
  ...["host", "port", "user", "password", "options", "application_name"],
  ...["sslcert", "sslkey", "sslrootcert", "sslnegotiation", "uselibpqcompat"],
];

const parameters = z.strictObject({
  ...Object.fromEntries(DRIVER_PARAMETERS.map((name) => [name, z.string().optional()])),
  ...poolParameters,
  schema: z
    .string()
    .regex(/^[\p{L}\d_-]{1,63}$/u, "may hold letters, digits, _ and -")
    .default("public"),
  pgbouncer: z.stringbool().default(false),
  ssl: z.stringbool().optional(),
  sslmode: z.enum(["disable", "prefer", "require", "verify-ca", "verify-full"]).optional(),
  channel_binding: z.enum(["disable", "prefer", "require"]).default("disable"),
});

const TYPES = { text: "text", integer: "bigint", boolean: "boolean" };
const ROLLED_BACK = new Set(["40001", "40P01"]);
/** What a transaction pooler answers when it does not keep named statements. */
const NAMES_REFUSED = new Set(["26000", "42P05"]);
/**
 * Without this, a statement that we gave up on keeps its connection for as long as it waits for a lock, and retries
 * use up the server's connections. Servers before 14, and those on Windows, lack the setting.
 */
const WATCH_CLIENT = `DO $$ BEGIN
  SET client_connection_check_interval = 1000;
EXCEPTION WHEN OTHERS THEN END $$`;

export function createDialect(text: string): Dialect {
  const url = parseServerUrl(text);
  const given = parseParameters(parameters, Object.fromEntries(url.searchParams));
  // The driver crashes on ssl=false, and unless told otherwise gives each sslmode a meaning of its own.
  if (given.ssl !== undefined) url.searchParams.set("ssl", given.ssl ? "1" : "0");
  url.searchParams.set("uselibpqcompat", url.searchParams.get("uselibpqcompat") ?? "true");
  const config = {
    connectionString: url.href,
    enableChannelBinding: given.channel_binding !== "disable",
    max: 1,
    idleTimeoutMillis: 0,
    // Under TLS the driver holds a socket of its own, around ours.
    allowExitOnIdle: true,
  };
  const table = (name: string) => `"${given.schema}".verimux_${name}`;

  // With no join in it, the server keeps one plan for this statement. Planning took as long as running it.
  const takeSteps = `
    UPDATE ${table("counter")} SET used = greatest(0, used + ($2::bigint[])[array_position($1::text[], id)])
    WHERE id = ANY ($1) AND cardinality($1) = (SELECT count(*) FROM (
      SELECT 1 FROM ${table("counter")} WHERE id = ANY ($1) AND used <= ($3::bigint[])[array_position($1, id)]
      ORDER BY id FOR UPDATE) locked)`;
  // Only this statement is named, since it is the one that runs for every batch of calls.
  let stepsName = given.pgbouncer
    ? undefined
    : `verimux_${createHash("sha256").update(takeSteps).digest("hex").slice(0, 16)}`;

  function connect(): Link {
    const socket = new LinkSocket();
    const factory = new PrismaPg(
      { ...config, stream: () => socket.claim() },
      { schema: given.schema, statementNameGenerator: (query) => (query.sql === takeSteps && stepsName) || "" },
    );
    const ready = factory.connect().then(async (adapter) => {
      await adapter.executeRaw(plain(WATCH_CLIENT));
      return adapter;
    });
    const script = async (statements: string) => (await ready).executeRaw(plain(statements));
    return {
      ready,
      get lost() {
        return socket.lost;
      },
      begin: (idleMs) =>
        script(`BEGIN ISOLATION LEVEL READ COMMITTED;
          SET LOCAL idle_in_transaction_session_timeout = ${idleMs}; SET LOCAL lock_timeout = ${2 * idleMs}`),
      end: script,
      script,
      close: async () => (await ready).dispose(),
      destroy: () => socket.destroy(),
    };
  }

  return {
    kind: "postgresql",
    ...poolOf(given),
    remote: true,
    connect,
    models: (adapter) => new PrismaClient({ adapter }) as unknown as Models,
    isTransient(code = "") {
      if (NAMES_REFUSED.has(code)) stepsName = undefined;
      return NAMES_REFUSED.has(code) || ROLLED_BACK.has(code);
    },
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
    takeSteps: (steps) => ({
      sql: takeSteps,
      args: [steps.map(({ id }) => id), steps.map(({ add }) => add), steps.map(({ add, cap }) => cap - add)],
    }),

    tableExists: (name) =>
      sql`SELECT 1 FROM pg_tables WHERE schemaname = ${given.schema} AND tablename = ${`verimux_${name}`}`,
    migrationLock: { take: `SELECT 1 FROM pg_advisory_xact_lock(hashtext('verimux/${given.schema}'))` },
    // CREATE SCHEMA IF NOT EXISTS would ask for a privilege even when the schema is there.
    migrationPreamble: `DO $$ BEGIN
  IF to_regnamespace('"${given.schema}"') IS NULL THEN CREATE SCHEMA "${given.schema}"; END IF;
END $$;
SET LOCAL search_path = "${given.schema}";`,
  };
}
