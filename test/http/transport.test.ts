import { execFile } from "node:child_process";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { connect } from "node:net";
import { inspect, promisify } from "node:util";
import { gzipSync } from "node:zlib";
import axios from "axios";
import tlsOptions from "smtp-server/lib/tls-options.js";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { send } from "../../src/http/transport.js";
import { context, listen, serve } from "./support.js";

const post = (url, more = {}) => send({ method: "POST", url, body: "张三", signal: context().signal, ...more });
const failure = (url, more?) =>
  post(url, more).then(
    () => expect.unreachable("it was answered"),
    (error) => error,
  );

/** An https server with the self-signed certificate that smtp-server ships for tests. */
function serveTls(handler) {
  const { key, cert } = tlsOptions({});
  return listen(createTlsServer({ key, cert }, handler), "https");
}

afterEach(() => vi.unstubAllEnvs());

describe("responses", () => {
  test.each([
    ['{"a":"张"}', { a: "张" }],
    ['\ufeff{"a":1}', { a: 1 }],
    ["ok", "ok"],
    ["", ""],
    ['{"cut":', '{"cut":'],
  ])("%j is read whatever its status and content type", async (text, body) => {
    const { url } = await serve((_, response) =>
      response.writeHead(500, { "X-Id": "7", "Set-Cookie": ["a=1", "b=2"] }).end(text),
    );
    expect(await post(url)).toMatchObject({ status: 500, body, headers: { "x-id": "7", "set-cookie": "a=1, b=2" } });
  });

  test("a redirect is returned, not followed", async () => {
    const handler = vi.fn((_, response) => response.writeHead(307, { location: "/other" }).end());
    expect((await post((await serve(handler)).url)).status).toBe(307);
    expect(handler).toHaveBeenCalledOnce();
  });

  test.each([false, true])("1 MiB is read and more is refused (gzip: %s)", async (gzip) => {
    const { url } = await serve((request, response) => {
      const body = Buffer.alloc(Number(request.url.slice(1)), "x");
      response.writeHead(200, gzip ? { "content-encoding": "gzip" } : {}).end(gzip ? gzipSync(body) : body);
    });
    expect((await post(`${url}/1048576`)).body).toHaveLength(1048576);
    expect(await failure(`${url}/1048577`)).toMatchObject({ kind: "unavailable", billed: "maybe" });
  });

  test("a body cut short is a failure", async () => {
    const { url } = await serve((_, response) =>
      response.writeHead(200, { "content-length": 99 }).write("0", () => response.destroy()),
    );
    expect(await failure(url)).toMatchObject({ billed: "maybe" });
  });

  test("an abort ends a body that trickles in", async () => {
    const controller = new AbortController();
    const { url, sockets } = await serve((_, response) => response.write("{", () => controller.abort()));
    expect(await failure(url, { signal: controller.signal })).toMatchObject({ billed: "maybe", code: "ERR_CANCELED" });
    await expect.poll(() => sockets[0].destroyed).toBe(true);
  });
});

describe("a request that never left is not billed", () => {
  test("a refused connection, with nothing of the request on the error", async () => {
    const { url, close } = await serve(() => {});
    await close();
    const error = await failure(`${url}/?key=hunter2`, { headers: { authorization: "hunter2" } });
    expect({ ...error }).toEqual({ name: "ProviderError", kind: "unavailable", billed: "no", code: "ECONNREFUSED" });
    expect(inspect(error, { depth: null, showHidden: true })).not.toMatch(/hunter2|张三|127\.0\.0\.1/);
  });

  test("an untrusted certificate, and a port that speaks no TLS", async () => {
    const handler = vi.fn();
    expect(await failure((await serveTls(handler)).url)).toMatchObject({ billed: "no" });
    expect(await failure((await serve(handler)).url.replace("http", "https"))).toMatchObject({ billed: "no" });
    expect(handler).not.toHaveBeenCalled();
  });

  test("a header with a line break", async () => {
    const { url } = await serve(() => {});
    expect(await failure(url, { headers: { a: "1\r\nb: 2" } })).toMatchObject({
      billed: "no",
      code: "ERR_INVALID_CHAR",
    });
  });

  test("but one that was read over TLS may be", async () => {
    vi.stubEnv("NODE_TLS_REJECT_UNAUTHORIZED", "0");
    const { url } = await serveTls((_, response) => response.destroy());
    expect(await failure(url)).toMatchObject({ billed: "maybe", code: "ECONNRESET" });
  });
});

