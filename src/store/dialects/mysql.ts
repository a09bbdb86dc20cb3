import { readFileSync } from "node:fs";
import { isIP } from "node:net";
import { PrismaMariaDb } from "@prisma/adapter-mariadb";
import { raw, Sql, sqltag as sql } from "@prisma/client/runtime/client";
import {
  type ConnectionConfig,
  createConnection,
  type Pool,
  type QueryOptions,
  type SqlError,
  type UpsertResult,
} from "mariadb";
import { z } from "zod";
import type { Dialect, Link, Models } from "../dialect.js";
import { PrismaClient } from "../generated/mysql/client.js";
import { badUrl, parseParameters, parseServerUrl, poolOf, poolParameters } from "../url.js";
import { LinkSocket } from "./socket.js";

/** Other tools' names for the same parameters. */
const ALIASES = new Map([
  ["connectionLimit", "connection_limit"],
  ["socketPath", "socket"],
  ["sslmode", "ssl-mode"],
  ["sslMode", "ssl-mode"],
  ["sslcert", "ssl-ca"],
]);

const parameters = z.strictObject({
  ...poolParameters,
  socket: z.string().optional(),
  charset: z.literal("utf8mb4").optional(),
  allowPublicKeyRetrieval: z.stringbool().optional(),
  ssl: z.stringbool().optional(),
  sslaccept: z.enum(["strict", "accept_invalid_certs"]).optional(),
  "ssl-mode": z
    .string()
    .toUpperCase()
    .pipe(z.enum(["DISABLED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY"]))
    .optional(),
  "ssl-ca": z.string().optional(),
  "ssl-cert": z.string().optional(),
  "ssl-key": z.string().optional(),
});

function tlsOf(given: z.infer<typeof parameters>, host: string) {
  const mode = given["ssl-mode"];
  if (mode && given.ssl === (mode === "DISABLED")) throw badUrl("ssl and ssl-mode contradict each other");
  const wanted = given.ssl ?? (mode ?? given.sslaccept ?? given["ssl-ca"] ?? given["ssl-cert"]) !== undefined;
  if (!wanted || mode === "DISABLED") return undefined;
  const read = (name: "ssl-ca" | "ssl-cert" | "ssl-key") => {
    try {
      return given[name] && readFileSync(given[name]);
    } catch {
      throw badUrl(`the file named by ${name} cannot be read`);
    }
  };
  return {
    host,
    servername: isIP(host) ? undefined : host,
    ca: read("ssl-ca"),
    cert: read("ssl-cert"),
    key: read("ssl-key"),
    // As in MySQL's own client, REQUIRED encrypts without checking the certificate unless a CA is given.
    rejectUnauthorized: given.sslaccept !== "accept_invalid_certs" && (mode !== "REQUIRED" || !!given["ssl-ca"]),
    ...(mode === "VERIFY_CA" && { checkServerIdentity: () => undefined }),
  };
}

/** The last setting is for MariaDB alone, which otherwise reads each row of a report twice. */
const SESSION = `SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED;
  SET autocommit = 1, innodb_lock_wait_timeout = 3, net_read_timeout = 3, group_concat_max_len = 1073741824,
    sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'
    /*M! , max_length_for_sort_data = 32768 */`;
const DEADLOCK = "1213";
/** The table, column or index exists already, or has been dropped already. */
const ALREADY_DONE = new Set([1050, 1060, 1061, 1091]);

/** `pieces[0] ? pieces[1] ? ...` for any number of values; the driver writes them into the text, escaped. */
const placeholders = (text: string, values: readonly unknown[]) => new Sql(text.split("?"), values);
const marks = (count: number) => "?, ".repeat(count).slice(0, -2);

/** A statement ends with the semicolon that ends a line. */
const statementsOf = (script: string) =>
  script
    .replace(/^\s*--.*$/gm, "")
    .split(/;\s*$/m)
    .filter((statement) => statement.trim());

/** Several statements give a list of results, which unlike a list of rows has no `meta`. Their changed rows are summed. */
function asOneResult(result: UpsertResult | UpsertResult[]): object {
  if (!Array.isArray(result) || "meta" in result) return result;
  return { affectedRows: result.reduce((sum, { affectedRows }) => sum + affectedRows, 0) };
}

