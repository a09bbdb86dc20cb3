// What the pages may ask. Names travel in the query or the body, since one may be `..` or hold a slash.
import type { Context } from "hono";
import { z } from "zod";
import { ROW_SCOPES } from "../fields/index.js";
import { check, refusal } from "../server/options.js";
import { COST_GROUPS } from "./protocol.js";

const name = z.string().max(1000);
const count = z.coerce.number().int().min(0);
const days = count.min(1).max(400).default(30);
const page = count.min(1).default(1);
const search = name.default("");
const row = z.strictObject({ scope: z.enum(ROW_SCOPES), name });
const costs = z.strictObject({ from: name, to: name, by: z.enum(COST_GROUPS) });
/** The library checks these values itself. */
const filters = <Name extends string>(...names: Name[]) => z.partialRecord(z.enum(names as [Name, ...Name[]]), name);

export const REQUESTS = {
  overview: z.strictObject({ days }),
  sources: z.strictObject({
    days,
    search,
    state: z.enum(["down", "degraded", "invalid", "closed", "full", "warning", "ok"]).optional(),
    sort: z.enum(["urgency", "fullness", "use", "name"]).default("urgency"),
    page,
  }),
  source: z.strictObject({ name, days, product: name.optional() }),
  provider: z.strictObject({ name, days }),
  row: row.partial({ name: true }),
  history: row.partial().extend({ beforeId: count.optional() }),
  alerts: filters("type", "scope", "name", "product", "from", "to", "offset"),
  calls: filters("source", "provider", "product", "result", "outcome", "from", "to", "before"),
  costs: costs.extend({ search, page }),
  download: costs.partial({ by: true }).extend({ language: z.enum(["en", "zh"]) }),
  keys: z.strictObject({ source: name }),

  save: row.extend({ fields: z.looseObject({}), ifVersion: z.string().nullable() }),
  open: row.extend({ open: z.boolean() }),
  remove: row.extend({ ifVersion: z.string() }),
  release: row,
  resend: z.strictObject({ id: z.string(), channel: z.string().optional() }),
  createKey: z.strictObject({ source: name, label: name.optional() }),
  revokeKey: z.strictObject({ id: name }),
};

export const queryOf = <T>({ req }: Context, schema: z.ZodType<T>) => check(schema, req.query(), "request");

export async function bodyOf<T>({ req }: Context, schema: z.ZodType<T>): Promise<T> {
  const json = await req.json().catch(() => {
    throw refusal("request", [{ field: "", message: "the body is not JSON" }]);
  });
  return check(schema, json, "request");
}

/** What a call is looked up by. It may be personal data, so it comes in a header: addresses are logged, and viewers may not POST. */
export function searchOf({ req }: Context) {
  const search = new URLSearchParams(req.header("verimux-search"));
  return { requestId: search.get("requestId") ?? undefined, subject: search.get("subject") ?? undefined };
}
