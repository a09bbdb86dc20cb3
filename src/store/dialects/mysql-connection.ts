import { PrismaMariaDb } from "@prisma/adapter-mariadb";
import {
  type ConnectionConfig,
  createConnection,
  type Pool,
  type QueryOptions,
  type SqlError,
  type UpsertResult,
} from "mariadb";
import { z } from "zod";
import type { DatabaseConnection } from "../dialect.js";
import { badUrl, parseServerUrl } from "../url.js";
import { parseParameters, poolOf, serverParameters } from "./parameters.js";
import { ConnectionSocket } from "./socket.js";
import { readNamedFile, tlsOf, tlsParameters } from "./tls.js";

const parameters = z.strictObject({
  ...serverParameters,
  ...tlsParameters.shape,
  socket: z.string().optional(),
  allowPublicKeyRetrieval: z.stringbool().optional(),
  cachingRsaPublicKey: z.string().optional(),
});

/** MySQL does not notice that a client has left while its statement waits for a lock, so such waits must be short. */
const LOCK_WAIT_S = 3;

/** The last setting is for MariaDB alone, which otherwise reads each row of a report twice. */
const SESSION = `SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED;
  SET autocommit = 1, innodb_lock_wait_timeout = ${LOCK_WAIT_S}, lock_wait_timeout = ${LOCK_WAIT_S},
    net_read_timeout = 3, group_concat_max_len = 1073741824,
    sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'
    /*M! , max_length_for_sort_data = 32768 */`;

/** The table, column or index exists already, or has been dropped already. */
const ALREADY_DONE = new Set([1050, 1060, 1061, 1091]);

const LOOPBACK = /^(localhost|127(\.\d+){3}|::1)$/i;
const LOGIN_ADVICE =
  "Add to the URL either verified TLS (ssl-mode=VERIFY_IDENTITY), or the server's public key file " +
  "(cachingRsaPublicKey=PATH), or, on a network that you trust, allowPublicKeyRetrieval=true";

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

const PLUGIN_NOT_LOADED = 1524;

function explainLogin(error: SqlError, user: string | undefined): never {
  // So as not to tell which accounts exist, MySQL picks a login method at random for one that does not.
  if (error.errno === PLUGIN_NOT_LOADED)
    throw new Error(
      `The user '${user}' does not exist, or has a login method that is turned off (${error.sqlMessage})`,
    );
  if (error.code !== "ER_CANNOT_RETRIEVE_RSA_KEY") throw error;
  throw new Error(`MySQL wants the password encrypted, as it does after each restart. ${LOGIN_ADVICE}`);
}

function connect(config: ConnectionConfig, socketPath: string | undefined): DatabaseConnection {
  const socket = new ConnectionSocket();
  let id: number | undefined;
  const connection = createConnection({
    ...config,
    stream(this: ConnectionConfig) {
      // MySQL 8 wants the password as it is over a unix socket, and the driver only sends it so if its options name
      // one. Given the option from the start, it would open a socket of its own.
      this.socketPath = socketPath;
      return socket
        .claim()
        .connect(socketPath ? { path: socketPath } : { host: config.host, port: Number(config.port) });
    },
  }).then(
    (opened) => opened.on("error", () => socket.destroy()),
    (error) => explainLogin(error, config.user),
  );
  const send = async (statements: string) => (await connection).query(statements);
  const open = async () => {
    await send(SESSION);
    const opened = await connection;
    id = opened.threadId ?? undefined;
    // The adapter takes anything with these methods for a pool, and runs plain statements straight on it.
    const single = {
      getConnection: () => connection,
      query: (request: QueryOptions, values: unknown[]) => opened.query(request, values).then(asOneResult),
    };
    const options = { database: config.database, useTextProtocol: true };
    return new PrismaMariaDb(single as unknown as Pool, options).connect();
  };
  return {
    ready: open(),
    socket,
    get id() {
      return id;
    },
    begin: (idleMs) => send(`SET SESSION wait_timeout = ${Math.ceil(idleMs / 1000)}; BEGIN`),
    end: (how) => send(`${how}; SET SESSION wait_timeout = DEFAULT`),
    // MySQL commits each DDL statement by itself, so a migration that was cut short has done some of its work.
    async script(text) {
      await send("SET lock_wait_timeout = 600");
      for (const statement of statementsOf(text)) {
        await send(statement).catch((error: SqlError) => {
          if (!ALREADY_DONE.has(error.errno)) throw error;
        });
      }
      await send(`SET lock_wait_timeout = ${LOCK_WAIT_S}`);
    },
    close: async () => (await connection).end(),
    destroy: () => socket.destroy(),
  };
}

/** How to reach the MySQL or MariaDB server at a URL. */
export function mysqlServer(text: string) {
  const { url, host = "localhost", user, password, database } = parseServerUrl(text);
  const given = parseParameters(parameters, url);
  if (!database) throw badUrl("names no database");
  const config: ConnectionConfig = {
    host,
    port: Number(url.port || 3306),
    database,
    user: given.user ?? user,
    password: given.password ?? password,
    ssl: tlsOf("mysql", given, host),
    // Whoever can alter the traffic can swap a fetched key and read the password.
    allowPublicKeyRetrieval: given.allowPublicKeyRetrieval ?? LOOPBACK.test(host),
    cachingRsaPublicKey: readNamedFile("cachingRsaPublicKey", given.cachingRsaPublicKey)?.toString(),
    connectTimeout: 0,
    multipleStatements: true,
  };
  const canAlwaysLogIn = config.ssl || given.socket || config.cachingRsaPublicKey || config.allowPublicKeyRetrieval;
  return {
    ...poolOf(given),
    warning:
      canAlwaysLogIn || url.protocol === "mariadb:"
        ? undefined
        : `If this server is MySQL 8 or later, its default login will fail after its next restart. ${LOGIN_ADVICE}.`,
    connect: () => connect(config, given.socket),
  };
}
