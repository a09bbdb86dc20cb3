// What `doctor` checks.

import { type Admin, type ProviderRow, type SourceRow, schemaState, type VerifierOptions } from "../index.js";
import { countersOf, hasStranded, roomOf } from "./commands/usage.js";
import {
  describeDatabase,
  type Globals,
  loadConfig,
  requireDatabase,
  urlOf,
  withAdmin,
  withVerifier,
} from "./context.js";
import { Mistake, messageOf } from "./failure.js";
import { issuesOf } from "./rows/table.js";
import { providersOf, withoutProvider } from "./rows/weights.js";
import { count, quote, some } from "./text.js";

export interface Diagnosis {
  check: "database" | "schema" | "rows" | "adapters" | "channels";
  status: "ok" | "warn" | "fail";
  message: string;
}

/** Collects what one check finds. */
function findingsOf(check: Diagnosis["check"], all: Diagnosis[]) {
  const add = (status: Diagnosis["status"]) => (message: string) => void all.push({ check, status, message });
  return { ok: add("ok"), warn: add("warn"), fail: add("fail") };
}

const names = (rows: { name: string }[]) => some(rows.map(({ name }) => name)).join(", ");

/** Resolves to whether the tables can be used. */
async function checkDatabase(database: string | undefined, all: Diagnosis[]): Promise<boolean> {
  const [connection, schema] = [findingsOf("database", all), findingsOf("schema", all)];
  try {
    requireDatabase(database);
    const { database: kind, version, latest, warning } = await schemaState({ database });
    connection.ok(`${kind}, at ${describeDatabase(database)}`);
    if (warning) connection.warn(warning);
    if (version >= latest)
      schema.ok(`Version ${version}, ${version > latest ? "of a newer release, and compatible" : "the latest"}`);
    else schema.fail(`Version ${version}, and this release needs ${latest}. Run "verimux migrate".`);
    return version >= latest;
  } catch (error) {
    connection.fail(messageOf(error));
    return false;
  }
}

async function checkRows(
  options: Globals,
  admin: Admin,
  sources: SourceRow[],
  providers: ProviderRow[],
  all: Diagnosis[],
): Promise<void> {
  const { ok, warn, fail } = findingsOf("rows", all);
  const summary = `${count(sources.length, "source")} and ${count(providers.length, "provider")}`;
  if (sources.length > 0) ok(summary);
  else warn(`${summary}. Add a source with "verimux sources set" or "verimux sources import".`);
  // A row that lacks a price or a secret still takes calls.
  const issues = issuesOf(options, [...sources, ...providers, ...(await admin.offers.list())]);
  const messages = (isMissing: boolean) =>
    some(
      issues.flatMap(({ code, message }) => (["no_price", "no_secret"].includes(code) === isMissing ? message : [])),
      20,
    );
  messages(false).forEach(fail);
  messages(true).forEach(warn);
  const cutOff = withoutProvider(sources, providers);
  if (cutOff.length > 0) fail(`Open, but with no open provider: ${names(cutOff)}`);
  const usage = await admin.usage.all();
  for (const [kind, rows] of Object.entries(usage)) {
    const leaking = rows.filter(hasStranded);
    if (leaking.length > 0)
      warn(`These ${kind} have stranded units, which "verimux usage release" frees: ${names(leaking)}`);
    const full = rows.filter((row) => countersOf(row).some((counter) => roomOf(counter) === 0));
    if (full.length > 0) warn(`These ${kind} are at a limit: ${names(full)}`);
  }
}

function checkAdapters(
  config: VerifierOptions,
  sources: SourceRow[],
  providers: ProviderRow[],
  all: Diagnosis[],
): void {
  const { ok, warn, fail } = findingsOf("adapters", all);
  const adapters = Object.keys(config.providers);
  if (adapters.length > 0) ok(`${some(adapters).join(", ")} (no vendor was called)`);
  else warn("The configuration file has none. Are the vendors' keys in .env?");
  const open = sources.filter((source) => source.open);
  const needed = new Set(open.flatMap(providersOf));
  const missing = providers.filter((row) => row.open && needed.has(row.name) && !adapters.includes(row.name));
  if (missing.length > 0) fail(`Sources name providers that have no adapter: ${names(missing)}`);
  const rowless = adapters.filter((adapter) => !providers.some(({ name }) => name === adapter));
  if (rowless.length > 0) warn(`Their rows were removed, so these count as closed: ${rowless.join(", ")}`);
  const caching = open.filter(({ cacheSeconds }) => cacheSeconds);
  if (caching.length > 0 && !config.secret && !process.env.VERIMUX_SECRET) {
    warn(`With no VERIMUX_SECRET, nothing is cached for: ${names(caching)}`);
  }
}

async function checkChannels(admin: Admin, config: VerifierOptions | undefined, all: Diagnosis[]): Promise<void> {
  const { ok, warn } = findingsOf("channels", all);
  const channels = Object.keys(config?.channels ?? {});
  if (channels.length > 0) ok(`${some(channels).join(", ")}. "verimux alerts test" sends a message through each.`);
  else if (config) warn("The configuration file has none, so alerts are only logged.");
  const deliveries = (await admin.alerts.list()).flatMap((alert) => alert.deliveries);
  const stuck = deliveries.filter(({ state, lastError }) => state !== "delivered" && lastError);
  for (const name of new Set(stuck.map(({ channel }) => channel))) {
    const own = stuck.filter(({ channel }) => channel === name);
    warn(`${quote(name)} has failed to deliver ${count(own.length, "recent alert")}: ${own[0]?.lastError}`);
  }
}

/** Runs every check that can be run. */
export async function examine(options: Globals): Promise<Diagnosis[]> {
  const all: Diagnosis[] = [];
  const adapters = findingsOf("adapters", all);
  const config = await loadConfig(options).catch((error) => {
    const absent = error instanceof Mistake && error.code === "NOT_FOUND" && options.config === undefined;
    (absent ? adapters.warn : adapters.fail)(`Not checked. ${messageOf(error)}`);
    return undefined;
  });
  const database = options.database ?? config?.database;
  if (!(await checkDatabase(database, all))) return all;
  if (options.database === undefined && urlOf(database) !== urlOf()) {
    findingsOf("database", all).warn(
      "The configuration file names a database that most commands will not use. Put it in VERIMUX_DATABASE_URL.",
    );
  }
  // Starting a verifier checks the options, and gives new adapters their rows.
  const usable =
    config && (await withVerifier(options, async () => config).catch((error) => adapters.fail(messageOf(error))));
  await withAdmin({ database, secret: config?.secret }, async (admin) => {
    const [sources, providers] = [await admin.sources.list(), await admin.providers.list()];
    await checkRows(options, admin, sources, providers, all);
    if (usable) checkAdapters(usable, sources, providers, all);
    await checkChannels(admin, usable, all);
  });
  return all;
}
