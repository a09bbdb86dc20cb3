import { createHash } from "node:crypto";
import { PrismaPg } from "@prisma/adapter-pg";
import pg from "pg";
import { z } from "zod";
import type { DatabaseConnection, Statement } from "../dialect.js";
import { parseServerUrl } from "../url.js";
import { parseParameters, poolOf, serverParameters } from "./parameters.js";
import { ConnectionSocket } from "./socket.js";
import { tlsOf, tlsParameters } from "./tls.js";

const parameters = z.strictObject({
  ...serverParameters,
  ...tlsParameters.shape,
  host: z.string().optional(),
  port: z.coerce.number().int().min(1).max(65_535).optional(),
  options: z.string().optional(),
  application_name: z.string().optional(),
  schema: z
    .string()
    .regex(/^[\p{L}\d_-]{1,63}$/u, "may hold letters, digits, _ and -")
    .default("public"),
  pgbouncer: z.stringbool().default(false),
  sslnegotiation: z.enum(["postgres", "direct"]).optional(),
  uselibpqcompat: z.stringbool().default(true),
  channel_binding: z.enum(["disable", "prefer", "require"]).default("disable"),
  gssencmode: z.enum(["disable", "prefer"]).optional(),
});

/**
 * Prisma's adapter takes every time for UTC. Without the last setting, a statement that we gave up on keeps its
 * connection for as long as it waits for a lock. Servers before 14, and those on Windows, lack it.
 */
const SESSION = `SET TimeZone = 'UTC'; SET DateStyle = 'ISO';
DO $$ BEGIN SET client_connection_check_interval = 1000; EXCEPTION WHEN OTHERS THEN END $$`;

const { BOOL, INT2, INT4, INT8, FLOAT4, FLOAT8, TEXT, VARCHAR, BPCHAR } = pg.types.builtins;
/** The types that Prisma's adapter leaves to pg's parsers, which are global. */
const PARSERS = new Map<number, (text: string) => unknown>([
  [BOOL, (text) => text === "t"],
  ...[INT2, INT4, FLOAT4, FLOAT8].map((type) => [type, Number] as const),
  ...[INT8, TEXT, VARCHAR, BPCHAR].map((type) => [type, String] as const),
]);

/** What pg would otherwise take from `pg.defaults`. It treats a setting that is off as one that was not given. */
const NO_DEFAULTS = {
  replication: false,
  query_timeout: false,
  statement_timeout: false,
  lock_timeout: false,
  idle_in_transaction_session_timeout: false,
};

/** A client that the host application's global settings for pg cannot reach, but for the address, login and TLS. */
class IsolatedClient extends pg.Client {
  declare processID: number | null;
  declare connectionParameters: object;
  declare binary: boolean;

  constructor(config?: pg.ClientConfig) {
    super(config);
    Object.assign(this.connectionParameters, NO_DEFAULTS, { options: config?.options });
    this.binary = false;
    const query = this.query.bind(this) as (request: pg.QueryConfig, ...rest: unknown[]) => unknown;
    Object.assign(this, {
      query(request: pg.QueryConfig, ...rest: unknown[]) {
        const getTypeParser = (type: number) => PARSERS.get(type) ?? request.types?.getTypeParser(type, "text");
        return query({ ...request, types: { getTypeParser } }, ...rest);
      },
    });
  }
}

/** How to reach the PostgreSQL server at a URL. */
export function postgresqlServer(text: string) {
  const { url, ...parts } = parseServerUrl(text);
  const given = parseParameters(parameters, url);
  const { schema, sslnegotiation } = given;
  const host = given.host ?? parts.host;
  // Without libpq's meanings, pg takes every mode that encrypts for verify-full.
  const checksAll = !given.uselibpqcompat && (given.sslmode === "encrypt" || given.sslmode === "verify-ca");
  const tls = { ...given, sslmode: checksAll ? ("verify-full" as const) : given.sslmode };
  if (sslnegotiation === "direct") tls.requireSSL = true;
  const config = {
    host,
    port: given.port ?? (Number(url.port) || undefined),
    user: given.user ?? parts.user,
    password: given.password ?? parts.password,
    database: parts.database,
    options: given.options,
    application_name: given.application_name,
    ssl: tlsOf("postgresql", tls, host ?? process.env.PGHOST ?? "localhost"),
    sslnegotiation: sslnegotiation ?? "postgres",
    enableChannelBinding: given.channel_binding !== "disable",
    Client: IsolatedClient,
    max: 1,
    idleTimeoutMillis: 0,
    // Under TLS the driver holds a socket of its own, around ours.
    allowExitOnIdle: true,
  };

  let namesAllowed = !given.pgbouncer;
  const names = new Map<string, string>();
  function nameOf({ sql, prepare }: Statement): string {
    if (!prepare || !namesAllowed) return "";
    const name = names.get(sql) ?? `verimux_${createHash("sha256").update(sql).digest("hex").slice(0, 16)}`;
    names.set(sql, name);
    return name;
  }

  function connect(): DatabaseConnection {
    const socket = new ConnectionSocket();
    let id: number | undefined;
    const plain = (sql: string) => ({ sql, args: [], argTypes: [] });
    const factory = new PrismaPg(
      { ...config, stream: () => socket.claim() },
      { schema, statementNameGenerator: nameOf },
    );
    const ready = factory.connect().then(async (adapter) => {
      adapter.underlyingDriver().on("connect", (client) => {
        if (client instanceof IsolatedClient) id = client.processID ?? undefined;
      });
      await adapter.executeRaw(plain(SESSION));
      return adapter;
    });
    const script = async (statements: string) => (await ready).executeRaw(plain(statements));
    return {
      ready,
      socket,
      get id() {
        return id;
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
    ...poolOf(given),
    schema,
    connect,
    /** For a transaction pooler that does not keep named statements. */
    stopNaming() {
      namesAllowed = false;
    },
  };
}
