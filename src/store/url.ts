import { invalid } from "../validate.js";
import type { DatabaseKind } from "./dialect.js";

const KINDS = new Map<string, DatabaseKind>([
  ["file", "sqlite"],
  ["postgresql", "postgresql"],
  ["postgres", "postgresql"],
  ["mysql", "mysql"],
  ["mysql2", "mysql"],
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

/** Other tools put `jdbc:` before the scheme, or a driver's name after it. */
const SCHEME = /^(?:jdbc:)?([a-z\d]+)(?:\+\w+)?:/i;

export function kindOf(url: string): DatabaseKind {
  const kind = KINDS.get(SCHEME.exec(url)?.[1]?.toLowerCase() ?? "");
  if (!kind) throw badUrl("must start with file:, postgresql:// or mysql://");
  return kind;
}

export const ESCAPE_ADVICE = "percent-encode characters such as @ : / ? # & and % in the password";

/** The decoded parts of a server's URL. */
export function parseServerUrl(given: string) {
  const text = given.replace(SCHEME, "$1:");
  try {
    // A URL for a unix socket may name a user and no host.
    const url = new URL(URL.canParse(text) ? text : text.replace("@/", "@localhost/"));
    const [host, user, password, database] = [url.hostname, url.username, url.password, url.pathname.slice(1)].map(
      (part) => decodeURIComponent(part) || undefined,
    );
    // An unescaped "/", "?" or "#" in a password can still parse, with the rest of it where errors would show it.
    const rest = url.pathname + url.search.replace(/[?&](user|username|password)=[^&]*/g, "");
    if (!url.hash && !rest.includes("@")) return { url, host: host?.replace(/^\[|\]$/g, ""), user, password, database };
  } catch {}
  throw badUrl(`is not a valid URL; ${ESCAPE_ADVICE}`);
}
