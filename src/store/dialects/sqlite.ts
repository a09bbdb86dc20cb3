import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { setImmediate } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { PrismaLibSql } from "@prisma/adapter-libsql";
import { empty, raw, sqltag as sql } from "@prisma/client/runtime/client";
import Libsql from "libsql";
import { type Connection, type Dialect, standardOnConflict } from "../dialect.js";
import { detailsOf, type FailureReason } from "../failure.js";
import { PrismaClient } from "../generated/sqlite/client.js";
import { badUrl } from "../url.js";

type Client = ReturnType<PrismaLibSql["createClient"]>;

const MEMORY = ":memory:";
const PRISMA_PARAMETERS = ["connection_limit", "pool_timeout", "socket_timeout"];
const MAX_PREPARED = 500;
const MAX_TURN_MS = 10;
const NO_ROWS = { columns: [], columnTypes: [], rows: [] };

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

/**
 * The part of libsql's client that Prisma's adapter calls, keeping its prepared statements. The stock client
 * prepares each statement anew, which costs several times more than running it.
 */
function preparingClient(file: Libsql.Database): Client {
  const prepared = new Map<string, (args: unknown[]) => object>();
  const prepare = (text: string) => {
    const statement = file.prepare(text);
    const found = statement.columns();
    if (found.length === 0) return (args: unknown[]) => ({ ...NO_ROWS, rowsAffected: statement.run(args).changes });
    const columns = found.map(({ name }) => name);
    const columnTypes = found.map(({ type }) => type ?? "");
    statement.raw(true);
    return (args: unknown[]) => ({ columns, columnTypes, rows: statement.all(args), rowsAffected: 0 });
  };
  const execute = ({ sql: text, args }: { sql: string; args: unknown[] }) => {
    let run = prepared.get(text);
    if (!run) {
      if (prepared.size >= MAX_PREPARED) prepared.clear();
      run = prepare(text);
      prepared.set(text, run);
    }
    return run(args.map((arg) => (typeof arg === "boolean" ? Number(arg) : arg)));
  };
  return { execute } as unknown as Client;
}

/** The low byte is the primary result code: SQLITE_BUSY or SQLITE_READONLY. */
const REASONS: Record<number, FailureReason> = { 5: "conflict", 8: "read_only" };
const reasonFor = (code: string) => REASONS[Number(code) & 255];
const isBusy = (error: unknown) => reasonFor(detailsOf(error).code) === "conflict";

/** Awaiting a statement that has already run lets no timer or request in, so a run of them would add up to one stall. */
function eventLoopYielder(): () => Promise<void> | undefined {
  let turn: { startedAt: number; next: Promise<void> } | undefined;
  return () => {
    turn ??= {
      startedAt: performance.now(),
      next: setImmediate().then(() => {
        turn = undefined;
      }),
    };
    return performance.now() - turn.startedAt > MAX_TURN_MS ? turn.next : undefined;
  };
}

function connect(path: string, memory: Libsql.Database | undefined): Connection {
  // A busy timeout would freeze the event loop, so waiting is done here. It goes through exec(), because a
  // prepared statement that has met a lock stays open, and then later writes report success without committing.
  const file = memory ?? new Libsql(path, { timeout: 0 });
  let destroyed = false;
  let retry: NodeJS.Timeout | undefined;
  const exec = (text: string): Promise<unknown> | undefined => {
    if (destroyed) throw new Error("the connection was dropped");
    try {
      file.exec(text);
      return undefined;
    } catch (error) {
      if (!isBusy(error)) throw error;
      return new Promise((again) => {
        retry = setTimeout(again, 1 + Math.random() * 2).unref();
      }).then(() => exec(text));
    }
  };
  const factory = new PrismaLibSql({ url: "file:" });
  factory.createClient = () => preparingClient(file);
  const open = async () => {
    try {
      await exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 67108864");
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
    if (file.inTransaction) file.exec("ROLLBACK");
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

const stepStatements: string[] = [];
const stepStatement = (count: number) => `
  WITH w (id, n, cap) AS (VALUES ${Array(count).fill("(?, ?, ?)").join(", ")})
  UPDATE verimux_counter AS c SET used = max(0, used + w.n) FROM w
  WHERE c.id = w.id
    AND (SELECT count(*) FROM w CROSS JOIN verimux_counter c ON c.id = w.id WHERE used + n <= cap) = ${count}`;

export function createDialect(url: string): Dialect {
  const path = pathOf(url);
  const memory = path === MEMORY ? new Libsql(path) : undefined;
  return {
    kind: "sqlite",
    poolSize: 1,
    connectTimeoutMs: undefined,
    remote: false,
    connect: () => connect(path, memory),
    models: (adapter) => new PrismaClient({ adapter }),
    reasonFor,
    yieldIfDue: eventLoopYielder(),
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
    fingerprint: () =>
      raw("SELECT token, schema_version FROM pragma_schema_version LEFT JOIN verimux_lease ON name = 'config'"),
    takeSteps(steps) {
      const args: unknown[] = [];
      for (const { id, add, cap } of steps) args.push(id, add, cap);
      stepStatements[steps.length] ??= stepStatement(steps.length);
      return { sql: stepStatements[steps.length] as string, args };
    },

    tableExists: (name) => sql`SELECT 1 FROM sqlite_master WHERE name = ${`verimux_${name}`}`,
    migrationLock: { take: "SELECT 1" },
    migrationPreamble: "",
  };
}
