// One server of the gateway's benchmark. It sends its address, and then its CPU time or its heap when asked.
import { once } from "node:events";
import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { startGateway } from "verimux/gateway";
import { limitedVerifier } from "./support.mjs";

const [side, database] = process.argv.slice(2);
const keep = () => {};

async function hono(answer) {
  const app = new Hono().post("/v1/verify", async (context) => context.json(await answer(await context.req.json())));
  const server = serve({ fetch: app.fetch, hostname: "127.0.0.1", port: 0 });
  await once(server, "listening");
  return { url: `http://127.0.0.1:${server.address().port}` };
}

const SIDES = {
  async gateway() {
    const verifier = await limitedVerifier(database, keep);
    const { key } = await verifier.keys.create("bench");
    return { url: (await startGateway(verifier, { port: 0 })).url, key };
  },
  async peer() {
    const { createPeer } = await import("./peer.mjs");
    const peer = await createPeer("postgresql", database, keep);
    return hono(() => peer.call());
  },
  bare: () => hono(() => ({ outcome: "match" })),
};

process.on("disconnect", () => process.exit());
process.on("message", (question) => {
  if (question === "heap") globalThis.gc();
  const { user, system } = process.cpuUsage();
  process.send({ cpuUs: user + system, ...process.memoryUsage() });
});
process.send(await SIDES[side]());
