import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { Admin, Verifier, VerifierOptions } from "../index.js";
import { Mistake, messageOf } from "./failure.js";
import { note } from "./text.js";

/** The options that every command takes. */
export interface Globals {
  database?: string;
  config?: string;
  json?: boolean;
  language?: "en" | "zh";
}

export const CONFIG_FILE = "verimux.config.mjs";
export const DEFAULT_DATABASE = "file:./verimux.db";

/** Loaded when a command runs, which keeps `--help` fast. */
export const library = () => import("../index.js");

const quiet = () => {};
const warn = (_fields: object, message: string) => note(`verimux: ${message}`);
const logger = { debug: quiet, info: quiet, warn, error: warn };

/** The URL that the library will use for this `database` option. */
export const urlOf = (database?: string) => (database ?? (process.env.VERIMUX_DATABASE_URL || DEFAULT_DATABASE)).trim();

function sqlitePath(url: string): string | undefined {
  if (!/^file:/i.test(url)) return undefined;
  try {
    return resolve(/^file:\/\/\//i.test(url) ? fileURLToPath(url) : url.slice("file:".length));
  } catch (error) {
    throw new Mistake("INVALID_CONFIG", `The database's URL is not valid: ${messageOf(error)}.`);
  }
}

/** Where the database is, with no credentials. Call it for a server only once the library has accepted the URL. */
export function describeDatabase(database?: string): string {
  const url = urlOf(database).replace(/^jdbc:/i, "");
  if (!URL.canParse(url)) return "the database";
  const { protocol, host, pathname } = new URL(url);
  return sqlitePath(url) ?? `${protocol}//${host}${pathname}`;
}

/** Whether this is a SQLite file that opening would create. */
export function isMissing(database?: string): boolean {
  const path = sqlitePath(urlOf(database));
  return path !== undefined && !existsSync(path);
}

export function requireDatabase(database?: string): void {
  if (!isMissing(database)) return;
  throw new Mistake(
    "NO_DATABASE",
    `There is no database at ${describeDatabase(database)}. Name the right one with --database or ` +
      'VERIMUX_DATABASE_URL, or create this one with "verimux migrate".',
  );
}

/** For a command that may be the first thing done to a database. It never upgrades one that others may be using. */
export async function createIfEmpty({ database }: Globals): Promise<void> {
  const { schemaState, migrate } = await library();
  if ((await schemaState({ database })).version > 0) return;
  await migrate({ database });
  note(`Created a new, empty database at ${describeDatabase(database)}.`);
}

async function closing<Service extends Admin, T>(service: Service, work: (service: Service) => Promise<T>) {
  try {
    return await work(service);
  } finally {
    await service.close();
  }
}

/** Runs `work` on the database alone. */
export async function withAdmin<T>(
  options: Globals & { secret?: string },
  work: (admin: Admin) => Promise<T>,
): Promise<T> {
  const { database, secret } = options;
  requireDatabase(database);
  const { createAdmin } = await library();
  return closing(await createAdmin({ database, secret, migrate: "check", logger }), work);
}

export async function loadConfig({ config = CONFIG_FILE }: Globals): Promise<VerifierOptions> {
  const path = resolve(config);
  if (!existsSync(path)) {
    throw new Mistake("NOT_FOUND", `There is no ${path}. Write one with "verimux init", or name it with --config.`);
  }
  const { default: options } = await import(pathToFileURL(path).href).catch((error) => {
    throw new Mistake("INVALID_CONFIG", `Cannot load ${config}: ${messageOf(error).split("\n")[0]}`);
  });
  if (typeof options?.providers === "object") return options;
  throw new Mistake("INVALID_CONFIG", `${config} must export, as its default, the options of createVerifier().`);
}

/** The configuration file's secret, if there is such a file. */
export const configuredSecret = async (options: Globals) =>
  options.config || existsSync(CONFIG_FILE) ? (await loadConfig(options)).secret : undefined;

/** Runs `work` with the adapters and channels of the configuration file. */
export async function withVerifier<T>(options: Globals, work: (verifier: Verifier) => Promise<T>): Promise<T> {
  const config = await loadConfig(options);
  const database = options.database ?? config.database;
  if (typeof (database ?? "") === "string") requireDatabase(database);
  const { createVerifier } = await library();
  return closing(await createVerifier({ logger, ...config, database, migrate: "check", jobs: false }), work);
}
