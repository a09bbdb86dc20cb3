import { Hono } from "hono";
import { type Admin, VerimuxError } from "../index.js";
import { refusal } from "../server/options.js";
import type { Env } from "./guards.js";
import { bodyOf, REQUESTS } from "./requests.js";
import { tableOf } from "./tables.js";

/** The routes that change something. */
export function createWrites(admin: Admin): Hono<Env> {
  const api = new Hono<Env>();

  // It changes nothing. Being let through tells the page that this user may write, before they type anything.
  api.post("/may-write", (context) => context.json(true));

  api.post("/save", async (context) => {
    const { scope, name, fields, ifVersion } = await bodyOf(context, REQUESTS.save);
    return context.json(await tableOf(admin, scope).set(name, fields, { ifVersion, by: context.var.user }));
  });

  // It changes one field to a stated value, so it loses nobody's edit and need not wait on a stale page.
  api.post("/open", async (context) => {
    const { scope, name, open } = await bodyOf(context, REQUESTS.open);
    const table = tableOf(admin, scope);
    const row = await table.get(name);
    if (!row) throw new VerimuxError("CONFLICT", `The ${scope} has been removed.`);
    const saved = await table.set(name, { open }, { ifVersion: row.version, by: context.var.user });
    if (saved.open !== open) throw refusal("row, which stays closed until it is repaired", saved.issues);
    return context.json(saved);
  });

  api.post("/remove", async (context) => {
    const { scope, name, ifVersion } = await bodyOf(context, REQUESTS.remove);
    return context.json({ removed: await tableOf(admin, scope).remove(name, { ifVersion, by: context.var.user }) });
  });

  api.post("/release", async (context) => {
    const { scope, name } = await bodyOf(context, REQUESTS.release);
    await admin.usage.release(scope, name, { by: context.var.user });
    return context.json(true);
  });

  api.post("/resend", async (context) => {
    const { id, channel } = await bodyOf(context, REQUESTS.resend);
    return context.json({ channels: await admin.alerts.retry(id, channel) });
  });

  api.post("/create-key", async (context) => {
    const { source, label } = await bodyOf(context, REQUESTS.createKey);
    return context.json(await admin.keys.create(source, { label }));
  });

  api.post("/revoke-key", async (context) => {
    await admin.keys.revoke((await bodyOf(context, REQUESTS.revokeKey)).id);
    return context.json(true);
  });

  return api;
}
