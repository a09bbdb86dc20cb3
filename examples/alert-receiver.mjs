// Receives the alerts of a `webhook({ url, secret })` channel, and believes only those that are signed.
//
//   WEBHOOK_SECRET=whsec_$(openssl rand -base64 32) PORT=3001 node examples/alert-receiver.mjs
import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { Webhook } from "standardwebhooks";

const { WEBHOOK_SECRET, PORT = "3001" } = process.env;
if (!WEBHOOK_SECRET) {
  console.error("Set WEBHOOK_SECRET to the secret of the webhook channel.");
  process.exit(1);
}

const signatures = new Webhook(WEBHOOK_SECRET);
// An alert may arrive more than once. A real receiver keeps these ids in its database, under a unique key.
const seen = new Set();

const app = new Hono().post("/alerts", bodyLimit({ maxSize: 1024 * 1024 }), async (context) => {
  let alert;
  try {
    // The signature covers the body as it was sent, so it is checked before any parsing.
    alert = signatures.verify(await context.req.text(), context.req.header()).data;
  } catch {
    return context.text("Bad signature or timestamp", 401);
  }
  if (!seen.has(alert.id)) {
    seen.add(alert.id);
    console.log(`${alert.type}: ${alert.message}`);
  }
  return context.body(null, 204);
});

serve({ fetch: app.fetch, hostname: "127.0.0.1", port: Number(PORT) }, ({ port }) => {
  console.log(`Listening on http://127.0.0.1:${port}/alerts`);
});
