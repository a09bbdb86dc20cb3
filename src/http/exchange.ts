import { AxiosHeaders, getAdapter } from "axios";
import { ProviderError } from "../errors.js";
import { agentsFor, avoidReuse } from "./agents.js";
import { ACCEPTED_CODINGS, MAX_BODY_BYTES, readBody } from "./body.js";
import { Connection } from "./connection.js";
import { type HttpRequest, type HttpResponse, STALE_SOCKET } from "./message.js";
import { proxyFor } from "./proxy.js";

/** Node 20 takes this hint for "never expires", and such a socket has no safe idle time anyway. */
const BRIEF_KEEP_ALIVE = /^timeout=[01]\b/;

// The adapter alone: no config merging, and none of the host application's defaults or interceptors.
const adapter = getAdapter("http");

/** Only Node's or axios's constant is kept: their errors hold the URL, the headers and the body. */
function codeOf(error: unknown): string {
  const { code }: { code?: unknown } = Object(error);
  return typeof code === "string" && /^[A-Z][A-Z0-9_]{1,63}$/.test(code) ? code : "ERR_NETWORK";
}

const failure = ({ connected }: Connection, code: string) =>
  new ProviderError("unavailable", { billed: connected ? "maybe" : "no", code });

/** The body of `send`, in a module of its own so that axios loads at first use. */
export async function exchange({ method, url, headers, body, signal }: HttpRequest): Promise<HttpResponse> {
  const connection = new Connection(headers);
  // axios's adapter would reject, and send the request all the same.
  if (signal.aborted) throw failure(connection, "ERR_CANCELED");
  try {
    const agents = agentsFor(url);
    const { status, data, ...response } = await adapter({
      method,
      url,
      headers: new AxiosHeaders({ "Accept-Encoding": ACCEPTED_CODINGS }),
      data: body,
      signal,
      transport: connection,
      proxy: proxyFor(url),
      httpAgent: agents.http,
      httpsAgent: agents.https,
      responseType: "arraybuffer",
      decompress: false,
      maxContentLength: MAX_BODY_BYTES,
    });
    // A refused tunnel comes back as the proxy's own response. Its 403 is not the vendor's, and must not park it.
    if (connection.tunnelled && !connection.connected) throw failure(connection, `PROXY_REFUSED_${status}`);

    const received = { ...response.headers } as Record<string, string>;
    if (received["set-cookie"]) received["set-cookie"] = [received["set-cookie"]].flat().join(", ");
    if (BRIEF_KEEP_ALIVE.test(received["keep-alive"] ?? "")) avoidReuse(url);
    return { status, headers: received, body: readBody(data, received) };
  } catch (error) {
    if (error instanceof ProviderError) throw error;
    const code = codeOf(error);
    // The vendor may have closed the idle socket, or read the request and died. Nothing tells the two apart.
    const stale = connection.reused && !connection.answered && (code === "ECONNRESET" || code === "EPIPE");
    if (stale) avoidReuse(url);
    throw failure(connection, stale ? STALE_SOCKET : code);
  }
}