describe("keep-alive", () => {
  test("one connection serves calls in a row", async () => {
    const { url, sockets } = await serve((_, response) => response.end());
    for (let call = 0; call < 5; call++) await post(url);
    expect(sockets).toHaveLength(1);
  });

  test("a socket dropped on reuse is reported, never resent, and not met twice", async () => {
    const used = new Set();
    const handler = vi.fn(({ socket }, response) =>
      used.has(socket) ? socket.destroy() : used.add(socket) && response.end(),
    );
    const { url } = await serve(handler);
    await Promise.all([post(url), post(url), post(url)]);
    expect(await failure(url)).toMatchObject({ billed: "maybe", code: "STALE_SOCKET" });
    expect(handler).toHaveBeenCalledTimes(4);
    for (let call = 0; call < 5; call++) expect((await post(url)).status).toBe(200);
  });

  test("a hint of one second means no reuse", async () => {
    const { url, sockets } = await serve((_, response) => response.writeHead(200, { "keep-alive": "timeout=1" }).end());
    await post(url);
    await post(url);
    expect(sockets).toHaveLength(2);
  });

  test("a longer hint makes us close first", async () => {
    const server = createServer((_, response) => response.writeHead(200, { "keep-alive": "timeout=2" }).end());
    server.keepAliveTimeout = 0;
    const { url, sockets } = await listen(server);
    await post(url);
    await expect.poll(() => sockets[0].destroyed, { timeout: 10_000 }).toBe(true);
  });

  test("axios loads at the first send, and an idle socket does not hold the process", async () => {
    const { url } = await serve((_, response) => response.end());
    const script = `
      import { createRequire } from "node:module";
      const { send } = await import("${new URL("../../dist/http/transport.js", import.meta.url)}");
      const loaded = () => Object.keys(createRequire(import.meta.url).cache).some((path) => path.includes("follow-redirects"));
      const before = loaded();
      await send({ method: "GET", url: "${url}", signal: new AbortController().signal });
      setImmediate(() => console.log(before, loaded(), process.getActiveResourcesInfo().includes("TCPSocketWrap")));`;
    const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", script], { env: {} });
    expect(stdout.trim()).toBe("false true false");
  });
});

describe("proxies", () => {
  async function startProxy(onConnect) {
    const plain = [];
    const server = createServer((request, response) => plain.push(request.url) && response.end("from the proxy"));
    const { url } = await listen(server.on("connect", onConnect));
    for (const name of ["http_proxy", "https_proxy"]) vi.stubEnv(name, url);
    for (const name of ["no_proxy", "NO_PROXY"]) vi.stubEnv(name, "");
    return plain;
  }

  test("https goes through a tunnel, never in clear", async () => {
    vi.stubEnv("NODE_TLS_REJECT_UNAUTHORIZED", "0");
    const { url } = await serveTls((request, response) => response.writeHead(403).end(request.headers.authorization));
    const seen = [];
    const plain = await startProxy((_, client) => {
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      const vendor = connect(Number(new URL(url).port), "127.0.0.1").on("error", () => {});
      client
        .on("data", (chunk) => seen.push(chunk))
        .pipe(vendor)
        .pipe(client);
    });
    expect(await post(url, { headers: { authorization: "hunter2" } })).toMatchObject({ status: 403, body: "hunter2" });
    expect(seen).not.toEqual([]);
    expect(Buffer.concat(seen).toString()).not.toMatch(/hunter2|张三/);
    expect(plain).toEqual([]);
  });

  test.each([403, 407, 502])("a tunnel refused with %i is not the vendor's answer", async (status) => {
    const { url } = await serveTls(() => {});
    await startProxy((_, client) => client.end(`HTTP/1.1 ${status} No\r\ncontent-length: 0\r\n\r\n`));
    expect(await failure(url)).toMatchObject({ kind: "unavailable", billed: "no", code: `PROXY_REFUSED_${status}` });
  });

  test("an abort ends the wait for a tunnel", async () => {
    const controller = new AbortController();
    const { url } = await serveTls(() => {});
    await startProxy(() => controller.abort());
    expect(await failure(url, { signal: controller.signal })).toMatchObject({ billed: "no" });
  });

  test("http goes to the proxy unless NO_PROXY names the host", async () => {
    const { url } = await serve((_, response) => response.end("direct"));
    const plain = await startProxy(() => {});
    expect((await post(url)).body).toBe("from the proxy");
    vi.stubEnv("NO_PROXY", "127.0.0.1");
    expect((await post(url)).body).toBe("direct");
    expect(plain).toEqual([`${url}/`]);
  });
});

test("the host application's axios settings have no effect", async () => {
  const interceptor = vi.fn((config) => config);
  axios.interceptors.request.use(interceptor);
  axios.defaults.headers.common["x-host-token"] = "theirs";
  onTestFinished(() => {
    axios.interceptors.request.clear();
    delete axios.defaults.headers.common["x-host-token"];
  });
  const { url } = await serve((request, response) => response.end(JSON.stringify(request.headers)));
  expect((await post(url)).body).not.toHaveProperty("x-host-token");
  expect(interceptor).not.toHaveBeenCalled();
});
