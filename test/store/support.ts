import { randomBytes } from "node:crypto";
import { expect, onTestFinished } from "vitest";
import { Database } from "../../src/store/database.js";
import { freshDatabase, runSql, SERVER_VARIABLES } from "../support/databases.js";
import { eventually } from "../support/verifier.js";

export const serverOf = (kind) => process.env[SERVER_VARIABLES[kind]];
const freshName = () => `verimux_test_${randomBytes(6).toString("hex")}`;

/** The same URL with other parts or more parameters. */
export function changed(url, { parameters = {}, ...parts }) {
  const copy = Object.assign(new URL(url), parts);
  for (const [name, value] of Object.entries(parameters)) copy.searchParams.set(name, value);
  return copy.href;
}

/** The store by itself, closed when the test ends. */
export async function openStore(url) {
  const store = await Database.from(url);
  onTestFinished(() => store.close());
  return store;
}

/** A fresh database whose `deadlocks()` asks the server how many it has broken there. Disconnect before asking. */
export async function watchedDatabase(kind) {
  if (kind === "sqlite") return { ...(await freshDatabase(kind)), deadlocks: async () => 0 };
  const server = serverOf(kind);
  if (kind === "mysql") {
    const database = await freshDatabase(kind);
    const count = async () =>
      (await runSql(server, "SELECT `count` n FROM information_schema.innodb_metrics WHERE name = 'lock_deadlocks'"))[0]
        .n;
    const before = await count();
    // The counter is the whole server's, so the report of the latest deadlock tells whose it was.
    const deadlocks = async () => {
      const [{ Status }] = await runSql(server, "SHOW ENGINE INNODB STATUS");
      const latest = /LATEST DETECTED DEADLOCK.*WE ROLL BACK/s.exec(Status)?.[0] ?? "";
      return latest.includes(new URL(database.url).pathname.slice(1)) ? (await count()) - before : 0;
    };
    return { ...database, deadlocks };
  }
  // PostgreSQL counts by database, and each connection reports when it ends.
  const name = freshName();
  const url = changed(server, { pathname: `/${name}` });
  const maintenance = await openStore(server);
  const run = (text) => maintenance.read((session) => session.control((connection) => connection.script(text)));
  await run(`CREATE DATABASE ${name}`);
  onTestFinished(async () => void (await run(`DROP DATABASE ${name} WITH (FORCE)`)));
  const deadlocks = () =>
    eventually(async () => {
      const [row] = await runSql(
        server,
        `SELECT numbackends, deadlocks FROM pg_stat_database WHERE datname = '${name}'`,
      );
      expect(row.numbackends).toBe(0);
      return Number(row.deadlocks);
    });
  return { kind, url, sql: (text) => runSql(url, text), deadlocks };
}

/** The URL of a new account that may read and write the rows of the tables that exist, and nothing more. */
export async function plainAccount({ kind, url, sql }, password = "example-password") {
  const user = freshName();
  const text = `'${password.replaceAll("'", "''")}'`;
  const rights = "SELECT, INSERT, UPDATE, DELETE";
  if (kind === "postgresql") {
    const schema = new URL(url).searchParams.get("schema");
    await sql(`CREATE ROLE ${user} LOGIN PASSWORD ${text}; GRANT USAGE ON SCHEMA ${schema} TO ${user};
      GRANT ${rights} ON ALL TABLES IN SCHEMA ${schema} TO ${user}`);
    onTestFinished(async () => void (await sql(`DROP OWNED BY ${user}; DROP ROLE ${user}`)));
  } else {
    await sql(`CREATE USER ${user} IDENTIFIED BY ${text.replaceAll("\\", "\\\\")}; GRANT ${rights} ON * TO ${user}`);
    onTestFinished(async () => void (await sql(`DROP USER ${user}`)));
  }
  return changed(url, { username: user, password: encodeURIComponent(password) });
}
