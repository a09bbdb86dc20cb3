import type { IncomingMessage, ServerResponse } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { z } from "zod";
import type { Verifier } from "../index.js";
import { addressOptions, check, refusal } from "../server/options.js";
import { createApp, send } from "./app.js";
import { problemReply } from "./problem.js";
import { NOT_HTTP, serve } from "./server.js";

/** For a gateway on a port of its own. */
export interface GatewayOptions {
  /** Default: 8421. With 0, any free port. */
  port?: number;
  /** Default: `127.0.0.1`. The gateway speaks plain HTTP, so on any other address put a proxy with TLS before it. */
  host?: string;
}

/** A request handler for node:http and Express, with `fetch` for servers that speak `Request` and `Response`. */
export interface GatewayHandler {
  (request: IncomingMessage, response: ServerResponse): Promise<void>;
  fetch(request: Request): Promise<Response>;
}

/** A gateway that listens on a port of its own. */
export interface RunningGateway {
  /** Such as `http://127.0.0.1:8421`. */
  url: string;
  /** Takes no more requests, and answers those under way. The verifier stays open. */
  close(): Promise<void>;
}

const gatewayOptions = z.strictObject(addressOptions(8421));

/** Any check reads the keys, which must be in memory before the database can go away. */
const loadKeys = (verifier: Verifier) => verifier.keys.check("");

/** `verify()` over HTTP, to mount in your own server. */
export function createGateway(verifier: Verifier): GatewayHandler {
  if (typeof verifier?.verify !== "function") {
    throw refusal("gateway", [{ field: "verifier", message: "must be what createVerifier() resolves to" }]);
  }
  // If this fails, the first request tries again.
  loadKeys(verifier).catch(() => {});
  const app = createApp(verifier);
  // Hono makes the answer to HEAD from that to GET, so it needs a standard `Response`.
  const listener = getRequestListener((request, node) => app.fetch(request, request.method === "HEAD" ? {} : node), {
    overrideGlobalObjects: false,
    // For the health checks of load balancers that speak HTTP/1.0, and name no host.
    hostname: "localhost",
    errorHandler: () => send(problemReply(NOT_HTTP)),
  });
  return Object.assign(listener, { fetch: async (request: Request) => app.fetch(request, {}) });
}

/** Serves `verify()` over HTTP on a port of its own; on the loopback address, unless `host` says otherwise. */
export async function startGateway(verifier: Verifier, options: GatewayOptions = {}): Promise<RunningGateway> {
  const address = check(gatewayOptions, options, "gateway options");
  const handler = createGateway(verifier);
  await loadKeys(verifier);
  return serve(handler, address);
}
