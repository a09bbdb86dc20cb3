import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { isMainThread } from "node:worker_threads";
import { PrismaLibSql } from "@prisma/adapter-libsql";
import { empty, raw, sqltag as sql } from "@prisma/client/runtime/client";
import { type DatabaseConnection, type Dialect, type Statement, standardOnConflict } from "../dialect.js";
import { detailsOf, type FailureReason } from "../failure.js";
import { PrismaClient } from "../generated/sqlite/client.js";
import { badUrl } from "../url.js";
import { openFile, type SqliteFile } from "./sqlite-file.js";
import { openFileInChildProcess } from "./sqlite-process.js";

type LibsqlClient = ReturnType<PrismaLibSql["createClient"]>;

const MEMORY = ":memory:";
/** A checkpoint waits for the disk twice, so there are a third as many as by default. */
const SETTINGS = `PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 67108864;
  PRAGMA wal_autocheckpoint = 3000`;
const PRISMA_PARAMETERS = ["connection_limit", "pool_timeout", "socket_timeout"];

function pathOf(url: string): string {
  const [location = "", parameters] = url.split("?");
  // Prisma's pool settings are often found here, and mean nothing to one connection.
  const unknown = [...new URLSearchParams(parameters).keys()].filter((name) => !PRISMA_PARAMETERS.includes(name));
  if (unknown.length > 0) throw badUrl("a file: URL takes no parameters");
  if (/^file:\/\/[^/]/i.test(location)) throw badUrl("must be file:./relative/path or file:/absolute/path");
  const given = /^file:\/\/\//i.test(location) ? fileURLToPath(location) : location.slice("file:".length);
  if (given === MEMORY) return given;
  if (!given) throw badUrl("names no file");
  const path = resolve(given);
  if (!existsSync(dirname(path))) throw badUrl(`the folder ${dirname(path)} does not exist`);
  return path;
}

/** The low byte is the primary result code: SQLITE_BUSY or SQLITE_READONLY. */
const REASONS: Record<number, FailureReason> = { 5: "conflict", 8: "read_only" };
const reasonFor = (code: string) => REASONS[Number(code) & 255];
const isBusy = (error: unknown) => reasonFor(detailsOf(error).code) === "conflict";

const openSafely = isMainThread ? openFile : openFileInChildProcess;

function connect(path: string, memory: SqliteFile | undefined): DatabaseConnection {
  const file = memory ?? openSafely(path);
  let destroyed = false;
  let retry: NodeJS.Timeout | undefined;
  /** Goes up when a wait for the lock is given up. */
  let resets = 0;
  // Waiting for a lock is done here, through exec(), because a prepared statement that has met a lock stays open, and
  // then later writes report success without committing.
  const exec = (text: string): Promise<unknown> | undefined => {
    if (destroyed) throw new Error("the connection was dropped");
    const resetsBefore = resets;
    const retryIfBusy = (error: unknown) => {
      if (!isBusy(error) || resets > resetsBefore) throw error;
      return new Promise((again) => {
        retry = setTimeout(again, 1 + Math.random() * 2).unref();
      }).then(() => exec(text));
    };
    try {
      return file.exec(text)?.catch(retryIfBusy);
    } catch (error) {
      return retryIfBusy(error);
    }
  };
  const execute = ({ sql, args }: Statement) =>
    file.execute({ sql, args: args.map((arg) => (typeof arg === "boolean" ? Number(arg) : arg)) });
  const factory = new PrismaLibSql({ url: "file:" });
  factory.createClient = () => ({ execute }) as unknown as LibsqlClient;
  const open = async () => {
    try {
      await exec(SETTINGS);
    } catch (error) {
      // A file that may only be read keeps the journal mode that it has.
      if (reasonFor(detailsOf(error).code) !== "read_only") throw error;
    }
    return factory.connect();
  };
  // A closed file stays open until its statements are collected. So the write lock must be let go by hand, and
  // reconnecting after each timeout, or while the disk is full, would pile up descriptors.
  const reset = () => {
    clearTimeout(retry);
    resets++;
    file.rollBack();
  };
  const destroy = () => {
    if (destroyed) return;
    destroyed = true;
    reset();
    if (!memory) file.close();
  };
  return {
    ready: open(),
    begin: () => exec("BEGIN IMMEDIATE"),
    end: exec,
    script: exec,
    reset,
    close: async () => exec("PRAGMA wal_checkpoint(PASSIVE)"),
    destroy,
  };
}

export function createDialect(url: string): Dialect {
  const path = pathOf(url);
  const memory = path === MEMORY ? openSafely(path) : undefined;
  return {
    kind: "sqlite",
    poolSize: 1,
    connectTimeoutMs: undefined,
    remote: false,
    connect: () => connect(path, memory),
    models: (adapter) => new PrismaClient({ adapter }),
    reasonFor,
    statement: (query) => ({ sql: query.sql, args: query.values }),

    table: (name) => raw(`verimux_${name}`),
    now: raw("CAST(unixepoch('subsec') * 1000 AS INTEGER)"),
    timestamp: "strftime('%Y-%m-%d %H:%M:%f', 'now')",
    forUpdate: empty,
    byPrimaryKey: empty,
    oneOf: (values) => sql`IN (SELECT value FROM json_each(${JSON.stringify(values)}))`,
    // Each row is parsed once into binary JSON, not once for each column.
    rows: (types, rows) =>
      sql`WITH r AS MATERIALIZED (SELECT jsonb(value) v FROM json_each(${JSON.stringify(rows)}))
        SELECT ${raw(types.map((_, i) => `jsonb_extract(v, '$[${i}]')`).join(", "))} FROM r WHERE true`,
    onConflict: standardOnConflict,
    joinText: (column) => `group_concat(${column}, ' ')`,
    rowText: (columns, times) =>
      `json_array(${[
        ...columns.map((column) => `CAST(${column} AS TEXT)`),
        ...times.map((column) => `round(unixepoch(${column}, 'auto', 'subsec') * 1000)`),
      ].join(", ")})`,
    // Triggers keep this number, and the schema's version covers a table that was dropped and made again.
    // As on the servers, the notices come last.
    fingerprint: () =>
      raw(`SELECT token, schema_version, (SELECT sum(n.token) FROM verimux_notice n),
        (SELECT group_concat(id) FROM verimux_counter_notice)
        FROM pragma_schema_version LEFT JOIN verimux_lease ON name = 'config'`),

    tableExists: (name) => sql`SELECT 1 FROM sqlite_master WHERE name = ${`verimux_${name}`}`,
    migrationLock: { take: "SELECT 1" },
    migrationPreamble: "",
  };
}
