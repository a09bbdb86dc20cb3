import { execFile } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { promisify } from "node:util";
import express from "express";
import { createAdmin } from "verimux";
import { createGateway, startGateway } from "verimux/gateway";
import { expect, onTestFinished, test } from "vitest";
import { finished, workplace } from "../cli/support.js";
import { serve } from "../console/support.js";
import { describeServers, freshDatabase } from "../support/databases.js";
import { startProxy } from "../support/proxy.js";
import { eventually, failure, openVerifier, outcomes, stub } from "../support/verifier.js";
import { BODY, clientOf, hold, openGateway, setUpGateway } from "./support.js";

test("it listens on loopback, leaves the globals alone, and names a wrong option", async () => {
  const globals = [Request, Response];
  const { url, verifier } = await setUpGateway();
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
  expect([Request, Response]).toEqual(globals);
  expect((await fetch(`${url}/healthz`, { method: "HEAD" })).status).toBe(200);
  const message = async (...args) => (await failure(startGateway(...args))).message;
  expect(await message(verifier, { port: Number(new URL(url).port) })).toContain("it is in use");
  expect(await message(verifier, { host: "" })).toContain("host:");
  expect(await message(Promise.resolve(verifier))).toContain("createVerifier()");
});

test("close() answers the calls under way, and waits for no other connection", async () => {
  const { url, post, close, A } = await setUpGateway();
  await post();
  const held = hold(A);
  const silent = connect(new URL(url).port, "127.0.0.1").on("error", () => {});
  await once(silent, "connect");
  const answer = post();
  await held.reached;
  const closed = close();
  expect((await failure(post())).message).toBe("fetch failed");
  held.release();
  const { brief, headers } = await answer;
  expect([brief, headers.get("connection")]).toEqual(["200 match", "close"]);
  await Promise.all([closed, close()]);
});

test("it can be mounted in Express, behind a body parser or not, and as fetch", async () => {
  const { verifier, key } = await setUpGateway();
  const gateway = createGateway(verifier);
  const app = express()
    .use("/plain", gateway)
    .use("/json", express.json(), gateway)
    .use("/raw", express.raw({ type: "*/*" }), gateway);
  const origin = await serve(app);
  for (const path of ["/plain", "/json", "/raw"]) {
    expect((await clientOf(origin + path, key).post()).brief).toBe("200 match");
  }
  const headers = { authorization: `Bearer ${key}`, "content-type": "application/json" };
  const post = (body) => gateway.fetch(new Request("http://localhost/v1/verify", { method: "POST", headers, body }));
  expect((await (await post(JSON.stringify(BODY))).json()).outcome).toBe("match");
  expect([(await post(" ".repeat(20_000))).status, (await post()).status]).toEqual([413, 400]);
});

test("it works in a process whose own Hono server has replaced the global Response", async () => {
  const script = `
    (await import("@hono/node-server")).getRequestListener(() => {});
    const { startGateway } = await import("verimux/gateway");
    const verifier = await (await import("verimux")).createVerifier({ providers: {}, database: process.argv[1] });
    const { url, close } = await startGateway(verifier, { port: 0 });
    for (const method of ["GET", "HEAD", "GET"]) console.log((await fetch(url + "/healthz", { method })).status);
    await close().then(verifier.close);`;
  const args = ["--input-type=module", "--eval", script, (await freshDatabase()).url];
  expect(await promisify(execFile)(process.execPath, args)).toEqual({ stdout: "200\n200\n200\n", stderr: "" });
});

describeServers("with the database away", (kind) => {
  test("it goes on serving the keys that it knows", async () => {
    const { database, key, verifier } = await setUpGateway({ source: { dailyLimit: 1e6 } }, kind);
    const unused = await verifier.keys.create("shop");
    const proxy = await startProxy(database.url);
    const { ask, post, url } = await openGateway(await openVerifier(proxy, { providers: { A: stub() } }), key);
    await eventually(async () => {
      await outcomes(30, () => post());
      expect((await ask("/v1/usage")).json.day.held).toBeGreaterThan(20);
    }, 30_000);
    proxy.refuse();
    const usage = await ask("/v1/usage");
    expect([usage.brief, usage.text.includes("127.0.0.1")]).toEqual(["503 STORE_UNAVAILABLE", false]);
    expect((await clientOf(url, unused.key).post()).brief).toBe("200 match");
    expect((await clientOf(url, `vmx_${"0".repeat(12)}_${"0".repeat(48)}`).post()).status).toBe(401);
    expect((await ask("/healthz")).status).toBe(200);
  }, 60_000);
});

async function startServing(place) {
  const child = place.start("serve", "--port", "0");
  await once(child.stdout, "readable");
  return { child, url: /http\S+/.exec(child.stdout.read())[0] };
}

test("init, keys and serve: SIGTERM finishes the call under way and hands back the allowance", async () => {
  const place = workplace();
  place.write(
    "verimux.config.mjs",
    `const call = async ({ name }) => {
      if (name === "李四") await new Promise((resolve) => process.once("SIGTERM", () => setTimeout(resolve, 200)).kill(process.pid));
      return { outcome: "match" };
    };
    export default { providers: { A: { call } } };`,
  );
  await place.run("init");
  const { child, url } = await startServing(place);
  expect(await place.run("keys", "create", "shop")).toMatchObject({
    code: 1,
    err: expect.stringContaining("sources set"),
  });
  await place.run("sources", "set", "shop", "--weights", "A:1", "--daily-limit", "100000");
  const key = (await place.run("keys", "create", "shop", "--label", "后台")).out.trim();
  const { ask, post } = clientOf(url, key);
  expect((await post({ ...BODY, subject: "user-42" })).brief).toBe("200 match");

  const other = (await place.run("keys", "create", "shop", "--json")).json;
  expect((await place.run("keys", "revoke", other.id)).code).toBe(0);
  expect((await place.run("keys", "revoke", other.id)).code).toBe(1);
  expect((await place.run("keys")).out).toMatch(/^ID .*\n[\da-f]{12} +shop +后台 .*\n$/);
  await eventually(async () => expect((await clientOf(url, other.key).ask("/v1/usage")).status).toBe(401));

  let calls = 1;
  await eventually(async () => {
    calls += (await outcomes(30, async () => (await post()).json)).match;
    expect((await ask("/v1/usage")).json.day.held).toBeGreaterThan(0);
  }, 30_000);
  const ended = finished(child);
  expect((await post({ ...BODY, name: "李四" })).brief).toBe("200 match");
  const { code, out, err } = await ended;
  expect([code, out]).toEqual([0, ""]);
  expect(err).toMatch(/^.*TLS is the job of a proxy.*\n.*no keys yet.*\n$/);
  const admin = await createAdmin({ database: `file:${place.path("verimux.db")}` });
  onTestFinished(() => admin.close());
  expect((await admin.usage.source("shop")).day).toMatchObject({ used: calls + 1, held: 0, stranded: 0 });
}, 90_000);

test("serve says when it has no providers or secret", async () => {
  const place = workplace();
  place.write("verimux.config.mjs", "export default { providers: {} };");
  await place.run("migrate");
  const { child } = await startServing(place);
  child.kill("SIGINT");
  expect(await finished(child)).toMatchObject({ code: 0, err: expect.stringMatching(/no providers.*VERIMUX_SECRET/s) });
});
