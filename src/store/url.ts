import { z } from "zod";
import { invalid, parseConfig } from "../validate.js";
import type { DatabaseKind } from "./dialect.js";

const KINDS = new Map<string, DatabaseKind>([
  ["file", "sqlite"],
  ["postgresql", "postgresql"],
  ["postgres", "postgresql"],
  ["mysql", "mysql"],
  ["mariadb", "mysql"],
]);

/** Never repeats the URL, which may hold a password. */
export const badUrl = (message: string) => invalid("INVALID_CONFIG", "options", [{ field: "database", message }]);

/** The URL to use: the given one, else the environment's, else a local file. */
export function databaseUrl(given: string | undefined): string {
  const url = given ?? (process.env.VERIMUX_DATABASE_URL || undefined);
  if (url !== undefined) return url.trim();
  if (process.env.NODE_ENV === "production") {
    throw badUrl(
      "must be named in production, here or in VERIMUX_DATABASE_URL: the default file is private to one disk, " +
        "so each container would get the whole limit",
    );
  }
  return "file:./verimux.db";
}

export function kindOf(url: string): DatabaseKind {
  const kind = KINDS.get(/^([a-z]+):/i.exec(url)?.[1]?.toLowerCase() ?? "");
  if (!kind) throw badUrl("must start with file:, postgresql:// or mysql://");
  return kind;
}

const ESCAPE = "percent-encode characters such as @ : / ? # & and % in the password";

export function parseServerUrl(text: string): URL {
  try {
    // A URL for a unix socket may name a user and no host.
    const url = new URL(URL.canParse(text) ? text : text.replace("@/", "@localhost/"));
    decodeURIComponent(url.username + url.password + url.pathname);
    // An unescaped "/", "?" or "#" in a password can still parse, with the rest of it where errors would show it.
    if (!url.hash && !(url.pathname + url.search).includes("@")) return url;
  } catch {}
  throw badUrl(`is not a valid URL; ${ESCAPE}`);
}

export function parseParameters<T>(schema: z.ZodType<T>, given: Record<string, string>): T {
  // What follows an unescaped "&" in a password looks like a parameter, so it must not be named.
  if ("password" in given && !schema.safeParse(given).success) {
    throw badUrl(`has a parameter that is unknown or wrong; ${ESCAPE}`);
  }
  return parseConfig(schema, given, "database URL parameters");
}

const count = (min: number, max: number) => z.coerce.number().int().min(min).max(max).optional();

/** URL parameters that both servers take. */
export const poolParameters = {
  connection_limit: count(1, 100),
  connect_timeout: count(1, 600),
  pool_timeout: count(0, 600),
};

export function poolOf(parameters: { connection_limit?: number; connect_timeout?: number }) {
  return {
    poolSize: parameters.connection_limit ?? 4,
    connectTimeoutMs: parameters.connect_timeout && parameters.connect_timeout * 1000,
  };
}
