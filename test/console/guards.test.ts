import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { createConsole, startConsole } from "verimux/console";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { failure, setUp } from "../support/verifier.js";
import { send, serve, setUpConsole, start, TOKEN } from "./support.js";

const CLOSE = { scope: "source", name: "shop", open: false };
const READS =
  "status last-hour overview sources source provider row history alerts calls costs costs.csv keys jobs jobs/";
const WRITES = "may-write save open remove release resend create-key revoke-key";
const isOpen = async (verifier) => (await verifier.sources.get("shop")).open;
const verifierOf = async () => (await setUp("sqlite", { jobs: false })).verifier;

describe("on a port of its own", () => {
  test("listens on loopback with a new token each time, and leaves the globals alone", async () => {
    const globals = [Request, Response];
    const verifier = await verifierOf();
    const [one, two] = [await start(verifier, { token: undefined }), await start(verifier, { token: undefined })];
    expect(one.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/#token=[\w-]{32}$/);
    const bearer = ({ url }) => ({ authorization: `Bearer ${url.split("=")[1]}` });
    expect((await one.api("overview", undefined, bearer(one))).status).toBe(200);
    expect((await one.api("overview", undefined, bearer(two))).status).toBe(401);
    expect([Request, Response]).toEqual(globals);
    await one.close();
    expect((await failure(one.api("overview"))).code).toMatch(/^ECONN/);
  });

  test("names the option that is wrong, and never the token", async () => {
    const { verifier, base } = await setUpConsole();
    const message = async (options) => (await failure(startConsole(verifier, options))).message;
    expect(await message({ port: Number(new URL(base).port) })).toMatch(/port: .* it is in use/);
    expect(await message({ token: "hunter2" })).toBe(
      "Invalid console options: token: must be 16 to 512 visible ASCII characters",
    );
    expect(await message({ token: "" })).toContain("token:");
    expect(await message({ prot: 1 })).toContain("prot");
    expect(() => createConsole(verifier, { token: TOKEN, authorize: () => true })).toThrow("cannot go with authorize");
    expect(() => createConsole(verifier, { basePath: "ops" })).toThrow("basePath");
  });

  test("every route needs the token, in the header", async () => {
    const { api, verifier } = await setUpConsole();
    for (const authorization of ["", "Bearer ", `Bearer ${TOKEN}x`, `Bearer ${TOKEN.slice(0, -1)}`, TOKEN]) {
      for (const path of [...READS.split(" "), `overview?token=${TOKEN}`]) {
        expect((await api(path, undefined, { authorization })).status).toBe(401);
      }
      for (const path of WRITES.split(" ")) {
        expect((await api(path, CLOSE, { authorization })).status).toBe(401);
      }
    }
    expect(await isOpen(verifier)).toBe(true);
  });

  test("answers only to host names that it knows", async () => {
    const { api, base, verifier } = await setUpConsole();
    expect((await api("overview", undefined, { host: "other.example" })).json.error.code).toBe("WRONG_HOST");
    expect((await send(base, { headers: { host: "localhost.example" } })).status).toBe(403);
    for (const host of ["localhost:9", "[::1]:9"]) expect((await send(base, { headers: { host } })).status).toBe(200);
    const proxied = await start(verifier, { allowedHosts: ["Ops.example"] });
    expect((await proxied.api("overview", undefined, { host: "ops.example" })).status).toBe(200);
    expect((await proxied.api("open", CLOSE, { origin: "https://ops.example" })).status).toBe(200);
  });

  test("refuses writes from other sites, from forms, and of great size", async () => {
    const { api, base, verifier } = await setUpConsole();
    const large = { ...CLOSE, name: "x".repeat(70_000) };
    for (const [body, headers, status] of [
      [CLOSE, { origin: "https://other.example" }, 403],
      [CLOSE, { origin: "http://127.0.0.1:1" }, 403],
      [CLOSE, { origin: "null" }, 403],
      [CLOSE, { "sec-fetch-site": "same-site" }, 403],
      [CLOSE, { "content-type": "text/plain; application/json" }, 415],
      [large, {}, 413],
      [large, { "transfer-encoding": "chunked" }, 413],
      ["{", {}, 400],
    ]) {
      expect((await api("open", body, { connection: "close", ...headers })).status, JSON.stringify(headers)).toBe(
        status,
      );
    }
    expect(await isOpen(verifier)).toBe(true);
    expect((await api("open", CLOSE, { origin: base.slice(0, -1), "transfer-encoding": "chunked" })).status).toBe(200);
    expect(await isOpen(verifier)).toBe(false);
  });

  test("serves its own files only, with a strict policy and the libraries' licences", async () => {
    const { api, base } = await setUpConsole();
    const page = await send(base, { headers: { authorization: "" } });
    expect(page.text).not.toMatch(/https?:|<style|style=|<script(?![^>]* src=)/);
    for (const { headers } of [page, await api("overview"), await api("nothing")]) {
      expect(headers["content-security-policy"]).toMatch(/^default-src 'none'; script-src 'self'; style-src 'self';/);
      expect(headers).toMatchObject({ "referrer-policy": "no-referrer", "x-content-type-options": "nosniff" });
    }
    expect((await api("overview")).headers["cache-control"]).toBe("no-store");
    const script = await send(`${base}console.js`);
    expect(script.text.match(/Permission is hereby granted/g)).toHaveLength(2);
    expect((await send(`${base}console.js`, { headers: { "if-none-match": script.headers.etag } })).status).toBe(304);
    expect((await send(`${base}..%2findex.js`)).status).toBe(404);
  });
});

describe("mounted", () => {
  test("under basePath in node:http", async () => {
    const verifier = await verifierOf();
    const origin = await serve(createConsole(verifier, { token: TOKEN, basePath: "/api/运维/" }));
    const base = new URL(`${origin}/api/运维`).href;
    expect(new URL(/ src="(.*?)"/.exec((await send(base)).text)[1], base).href).toBe(`${base}/console.js`);
    expect((await send(`${base}/`)).text).toContain("console.js");
    expect((await send(`${base}/api/overview`, { headers: { authorization: "" } })).status).toBe(401);
    expect((await send(`${base}/api/open`, { body: CLOSE })).json.open).toBe(false);
    expect((await send(`${origin}/api/overview`)).json.error.message).toContain("basePath");
  });

  test.each([
    ["left alone", undefined],
    ["parsed", JSON.parse],
    ["read as text, and basePath given too", String, "/ops"],
    ["read as bytes", (body) => Buffer.from(body)],
  ])("Express-style, with the prefix stripped and the body %s", async (_how, parse, basePath) => {
    const verifier = await verifierOf();
    const handler = createConsole(verifier, { basePath, authorize: (_request, incoming) => incoming.user });
    const origin = await serve(async (request, response) => {
      if (parse && request.method === "POST") request.body = parse(await text(request));
      Object.assign(request, { user: "王工", originalUrl: request.url, url: request.url.slice("/ops".length) || "/" });
      handler(request, response, () => {});
    });
    expect((await send(`${origin}/ops`)).text).toContain('src="./ops/console.js"');
    expect((await send(`${origin}/ops/`)).status).toBe(200);
    expect((await send(`${origin}/ops/api/open`, { body: CLOSE })).status).toBe(200);
    expect((await verifier.sources.history("shop"))[0]).toMatchObject({ by: "王工", after: { open: false } });
    expect((await send(`${origin}/ops/api/open`, { body: { name: "x".repeat(70_000) } })).status).toBe(413);
  });

  test("fetch-style, with a token of its own making", async () => {
    const { fetch, token } = createConsole(await verifierOf(), { basePath: "/ops" });
    const ask = (headers) => fetch(new Request("https://app.example/ops/api/sources", { headers }));
    expect((await ask({})).status).toBe(401);
    expect((await (await ask({ authorization: `Bearer ${token}` })).json()).matching).toBe(1);
  });

  test("fetch-style, a file can still be read after a garbage collection", async () => {
    const { fetch } = createConsole(await verifierOf());
    const responses = await Promise.all(
      ["/", "/console.js"].map((path) => fetch(new Request(`http://localhost${path}`))),
    );
    setFlagsFromString("--expose-gc");
    for (let round = 0; round < 3; round++) {
      await sleep(20);
      runInNewContext("gc")();
    }
    for (const response of responses) expect(await response.text()).toContain("verimux");
  });

  test("a hook that refuses, gives anything odd or throws lets nobody in", async () => {
    const verifier = await verifierOf();
    const log = vi.spyOn(console, "error").mockImplementation(() => {});
    onTestFinished(() => log.mockRestore());
    const ask = (authorize, path) =>
      createConsole(verifier, { authorize }).fetch(new Request(`http://localhost${path}`));
    for (const verdict of [false, undefined, null, "", {}, new Response(null, { status: 401 })]) {
      for (const path of ["/", "/api/overview"]) expect((await ask(async () => verdict, path)).status).toBe(403);
    }
    const thrown = await ask(() => Promise.reject(new Error("bad cookie s3cret")), "/api/overview");
    expect(thrown.status).toBe(500);
    expect(log).toHaveBeenCalledOnce();
    expect(`${await thrown.text()} ${log.mock.calls}`).not.toContain("s3cret");
    expect((await ask(() => true, "/api/overview")).status).toBe(200);
  });
});
