import { type Context, Hono } from "hono";
import { type Admin, type ErrorCode, VerimuxError } from "../index.js";
import { logBug } from "../server/guards.js";
import { byHook, byToken, type Env, fail, knownHosts, ownWrites, smallBodies, strictHeaders } from "./guards.js";
import type { Authorize } from "./options.js";
import { createPages, wholePath } from "./pages.js";
import { createReads } from "./reads.js";
import { createWrites } from "./writes.js";

const STATUSES: Partial<Record<ErrorCode, 404 | 409 | 503>> = {
  UNKNOWN_SOURCE: 404,
  CONFLICT: 409,
  STORE_UNAVAILABLE: 503,
  SHUT_DOWN: 503,
};

function answerError(error: Error, context: Context): Response {
  if (error instanceof VerimuxError) {
    const { code, message, issues } = error;
    return fail(context, STATUSES[code] ?? 400, { code, message, issues });
  }
  logBug("console", error);
  return fail(context, 500, { code: "INTERNAL", message: "The console failed. Its log says where." });
}

interface AppSettings {
  access: string | Authorize;
  basePath: string;
  allowedHosts: readonly string[] | undefined;
}

export function createApp(admin: Admin, { access, basePath, allowedHosts }: AppSettings): Hono<Env> {
  const app = new Hono<Env>({
    getPath(request, options) {
      const path = basePath ? wholePath(request, options?.env) : new URL(request.url).pathname;
      // Nothing is served outside basePath, since the host may guard that path alone.
      if (!`${path}/`.startsWith(`${basePath}/`)) return "/outside";
      return path.slice(basePath.length).replace(/\/$/, "") || "/";
    },
  });
  app.use(strictHeaders, async (context, next) => {
    context.header("cache-control", "no-store");
    await next();
  });
  if (allowedHosts) app.use(knownHosts(allowedHosts));
  // A browser cannot send the token with a page load. The files are the same for everybody, and hold no data.
  if (typeof access === "string") app.use("/api/*", byToken(access));
  else app.use(byHook(access));
  app.post("*", ownWrites(allowedHosts ?? []), smallBodies);
  app.route("/api", createReads(admin));
  app.route("/api", createWrites(admin));
  app.route("/", createPages());

  const message = "The console has nothing here. If it is mounted under a path, give that as basePath.";
  app.notFound((context) => fail(context, 404, { code: "NOT_FOUND", message }));
  app.onError(answerError);
  return app;
}
