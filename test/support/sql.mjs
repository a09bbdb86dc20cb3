// Scratch databases and plain SQL, for tests and benchmarks alike.
import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import Libsql from "libsql";
import mariadb from "mariadb";
import pg from "pg";

/** A server's suites run when its variable holds the URL of an account that may create databases. */
export const SERVER_VARIABLES = { postgresql: "VERIMUX_TEST_POSTGRES_URL", mysql: "VERIMUX_TEST_MYSQL_URL" };

export const SERVERS = Object.keys(SERVER_VARIABLES).filter((kind) => process.env[SERVER_VARIABLES[kind]]);
export const DATABASES = ["sqlite", ...SERVERS];

/** Runs plain SQL on a connection of its own, as an operator would, and gives the rows of the last statement. */
export async function runSql(url, text) {
  if (url.startsWith("file:")) {
    const file = new Libsql(url.slice("file:".length), { timeout: 5000 });
    try {
      // A verifier in this process may be in mid-transaction, and could not end it while we block.
      await setImmediate();
      if (/^\s*(select|pragma)/i.test(text)) return file.prepare(text).all();
      file.exec(text);
      return [];
    } finally {
      file.close();
    }
  }
  if (url.startsWith("postgres")) {
    const client = new pg.Client(url);
    await client.connect();
    const schema = new URL(url).searchParams.get("schema") ?? "public";
    const results = await client.query(`SET search_path = "${schema}"; ${text}`).finally(() => client.end());
    return results.at(-1).rows;
  }
  const { hostname, port, username, password, pathname } = new URL(url);
  const connection = await mariadb.createConnection({
    host: hostname,
    port: Number(port || 3306),
    user: decodeURIComponent(username),
    password: decodeURIComponent(password),
    database: pathname.slice(1) || undefined,
    multipleStatements: true,
    bigIntAsNumber: true,
    decimalAsNumber: true,
  });
  const rows = await connection.query(text).finally(() => connection.end());
  return Array.isArray(rows) ? [...rows] : [];
}

/** An empty database, and the way to remove it. On PostgreSQL it is a schema. */
export async function createDatabase(kind) {
  if (kind === "sqlite") {
    const folder = mkdtempSync(join(tmpdir(), "verimux-"));
    return { url: `file:${join(folder, "verimux.db")}`, drop: () => rmSync(folder, { recursive: true, force: true }) };
  }
  const name = `verimux_test_${randomBytes(6).toString("hex")}`;
  const server = process.env[SERVER_VARIABLES[kind]];
  const own = new URL(server);
  if (kind === "postgresql") own.searchParams.set("schema", name);
  else own.pathname = `/${name}`;
  const [thing, whole] = kind === "postgresql" ? ["SCHEMA", "CASCADE"] : ["DATABASE", ""];
  await runSql(server, `CREATE ${thing} ${name}`);
  return { url: own.href, drop: async () => void (await runSql(server, `DROP ${thing} ${name} ${whole}`)) };
}
