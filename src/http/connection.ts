import http from "node:http";
import https from "node:https";
import { context, createContextKey } from "@opentelemetry/api";

/** The key by which OpenTelemetry's SDK is told to record no span, and to add no trace or baggage header. */
const SUPPRESS_TRACING = createContextKey("OpenTelemetry SDK Context Key SUPPRESS_TRACING");

/**
 * A request that the host application's monitoring cannot read the URL of, since that may hold a person or a key.
 * Tracers either wrap `http.request`, which this does not call, or read `path` from Node's diagnostics channels.
 */
class UntracedRequest extends http.ClientRequest {
  readonly #path: string;

  constructor(options: http.RequestOptions, onResponse: (response: http.IncomingMessage) => void) {
    super({ ...options, path: "/" }, onResponse);
    this.#path = options.path ?? "/";
  }

  override write(body: unknown): boolean {
    return this.#withPath(() => super.write(body));
  }

  override end(body?: unknown): this {
    return this.#withPath(() => super.end(body));
  }

  /** The first write makes the request line. The channels are told only later, once there is a socket. */
  #withPath<T>(write: () => T): T {
    this.path = this.#path;
    const result = write();
    this.path = "/";
    return result;
  }
}

/** Opens one request for axios, as its `transport`, and watches how far it gets. It never follows a redirect. */
export class Connection {
  /** Whether a connection to the vendor stood, so that it may have read the request. */
  connected = false;
  reused = false;
  answered = false;
  tunnelled = false;
  readonly #headers: Record<string, string> | undefined;

  constructor(headers: Record<string, string> | undefined) {
    this.#headers = headers;
  }

  request(options: http.RequestOptions, onResponse: (response: http.IncomingMessage) => void): http.ClientRequest {
    // Added here, Node refuses a bad header value; axios would alter it silently, and slowly.
    options.headers = { ...options.headers, ...this.#headers };
    const secure = options.protocol === "https:";
    // For a proxy, axios swaps in an agent of its own, which without `https.request` must be told to use TLS.
    this.tunnelled = secure && !(options.agent instanceof https.Agent);
    if (this.tunnelled) {
      Object.assign(options.agent as object, { protocol: "https:", defaultPort: 443 });
      Object.assign(options, { secureEndpoint: true });
    }
    const request = context.with(
      context.active().setValue(SUPPRESS_TRACING, true),
      () =>
        new UntracedRequest(options, (response) => {
          this.answered = true;
          onResponse(response);
        }),
    );
    this.reused = this.connected = request.reusedSocket;
    if (!this.reused) {
      request.once("socket", (socket) => {
        socket.once(secure ? "secureConnect" : "connect", () => {
          this.connected = true;
        });
      });
    }
    return request;
  }
}
