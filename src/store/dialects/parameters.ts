import { z } from "zod";
import { parseConfig } from "../../validate.js";
import { badUrl, ESCAPE_ADVICE } from "../url.js";

/** Tools spell one name in many ways: `sslmode`, `ssl-mode`, `ssl_mode`, `sslMode`. */
const simplify = (name: string) => name.toLowerCase().replace(/[-_]/g, "");

/** Other tools' names for our parameters. */
const ALIASES = {
  username: "user",
  socketPath: "socket",
  unix_socket: "socket",
  currentSchema: "schema",
  search_path: "schema",
  serverRSAPublicKeyFile: "cachingRsaPublicKey",
  useSSL: "ssl",
  tls: "ssl",
  sslrootcert: "ssl-ca",
  serverSslCert: "ssl-ca",
  ssl_verify_cert: "verifyServerCertificate",
  rejectUnauthorized: "verifyServerCertificate",
  enabledTLSProtocols: "tlsVersions",
  ssl_min_protocol_version: "tlsVersions",
};

/** Settings for other clients' pools, timeouts and conversions, and hosts' labels. None bears on security. */
const IGNORED = new Set(
  `supa workaround
  pool_timeout socket_timeout statement_cache_size max_connection_lifetime max_idle_connection_lifetime
  pool pool_mode max_lifetime idle_timeout waitForConnections queueLimit acquireTimeout
  timeout loginTimeout readTimeout writeTimeout statement_timeout lock_timeout idle_in_transaction_session_timeout
  keepalives keepalives_idle keepalives_interval keepalives_count tcpKeepAlive tcp_user_timeout
  reconnect autoReconnect maxReconnects failOverReadOnly target_session_attrs targetServerType
  charset characterEncoding characterSetResults client_encoding encoding useUnicode collation connectionCollation
  timezone serverTimezone connectionTimeZone useLegacyDatetimeCode useJDBCCompliantTimezoneShift zeroDateTimeBehavior
  parseTime loc dateStrings supportBigNumbers bigNumberStrings tinyInt1isBit stringtype
  allowMultiQueries multipleStatements multiStatements rewriteBatchedStatements reWriteBatchedInserts interpolateParams
  prepareThreshold useServerPrepStmts cachePrepStmts prepStmtCacheSize prepStmtCacheSqlLimit useCursorFetch
  useAffectedRows nullCatalogMeansCurrent useInformationSchema useCompression createDatabaseIfNotExist serverVersion`
    .split(/\s+/)
    .map(simplify),
);

const count = (min: number, max: number) => z.coerce.number().int().min(min).max(max).optional();

/** URL parameters that both servers take. */
export const serverParameters = {
  user: z.string().optional(),
  password: z.string().optional(),
  connection_limit: count(1, 100),
  connect_timeout: count(0, 600),
};

/** Reads a URL's parameters under our names for them. One that nobody knows is refused, as it may be a typo. */
export function parseParameters<Schema extends z.ZodObject>(schema: Schema, url: URL): z.infer<Schema> {
  const own = Object.keys(schema.shape).map((name) => [name, name] as const);
  const names = new Map([...Object.entries(ALIASES), ...own].map(([other, name]) => [simplify(other), name]));
  const given = new Map<string, string>();
  let repeated: string | undefined;
  for (const [written, value] of url.searchParams) {
    // Some clients count `connectTimeout` in seconds and some in milliseconds.
    if (IGNORED.has(simplify(written)) || written === "connectTimeout") continue;
    // Prisma's `sslcert` is the CA, and PostgreSQL's is the client's certificate, which comes with a key.
    const isCa = written === "sslcert" && !url.searchParams.has("sslkey");
    const name = isCa ? "ssl-ca" : (names.get(simplify(written)) ?? written);
    if ((given.get(name) ?? value) !== value) repeated = name;
    given.set(name, value);
  }
  const values = Object.fromEntries(given);
  // What follows an unescaped "&" in a password looks like a parameter, so it must not be named.
  if (given.has("password") && !schema.safeParse(values).success) {
    throw badUrl(`has a parameter that is unknown or wrong; ${ESCAPE_ADVICE}`);
  }
  const parsed = parseConfig(schema, values, "database URL parameters");
  if (repeated) throw badUrl(`gives ${repeated} two values, which contradict each other`);
  return parsed as z.infer<Schema>;
}

export function poolOf(parameters: { connection_limit?: number; connect_timeout?: number }) {
  return {
    poolSize: parameters.connection_limit ?? 4,
    connectTimeoutMs: parameters.connect_timeout ? parameters.connect_timeout * 1000 : undefined,
  };
}
