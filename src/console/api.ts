import { type Context, Hono } from "hono";
import { z } from "zod";
import { type Admin, VerimuxError } from "../index.js";
import { type Env, fail } from "./guards.js";
import { check, refusal } from "./options.js";
import { readDetail, readOverview } from "./overview.js";
import type { Editable, Page, Scope } from "./protocol.js";

const PAGE_SIZE = 50;

const scope = z.enum(["source", "provider"]);
const name = z.string().max(1000);
const count = z.coerce.number().int().min(0);
const days = count.min(1).max(400).default(30);
const target = z.strictObject({ scope, name });
const anyTarget = target.partial();

const requests = {
  overview: z.strictObject({
    days,
    search: name.default(""),
    state: z.enum(["invalid", "closed", "full", "warning", "ok"]).optional(),
    sort: z.enum(["urgency", "use", "name"]).default("urgency"),
    page: count.min(1).default(1),
  }),
  detail: target.extend({ days }),
  row: z.strictObject({ scope, name: name.optional() }),
  history: anyTarget.extend({ beforeId: count.optional() }),
  alerts: anyTarget.extend({ offset: count.optional() }),
  save: target.extend({ fields: z.looseObject({}), ifVersion: z.string().nullable() }),
  open: target.extend({ open: z.boolean() }),
  remove: target.extend({ ifVersion: z.string() }),
  resend: z.strictObject({ id: z.string(), channel: z.string().optional() }),
};

const query = <T>({ req }: Context, schema: z.ZodType<T>) => check(schema, req.query(), "request");

async function body<T>({ req }: Context, schema: z.ZodType<T>): Promise<T> {
  const json = await req.json().catch(() => {
    throw refusal("request", [{ field: "", message: "the body is not JSON" }]);
  });
  return check(schema, json, "request");
}

const pageOf = <T>(items: T[]): Page<T> => ({ items: items.slice(0, PAGE_SIZE), more: items.length > PAGE_SIZE });

/** The routes behind the pages. Names travel in the query or the body, since one may be `..` or hold a slash. */
export function createApi(admin: Admin): Hono<Env> {
  const table = (of: Scope) => admin[`${of}s`];
  const api = new Hono<Env>();

  api.get("/overview", async (context) => context.json(await readOverview(admin, query(context, requests.overview))));

  api.get("/detail", async (context) => {
    const { scope, name, days } = query(context, requests.detail);
    const detail = await readDetail(admin, scope, name, days);
    if (detail) return context.json(detail);
    return fail(context, 404, { code: "NOT_FOUND", message: `No ${scope} has that name.` });
  });

  api.get("/row", async (context) => {
    const { scope, name } = query(context, requests.row);
    const row = name === undefined ? null : await table(scope).get(name);
    return context.json({ row, providers: await admin.providers.list() } satisfies Editable);
  });

  api.get("/history", async (context) => {
    const { scope: only, name, beforeId } = query(context, requests.history);
    const scopes = only ? [only] : scope.options;
    const lists = await Promise.all(scopes.map((of) => table(of).history(name, { beforeId, limit: PAGE_SIZE + 1 })));
    // The two tables' entries are numbered in one sequence.
    return context.json(pageOf(lists.flat().sort((a, b) => b.id - a.id)));
  });

  api.get("/alerts", async (context) => {
    const alerts = await admin.alerts.list({ ...query(context, requests.alerts), limit: PAGE_SIZE + 1 });
    return context.json(pageOf(alerts));
  });

  api.get("/jobs", async (context) => context.json(await admin.jobs.status()));

  api.post("/save", async (context) => {
    const { scope, name, fields, ifVersion } = await body(context, requests.save);
    return context.json(await table(scope).set(name, fields, { ifVersion, by: context.var.user }));
  });

  // It changes one field to a stated value, so it loses nobody's edit and need not wait on a stale page.
  api.post("/open", async (context) => {
    const { scope, name, open } = await body(context, requests.open);
    const row = await table(scope).get(name);
    if (!row) throw new VerimuxError("CONFLICT", `The ${scope} has been removed.`);
    const saved = await table(scope).set(name, { open }, { ifVersion: row.version, by: context.var.user });
    if (saved.open !== open) throw refusal("row, which stays closed until it is repaired", saved.issues);
    return context.json(saved);
  });

  api.post("/remove", async (context) => {
    const { scope, name, ifVersion } = await body(context, requests.remove);
    return context.json({ removed: await table(scope).remove(name, { ifVersion, by: context.var.user }) });
  });

  api.post("/resend", async (context) => {
    const { id, channel } = await body(context, requests.resend);
    return context.json({ channels: await admin.alerts.retry(id, channel) });
  });

  return api;
}
