import { hash, timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { isIP } from "node:net";
import type { Context, MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { secureHeaders } from "hono/secure-headers";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { bearerToken, isJson } from "../server/guards.js";
import type { Authorize } from "./options.js";
import type { Failure } from "./protocol.js";

export interface Env {
  Bindings: { incoming?: IncomingMessage & { originalUrl?: string } };
  /** Who is asking, for the history. */
  Variables: { user: string };
}

const MAX_BODY_BYTES = 64 * 1024;
const NAMELESS = "console";
const SIGN_IN_FIRST = "You are not signed in, or may not open the console.\n你尚未登录，或无权访问控制台。\n";

export const fail = (context: Context, status: ContentfulStatusCode, error: Failure) => context.json({ error }, status);

export const strictHeaders = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    scriptSrc: ["'self'"],
    styleSrc: ["'self'"],
    imgSrc: ["'self'"],
    connectSrc: ["'self'"],
    baseUri: ["'none'"],
    formAction: ["'none'"],
    frameAncestors: ["'none'"],
    requireTrustedTypesFor: ["'script'"],
  },
  xFrameOptions: "DENY",
  // These two would bind the whole of the host's site, which is not the console's to decide.
  strictTransportSecurity: false,
  originAgentCluster: false,
});

/** Against DNS rebinding, which needs a name that somebody else controls. */
export function knownHosts(allowed: readonly string[]): MiddlewareHandler {
  return async (context, next) => {
    const { hostname } = new URL(context.req.url);
    if (hostname === "localhost" || isIP(hostname.replace(/^\[|\]$/g, "")) || allowed.includes(hostname)) return next();
    return fail(context, 403, { code: "WRONG_HOST", message: "This host name is not in allowedHosts." });
  };
}

/** A form cannot send JSON, and browsers say where a script's request comes from, whatever CORS the host allows. */
export function ownWrites(allowedHosts: readonly string[]): MiddlewareHandler {
  function isForeign({ req }: Context): boolean {
    const site = req.header("sec-fetch-site");
    if (site) return site !== "same-origin";
    const origin = req.header("origin");
    if (origin === undefined) return false;
    if (!URL.canParse(origin)) return true;
    const { host, hostname } = new URL(origin);
    return host !== new URL(req.url).host && !allowedHosts.includes(hostname);
  }
  return async (context, next) => {
    if (isForeign(context)) {
      return fail(context, 403, { code: "CROSS_SITE", message: "Only the console's own pages may write." });
    }
    if (isJson(context.req.header("content-type"))) return next();
    return fail(context, 415, { code: "NOT_JSON", message: "The body must be application/json." });
  };
}

export const smallBodies = bodyLimit({
  maxSize: MAX_BODY_BYTES,
  onError: (context) => fail(context, 413, { code: "TOO_LARGE", message: "The body must be at most 64 KiB." }),
});

export function byToken(token: string): MiddlewareHandler<Env> {
  // Digests are of one length, so the comparison gives away neither the token nor its length.
  const digest = (text: string) => hash("sha256", text, "buffer");
  const expected = digest(token);
  return async (context, next) => {
    const given = bearerToken(context.req.header("authorization"));
    if (!timingSafeEqual(digest(given), expected)) {
      context.header("www-authenticate", "Bearer");
      return fail(context, 401, { code: "WRONG_TOKEN", message: "The token is missing or wrong." });
    }
    context.set("user", NAMELESS);
    return next();
  };
}

export function byHook(authorize: Authorize): MiddlewareHandler<Env> {
  return async (context, next) => {
    const verdict = await authorize(context.req.raw, context.env.incoming);
    const user = verdict === true ? NAMELESS : verdict;
    if (typeof user !== "string" || user === "") {
      if (context.req.header("accept")?.includes("text/html")) return context.text(SIGN_IN_FIRST, 403);
      return fail(context, 403, { code: "FORBIDDEN", message: "You are not allowed to do this." });
    }
    // The history takes one short line.
    context.set("user", user.slice(0, 100).replace(/[\p{Cc}\p{Cs}\uFFFD]/gu, "?"));
    return next();
  };
}
