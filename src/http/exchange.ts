import http from "node:http";
import https from "node:https";
import { AxiosHeaders, getAdapter } from "axios";
import { ProviderError } from "../errors.js";
import { agentsFor, avoidReuse } from "./agents.js";
import { type HttpRequest, type HttpResponse, STALE_SOCKET } from "./message.js";

const MAX_RESPONSE_BYTES = 1024 * 1024;
/** Node 20 takes this hint for "never expires", and such a socket has no safe idle time anyway. */
const BRIEF_KEEP_ALIVE = /^timeout=[01]\b/;

// The adapter alone: no config merging, and none of the host application's defaults or interceptors.
const adapter = getAdapter("http");

/** Opens the request for axios, and watches how far it gets. It never follows a redirect. */
class Wire {
  /** Whether a connection to the vendor stood, so that it may have read the request. */
  connected = false;
  reused = false;
  answered = false;
  tunnelled = false;
  readonly #headers: HttpRequest["headers"];

  constructor(headers: HttpRequest["headers"]) {
    this.#headers = headers;
  }

  request(options: http.RequestOptions, onResponse: (response: http.IncomingMessage) => void): http.ClientRequest {
    // Added here, Node refuses a bad header value; axios would alter it silently, and slowly.
    options.headers = { ...options.headers, ...this.#headers };
    const secure = options.protocol === "https:";
    // For a proxy, axios swaps in an agent of its own.
    this.tunnelled = secure && !(options.agent instanceof https.Agent);
    const request = (secure ? https : http).request(options, (response) => {
      this.answered = true;
      onResponse(response);
    });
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

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** Only Node's or axios's constant is kept: their errors hold the URL, the headers and the body. */
function codeOf(error: unknown): string {
  const code = error instanceof Error && "code" in error ? error.code : undefined;
  return typeof code === "string" && /^[A-Z][A-Z0-9_]{1,63}$/.test(code) ? code : "ERR_NETWORK";
}

const failure = (wire: Wire, code: string) =>
  new ProviderError("unavailable", { billed: wire.connected ? "maybe" : "no", code });

/** The body of `send`, in a module of its own so that axios loads at first use. */
export async function exchange({ method, url, headers, body, signal }: HttpRequest): Promise<HttpResponse> {
  const wire = new Wire(headers);
  // axios's adapter would reject, and send the request all the same.
  if (signal.aborted) throw failure(wire, "ERR_CANCELED");
  let response: Awaited<ReturnType<typeof adapter>>;
  try {
    const agents = agentsFor(url);
    response = await adapter({
      method,
      url,
      headers: new AxiosHeaders(),
      data: body,
      signal,
      transport: wire,
      httpAgent: agents.http,
      httpsAgent: agents.https,
      maxContentLength: MAX_RESPONSE_BYTES,
    });
  } catch (error) {
    const code = codeOf(error);
    // The vendor may have closed the idle socket, or read the request and died. Nothing tells the two apart.
    const stale = wire.reused && !wire.answered && (code === "ECONNRESET" || code === "EPIPE");
    if (stale) avoidReuse(url);
    throw failure(wire, stale ? STALE_SOCKET : code);
  }
  // A refused tunnel comes back as the proxy's own response. Its 403 is not the vendor's, and must not park it.
  if (wire.tunnelled && !wire.connected) throw failure(wire, `PROXY_REFUSED_${response.status}`);

  const received = { ...response.headers } as Record<string, string>;
  if (received["set-cookie"]) received["set-cookie"] = [received["set-cookie"]].flat().join(", ");
  if (BRIEF_KEEP_ALIVE.test(received["keep-alive"] ?? "")) avoidReuse(url);
  return { status: response.status, headers: received, body: parse(response.data) };
}
