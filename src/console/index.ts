import { randomBytes } from "node:crypto";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { getRequestListener } from "@hono/node-server";
import type { Admin } from "../index.js";
import { listen } from "../server/listen.js";
import { check } from "../server/options.js";
import { createApp } from "./app.js";
import { type ConsoleOptions, consoleOptions, type StartOptions, startOptions } from "./options.js";

export type { Authorize, ConsoleOptions, StartOptions } from "./options.js";

/** A request handler for node:http and Express, with `fetch` for servers that speak `Request` and `Response`. */
export interface ConsoleHandler {
  (request: IncomingMessage, response: ServerResponse): Promise<void>;
  fetch(request: Request): Promise<Response>;
  /** Open the console with `#token=` and this after its address. Undefined with `authorize`. */
  readonly token: string | undefined;
}

/** A console that listens on a port of its own. */
export interface RunningConsole {
  /** With the token, ready to open. */
  url: string;
  /** Stops serving. The admin stays open. */
  close(): Promise<void>;
}

const newToken = () => randomBytes(24).toString("base64url");

/** A standard request, with the body that a parser such as `express.json()` may have taken from the stream. */
function standardRequest(request: Request, incoming: IncomingMessage & { body?: unknown }): Request {
  const { url, method, headers } = request;
  if (method !== "POST") return new Request(url, { method: method === "TRACE" ? "OPTIONS" : method, headers });
  if (!incoming.readableEnded) return new Request(url, { method, headers, body: request.body, duplex: "half" });
  const { body } = incoming;
  const parsed = new Request(url, {
    method,
    headers,
    body: typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body),
  });
  // It may be that of a compressed body.
  parsed.headers.delete("content-length");
  return parsed;
}

/** The web console, to mount under any path of your own server. */
export function createConsole(admin: Admin, options: ConsoleOptions = {}): ConsoleHandler {
  const { token, authorize, basePath, allowedHosts } = check(consoleOptions, options, "console options");
  const access = authorize ?? token ?? newToken();
  const app = createApp(admin, { access, basePath, allowedHosts });
  const listener = getRequestListener(
    (request, bindings) => {
      const incoming = bindings.incoming as IncomingMessage;
      return app.fetch(standardRequest(request, incoming), { incoming });
    },
    { overrideGlobalObjects: false },
  );
  return Object.assign(listener, {
    fetch: async (request: Request) => app.fetch(request, {}),
    token: typeof access === "string" ? access : undefined,
  });
}

/** Serves the web console on a port of its own; on the loopback address, unless `host` says otherwise. */
export async function startConsole(admin: Admin, options: StartOptions = {}): Promise<RunningConsole> {
  const { port, host, token = newToken(), allowedHosts } = check(startOptions, options, "console options");
  const server = createServer();
  const { origin, isLoopback, close } = await listen(server, { port, host }, "console options");
  // On an address that others can reach, the names that they know it by cannot be guessed.
  server.on("request", createConsole(admin, { token, allowedHosts: allowedHosts ?? (isLoopback ? [] : undefined) }));
  // Browsers send a fragment to nobody, so the token reaches no access log or Referer.
  return { url: `${origin}/#token=${encodeURIComponent(token)}`, close: () => close() };
}
