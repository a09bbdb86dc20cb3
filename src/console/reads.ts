import { type Context, Hono } from "hono";
import { ROW_SCOPES } from "../fields/index.js";
import type { Admin, AlertListOptions, CallListOptions } from "../index.js";
import { type Env, fail } from "./guards.js";
import type { Editable, ListPage } from "./protocol.js";
import { queryOf, REQUESTS, searchOf } from "./requests.js";
import { tableOf } from "./tables.js";
import { readCosts, readCostTable } from "./views/costs.js";
import { costsCsv } from "./views/csv.js";
import { readProviderDetail, readSourceDetail } from "./views/detail.js";
import { readFleet, readLastHour } from "./views/fleet.js";
import { readProviders } from "./views/lines.js";
import { readSourceList } from "./views/source-list.js";
import { readTraffic } from "./views/traffic.js";

const PAGE_SIZE = 50;
/** One more than a page tells whether there is another. */
const limit = PAGE_SIZE + 1;

const pageOf = <T>(items: T[]): ListPage<T> => ({ items: items.slice(0, PAGE_SIZE), more: items.length > PAGE_SIZE });

const found = (context: Context, detail: object | null) =>
  detail ? context.json(detail) : fail(context, 404, { code: "NOT_FOUND", message: "No row has that name." });

/** The routes that the pages read from. */
export function createReads(admin: Admin): Hono<Env> {
  const api = new Hono<Env>();

  api.get("/status", async (context) => context.json(await readFleet(admin)));
  api.get("/last-hour", async (context) => context.json(await readLastHour(admin)));
  api.get("/jobs", async (context) => context.json(await admin.jobs.status()));
  api.get("/overview", async (context) => {
    const { days } = queryOf(context, REQUESTS.overview);
    return context.json(await readTraffic(admin, await readProviders(admin), days));
  });
  api.get("/sources", async (context) => context.json(await readSourceList(admin, queryOf(context, REQUESTS.sources))));
  api.get("/source", async (context) =>
    found(context, await readSourceDetail(admin, queryOf(context, REQUESTS.source))),
  );
  api.get("/provider", async (context) =>
    found(context, await readProviderDetail(admin, queryOf(context, REQUESTS.provider))),
  );

  api.get("/row", async (context) => {
    const { scope, name } = queryOf(context, REQUESTS.row);
    const row = name === undefined ? null : await tableOf(admin, scope).get(name);
    return context.json({ row, providers: await admin.providers.list() } satisfies Editable);
  });

  api.get("/history", async (context) => {
    const { scope, name, beforeId } = queryOf(context, REQUESTS.history);
    const options = { beforeId, limit };
    const lists = await Promise.all([
      ...(scope ? [scope] : ROW_SCOPES).map((one) => tableOf(admin, one).history(name, options)),
      scope === "provider" ? admin.offers.history(name, undefined, options) : [],
    ]);
    // All the tables' entries are numbered in one sequence.
    return context.json(pageOf(lists.flat().sort((a, b) => b.id - a.id)));
  });

  api.get("/alerts", async (context) => {
    const { offset = 0, ...filters } = queryOf(context, REQUESTS.alerts);
    const options = { ...filters, offset: Number(offset), limit } as AlertListOptions;
    return context.json(pageOf(await admin.alerts.list(options)));
  });

  api.get("/calls", async (context) => {
    const options = { ...queryOf(context, REQUESTS.calls), ...searchOf(context), limit } as CallListOptions;
    return context.json(pageOf(await admin.calls.list(options)));
  });

  api.get("/costs", async (context) => context.json(await readCostTable(admin, queryOf(context, REQUESTS.costs))));

  api.get("/costs.csv", async (context) => {
    const { language, ...query } = queryOf(context, REQUESTS.download);
    const csv = costsCsv(await readCosts(admin, query), query, language);
    return context.body(csv, 200, { "content-type": "text/csv; charset=utf-8" });
  });

  api.get("/keys", async (context) => {
    return context.json(await admin.keys.list(queryOf(context, REQUESTS.keys)));
  });

  return api;
}