export function createDialect(text: string): Dialect {
  const url = parseServerUrl(text);
  const named = [...url.searchParams].map(([name, value]) => [ALIASES.get(name) ?? name, value]);
  const given = parseParameters(parameters, Object.fromEntries(named));
  const database = decodeURIComponent(url.pathname.slice(1));
  if (!database) throw badUrl("names no database");
  const host = url.hostname.replace(/^\[|\]$/g, "") || "localhost";
  const address = given.socket ? { path: given.socket } : { host, port: Number(url.port || 3306) };
  const config: ConnectionConfig = {
    host,
    database,
    user: decodeURIComponent(url.username),
    password: decodeURIComponent(url.password),
    ssl: tlsOf(given, host),
    allowPublicKeyRetrieval: given.allowPublicKeyRetrieval,
    connectTimeout: 0,
    multipleStatements: true,
  };

  function connect(): Link {
    const socket = new LinkSocket();
    const connection = createConnection({ ...config, stream: () => socket.claim().connect(address) }).then((opened) =>
      opened.on("error", () => socket.destroy()),
    );
    const script = async (statements: string) => (await connection).query(statements);
    const open = async () => {
      await script(SESSION);
      const opened = await connection;
      // The adapter takes anything with these methods for a pool, and runs plain statements straight on it.
      const single = {
        getConnection: () => connection,
        query: (request: QueryOptions, values: unknown[]) => opened.query(request, values).then(asOneResult),
      };
      return new PrismaMariaDb(single as unknown as Pool, { database, useTextProtocol: true }).connect();
    };
    return {
      ready: open(),
      get lost() {
        return socket.lost;
      },
      begin: (idleMs) => script(`SET SESSION wait_timeout = ${Math.ceil(idleMs / 1000)}; BEGIN`),
      end: (how) => script(`${how}; SET SESSION wait_timeout = DEFAULT`),
      // MySQL commits each DDL statement by itself, so a migration that was cut short has done some of its work.
      async script(text) {
        for (const statement of statementsOf(text)) {
          await script(statement).catch((error: SqlError) => {
            if (!ALREADY_DONE.has(error.errno)) throw error;
          });
        }
      },
      close: async () => (await connection).end(),
      destroy: () => socket.destroy(),
    };
  }

  const lockName = "concat('verimux/', left(sha2(database(), 256), 32))";
  return {
    kind: "mysql",
    ...poolOf(given),
    remote: true,
    connect,
    models: (adapter) => new PrismaClient({ adapter }) as unknown as Models,
    isTransient: (code) => code === DEADLOCK,
    statement: (query) => ({ sql: query.sql, args: query.values }),

    table: (name) => raw(`verimux_${name}`),
    now: raw("(timestampdiff(MICROSECOND, '1970-01-01', utc_timestamp(3)) DIV 1000)"),
    timestamp: "utc_timestamp(3)",
    forUpdate: raw("FOR UPDATE"),
    // Left to itself the server scans a small table, locks rows that it was not asked for, and deadlocks.
    byPrimaryKey: raw("FORCE INDEX (PRIMARY)"),
    oneOf: (values) => placeholders(`IN (${marks(values.length) || "NULL"})`, values),
    rows: (types, rows) => placeholders(`VALUES ${Array(rows.length).fill(`(${marks(types.length)})`)}`, rows.flat()),
    onConflict: (key, update) =>
      `ON DUPLICATE KEY UPDATE ${(update.length ? update : key).map((column) => `${column} = ${update.length ? `VALUES(${column})` : column}`).join(", ")}`,
    joinText: (column) => `CAST(group_concat(${column} SEPARATOR ' ') AS CHAR)`,
    rowText: (columns, times) =>
      `CAST(json_array(${[
        ...columns.map((column) => `CAST(${column} AS CHAR)`),
        ...times.map((column) => `timestampdiff(MICROSECOND, '1970-01-01', ${column}) DIV 1000`),
      ].join(", ")}) AS CHAR)`,
    fingerprint: (tables) => raw(`CHECKSUM TABLE ${tables.map((name) => `verimux_${name}`).join(", ")}`),
    takeSteps(steps) {
      const ids = steps.map(({ id }) => id);
      const list = marks(ids.length);
      const byId = (values: number[]) => `elt(field(id, ${list}), ${values.join(", ")})`;
      // A whole transaction in one packet. As a single statement, a join takes twice as long, and a subquery runs
      // after the first row has been locked, which deadlocks while counters are being created.
      return {
        sql: `BEGIN;
          SET @room = (SELECT count(*) FROM verimux_counter FORCE INDEX (PRIMARY)
            WHERE id IN (${list}) AND used <= CAST(${byId(steps.map(({ add, cap }) => cap - add))} AS SIGNED) FOR UPDATE);
          UPDATE verimux_counter FORCE INDEX (PRIMARY)
          SET used = greatest(0, used + CAST(${byId(steps.map(({ add }) => add))} AS SIGNED))
          WHERE @room = ${ids.length} AND id IN (${list});
          COMMIT`,
        args: [...ids, ...ids, ...ids, ...ids],
      };
    },

    tableExists: (name) =>
      sql`SELECT 1 FROM information_schema.tables WHERE table_schema = database() AND table_name = ${`verimux_${name}`}`,
    migrationLock: { take: `SELECT get_lock(${lockName}, 600)`, release: `DO release_lock(${lockName})` },
    migrationPreamble: "",
  };
}
