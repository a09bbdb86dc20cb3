import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, onTestFinished } from "vitest";
import { createDatabase, runSql, SERVER_VARIABLES, SERVERS } from "./sql.mjs";

export { DATABASES, runSql, SERVER_VARIABLES, SERVERS } from "./sql.mjs";

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "verimux-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** An empty database for this test alone, removed when it ends. */
export async function freshDatabase(kind = "sqlite") {
  const { url, drop } = await createDatabase(kind);
  onTestFinished(drop);
  return { kind, url, sql: (text) => runSql(url, text) };
}

/** A suite for each database server. One with no URL is listed as skipped, since a file with no suite fails. */
export function describeServers(title, suite) {
  for (const kind of Object.keys(SERVER_VARIABLES))
    describe.runIf(SERVERS.includes(kind))(title.replace("%s", kind), () => suite(kind));
}
