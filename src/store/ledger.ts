import { empty, join, raw, sqltag as sql } from "@prisma/client/runtime/client";
import { DAY_MS } from "../time.js";
import { insertRows, lockRows } from "./bulk.js";
import type { Scope } from "./config.js";
import type { Session } from "./session.js";

export type LedgerRow = readonly [
  at: number,
  requestId: string,
  source: string,
  provider: string,
  result: string,
  billed: string,
  durationMs: number,
  price: string | null,
  reference: string | null,
];

const LEDGER = {
  at: "integer",
  request_id: "text",
  source: "text",
  provider: "text",
  result: "text",
  billed: "text",
  duration_ms: "integer",
  price: "text",
  reference: "text",
} as const;

export const appendLedger = (session: Session, rows: readonly LedgerRow[]) =>
  insertRows(session, "ledger", LEDGER, rows);

export interface LedgerFilter {
  source?: string;
  provider?: string;
  requestId?: string;
  beforeId?: number;
  limit: number;
}

/** Newest first. */
export async function readLedger({ models }: Session, { limit, beforeId, ...where }: LedgerFilter) {
  const rows = await models.ledgerEntry.findMany({
    where: { ...where, id: { lt: beforeId } },
    orderBy: { id: "desc" },
    take: limit,
  });
  return rows.map((row) => ({ ...row, id: Number(row.id), at: new Date(Number(row.at)) }));
}

export interface SummaryKey {
  day: string;
  /** Empty in the sums over all sources. */
  source: string;
  provider: string;
  /** Empty if the provider had no price. */
  price: string;
}

export interface Sums {
  calls: number;
  billed: number;
  maybeBilled: number;
  failures: number;
  latency: string;
}

const SUMMARY_KEY = { id: "text", day: "text", source: "text", provider: "text", price: "text" } as const;
const SUMS = {
  calls: "integer",
  billed: "integer",
  maybe_billed: "integer",
  failures: "integer",
  latency: "text",
} as const;

export const summaryId = ({ day, source, provider, price }: SummaryKey) => `${day}\t${source}\t${provider}\t${price}`;

function sumsOf([calls, billed, maybeBilled, failures, latency]: unknown[]): Sums {
  return {
    calls: Number(calls),
    billed: Number(billed),
    maybeBilled: Number(maybeBilled),
    failures: Number(failures),
    latency: String(latency),
  };
}

export interface Addition {
  key: SummaryKey;
  tally: { plus(stored: Sums | undefined): Sums };
}

/** Inside a transaction. Each of `bySource` needs its row in `overall`, whose lock covers it. */
export async function addToSummaries(
  session: Session,
  overall: ReadonlyMap<string, Addition>,
  bySource: ReadonlyMap<string, Addition>,
): Promise<void> {
  const { dialect } = session;
  const update = Object.keys(SUMS);
  const blanks = Array.from(overall, ([id, { key }]) => [id, key.day, "", key.provider, key.price, ""] as const);
  const stored = await lockRows(session, "summary", { ...SUMMARY_KEY, latency: "text" }, blanks, update.join(", "));
  const found = await session.query(sql`
    SELECT id, ${raw(update.join(", "))} FROM ${dialect.table("summary")} WHERE id ${dialect.oneOf([...bySource.keys()])}`);
  for (const [id, ...sums] of found) stored.set(String(id), sums);
  const rows = [...overall, ...bySource].map(([id, { key, tally }]) => {
    const before = stored.get(id);
    const { calls, billed, maybeBilled, failures, latency } = tally.plus(before && sumsOf(before));
    return [id, key.day, key.source, key.provider, key.price, calls, billed, maybeBilled, failures, latency];
  });
  await insertRows(session, "summary", { ...SUMMARY_KEY, ...SUMS }, rows, { key: ["id"], update });
}

export type Dimension = "day" | "source" | "provider";

export interface Span {
  from: string;
  to: string;
}

/** Sums for each price and each value of the dimensions in `by`. The other dimensions come back empty. */
export async function readSummaries(
  session: Session,
  { from, to, by, source, provider }: Span & { by: readonly Dimension[]; source?: string; provider?: string },
): Promise<{ key: SummaryKey; sums: Sums }[]> {
  const { dialect } = session;
  const shown = (["day", "source", "provider"] as const).map((name) => (by.includes(name) ? name : "''"));
  const only = source ?? (by.includes("source") ? undefined : "");
  // One source's rows lie together within each day, so they are found without reading the others.
  const ranges = daysOf({ from, to }).map((day) => sql`(id >= ${`${day}\t${only}\t`} AND id < ${`${day}\t${only}\n`})`);
  const rows = await session.query(sql`
    SELECT ${raw(shown.join(", "))}, price,
      sum(calls), sum(billed), sum(maybe_billed), sum(failures), ${raw(dialect.joinText("latency"))}
    FROM ${dialect.table("summary")}
    WHERE ${only === undefined ? sql`id >= ${`${from}\t`} AND id < ${`${to}\n`} AND source <> ''` : sql`(${join(ranges, " OR ")})`}
      ${provider === undefined ? empty : sql`AND provider = ${provider}`}
    GROUP BY ${raw([...by, "price"].join(", "))}`);
  return rows.map(([day, source, provider, price, ...sums]) => ({
    key: { day: String(day), source: String(source), provider: String(provider), price: String(price) },
    sums: sumsOf(sums),
  }));
}

function daysOf({ from, to }: Span): string[] {
  const start = Date.parse(from);
  const length = (Date.parse(to) - start) / DAY_MS + 1;
  return Array.from({ length }, (_, index) => new Date(start + index * DAY_MS).toISOString().slice(0, 10));
}

/** The daily counters of one scope, summed over the dimensions that are not asked for. */
export async function readDailyCounts(
  session: Session,
  { scope, name, byDay, byName, ...span }: Span & { scope: Scope; name?: string; byDay: boolean; byName: boolean },
): Promise<{ day: string; name: string; used: number; adjusted: number }[]> {
  const { dialect } = session;
  const prefixes = daysOf(span).map((day) => `${day}/${scope}`);
  const ranges = prefixes.map((prefix) => sql`(id > ${`${prefix}/`} AND id < ${`${prefix}0`})`);
  const shown = [byDay ? "substr(id, 1, 10)" : "''", byName ? `substr(id, ${scope.length + 13})` : "''"];
  const rows = await session.query(sql`
    SELECT ${raw(shown.join(", "))}, sum(used), sum(adjusted) FROM ${dialect.table("counter")}
    WHERE ${name === undefined ? join(ranges, " OR ") : sql`id ${dialect.oneOf(prefixes.map((prefix) => `${prefix}/${name}`))}`}
    GROUP BY 1, 2`);
  return rows.map(([day, name, used, adjusted]) => ({
    day: String(day),
    name: String(name),
    used: Number(used),
    adjusted: Number(adjusted),
  }));
}
