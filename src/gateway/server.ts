// The gateway's own HTTP server: its time limits, the requests that never reach a route, and its shutdown.
import { createServer, type IncomingMessage, type ServerResponse, STATUS_CODES } from "node:http";
import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { listen } from "../server/listen.js";
import { HttpProblem, problemReply } from "./problem.js";

const TIME_LIMITS = {
  headersTimeout: 5000,
  requestTimeout: 10_000,
  connectionsCheckingInterval: 500,
  // Longer than the 60 s of common proxies, which would otherwise send requests into connections that are closing.
  keepAliveTimeout: 75_000,
};

export const NOT_HTTP = new HttpProblem("INVALID_INPUT", "The request is not valid HTTP.");
const CLIENT_ERRORS: Record<string, HttpProblem> = {
  ERR_HTTP_REQUEST_TIMEOUT: new HttpProblem("TOO_SLOW", "The headers must arrive within 5 s."),
  HPE_HEADER_OVERFLOW: new HttpProblem("HEADERS_TOO_LARGE", "The headers are too large."),
};

/** Node's own answers to these have no body. */
function answerClientError({ code = "" }: NodeJS.ErrnoException, socket: Duplex): void {
  if (socket.writable) {
    const { status, headers, body } = problemReply(CLIENT_ERRORS[code] ?? NOT_HTTP);
    const all = Object.entries({ ...headers, "content-length": Buffer.byteLength(body), connection: "close" });
    const lines = [`HTTP/1.1 ${status} ${STATUS_CODES[status]}`, ...all.map(([name, value]) => `${name}: ${value}`)];
    socket.write(`${lines.join("\r\n")}\r\n\r\n${body}`);
  }
  socket.destroy();
}

/** `handle` resolves once it has answered, and never rejects. */
export async function serve(
  handle: (request: IncomingMessage, response: ServerResponse) => Promise<void>,
  address: { port: number; host: string },
) {
  /** The latest response of each connection. A Set of them all would keep them alive until a full collection. */
  const latest = new Map<Socket, ServerResponse>();
  let underWay = 0;
  /** Set once `close()` has been called. */
  let onIdle: (() => void) | undefined;
  const server = createServer(TIME_LIMITS, async (request, response) => {
    if (onIdle) response.shouldKeepAlive = false;
    latest.set(request.socket, response);
    underWay++;
    await handle(request, response);
    if (--underWay === 0) onIdle?.();
  });
  server.on("clientError", answerClientError);
  server.on("connection", (socket) => socket.once("close", () => latest.delete(socket)));
  const listening = await listen(server, address, "gateway options");

  function finish(): Promise<void> {
    for (const response of latest.values()) response.shouldKeepAlive = false;
    return new Promise((resolve) => {
      onIdle = resolve;
      if (underWay === 0) resolve();
    });
  }

  let closing: Promise<void> | undefined;
  return {
    url: listening.origin,
    close() {
      closing ??= listening.close(finish());
      return closing;
    },
  };
}
