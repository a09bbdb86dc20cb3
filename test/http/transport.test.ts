import { execFile } from "node:child_process";
import dns from "node:dns";
import http, { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { connect } from "node:net";
import { inspect, promisify } from "node:util";
import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from "node:zlib";
import axios from "axios";
import tlsOptions from "smtp-server/lib/tls-options.js";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { proxyFor } from "../../src/http/proxy.js";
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

  const reply = async (bytes, headers) =>
    (await serve((_, response) => response.writeHead(200, headers).end(bytes))).url;
  const utf16 = Buffer.from("\ufeff一致", "utf16le");

  test.each([
    ["text/plain; charset=gbk", Buffer.from("d2bbd6c2", "hex"), "一致"],
    ['application/json;Charset="GB2312"', Buffer.from("22fe9f9534b235d55c22", "hex"), "䶮𠮷誠"],
    ["text/plain; charset=big5", Buffer.from("a440ad50", "hex"), "一致"],
    ["text/plain; charset=iso-8859-1", Buffer.from("Zoë", "latin1"), "Zoë"],
    ["text/plain; charset=iso-8859-1", Buffer.from("一致"), "一致"],
    ["text/plain; charset=gbk", Buffer.from("\ufeff一致"), "一致"],
    ["text/plain; charset=none", Buffer.from("一致"), "一致"],
    ["text/plain", utf16, "一致"],
    ["text/plain; charset=utf-16", Buffer.from(utf16).swap16(), "一致"],
  ])("%s is decoded (%#)", async (type, bytes, text) => {
    expect((await post(await reply(bytes, { "content-type": type }))).body).toBe(text);
  });

  test("an integer that a double would round keeps its digits", async () => {
    const text = String.raw`{"id":20270104123456789012,"n":[-9007199254740993,9007199254740991,0.12345678901234567],"s":"\": 12345678901234567890"}`;
    expect((await post(await reply(text))).body).toEqual({
      id: "20270104123456789012",
      n: ["-9007199254740993", 9007199254740991, 0.12345678901234566],
      s: '": 12345678901234567890',
    });
  });

  test.each([
    ["GZIP", gzipSync],
    ["deflate", deflateSync],
    ["deflate", deflateRawSync],
    ["br", brotliCompressSync],
    ["gzip, br", (text) => brotliCompressSync(gzipSync(text))],
  ])("%s is read whole or not at all (%#)", async (coding, compress) => {
    const [bytes, headers] = [compress("1 is not 10, nor 100"), { "content-encoding": coding }];
    expect((await post(await reply(bytes, headers))).body).toBe("1 is not 10, nor 100");
    expect(await failure(await reply(bytes.subarray(0, -9), headers))).toMatchObject({ billed: "maybe" });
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
      const { send } = await import("${new URL("../../build/http/transport.js", import.meta.url)}");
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

  test.each(["http", "https"])("a proxy's password is decoded, for %s", async (scheme) => {
    const seen = [];
    const note = ({ headers }) => seen.push(atob(headers["proxy-authorization"].slice(6)));
    const proxy = createServer((request, response) => note(request) && response.end());
    const { url } = await listen(proxy.on("connect", (request, client) => note(request) && client.destroy()));
    vi.stubEnv("no_proxy", ",");
    // With no scheme, which means http.
    vi.stubEnv(`${scheme}_proxy`, url.replace("http://", "corp%5Cops:p%40ss%2540@"));
    await post(url.replace("http", scheme)).catch(() => {});
    expect(seen).toEqual(["corp\\ops:p@ss%40"]);
  });

  test("a SOCKS proxy is named in the error, and nothing is sent", async () => {
    const { url, sockets } = await serve(() => {});
    for (const name of ["http_proxy", "HTTP_PROXY", "no_proxy", "NO_PROXY"]) vi.stubEnv(name, "");
    vi.stubEnv("all_proxy", url.replace("http://", "socks5://me:hunter2@"));
    expect(await failure(url)).toMatchObject({ billed: "no", code: `PROXY_UNSUPPORTED:socks5:${new URL(url).host}` });
    expect(sockets).toEqual([]);
  });

  test.each([
    ["https://api.vendor.example", ["*", "vendor.example", "a, .VENDOR.example", "*.vendor.example:443"], true],
    ["https://api.vendor.example", ["endor.example", "vendor.example:80", "10.0.0.0/8", ".", "10.0.0.0/99"], false],
    ["https://10.1.2.3:8443", ["10.0.0.0/8", "10.1.2.3", "10.1.2.3:8443"], true],
    ["https://10.1.2.3", ["10.0.0.0/16", "10.1.2.30", "::/0x", "10.0.0.0/99"], false],
    ["https://[fd00::1]", ["fd00::/8", "fd00:0::1", "[fd00::1]:443"], true],
    ["https://127.0.0.1", ["localhost", "::1"], true],
  ])("for %s, no_proxy of %j exempts: %s", (url, lists, exempt) => {
    vi.stubEnv("https_proxy", "http://proxy.example");
    for (const list of lists) {
      vi.stubEnv("no_proxy", list);
      expect(proxyFor(url) === false, list).toBe(exempt);
    }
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

test("a name that does not resolve holds one thread, and other names still resolve", async () => {
  const { url } = await serve((_, response) => response.end("ok"));
  // Node runs two lookups at a time, and queues the rest.
  const blocked = [];
  const lookup = vi.spyOn(dns, "lookup").mockImplementation((name, { all }, callback) => {
    if (name === "stuck.test" || blocked.length >= 2) blocked.push(callback);
    else setImmediate(callback, null, all ? [{ address: "127.0.0.1", family: 4 }] : "127.0.0.1", 4);
  });
  onTestFinished(() => lookup.mockRestore());
  vi.stubEnv("no_proxy", "*");
  const stuck = Array.from({ length: 20 }, () => failure(url.replace("127.0.0.1", "stuck.test")));
  await vi.waitUntil(() => blocked.length);
  expect((await post(url.replace("127.0.0.1", "healthy.test"))).body).toBe("ok");
  expect(blocked).toHaveLength(1);
  blocked.pop()(Object.assign(new Error(), { code: "EAI_AGAIN" }));
  for (const error of await Promise.all(stuck)) expect(error).toMatchObject({ billed: "no", code: "EAI_AGAIN" });
  // A failure is not remembered.
  const again = failure(url.replace("127.0.0.1", "stuck.test"));
  (await vi.waitUntil(() => blocked.pop()))(new Error());
  await again;
});

test("the host application's global agent and wrappers of http.request have no effect", async () => {
  const spies = [vi.spyOn(http, "request"), vi.spyOn(http.globalAgent, "addRequest")];
  onTestFinished(() => vi.restoreAllMocks());
  expect((await post((await serve((_, response) => response.end("ok"))).url)).body).toBe("ok");
  for (const spy of spies) expect(spy).not.toHaveBeenCalled();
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
