// Finds single calls and attempts. A request id or a subject has an index. Any other filter walks the rows from the
// newest down, in steps short enough to stall nothing. The index that it walks holds the source too.

import { z } from "zod";
import { append, byKey } from "../collections.js";
import { line } from "../config/schemas.js";
import { paging } from "../config/table.js";
import type { Attempt, AttemptResult, Billed, ErrorCode } from "../errors.js";
import { yieldIfDue } from "../event-loop.js";
import type { Database } from "../store/database.js";
import {
  attemptsOf,
  findAttempts,
  findCalls,
  keyAfter,
  type RecordTable,
  type SearchStep,
  storedOrders,
} from "../store/ledger.js";
import type { Session } from "../store/session.js";
import { Groups, nameFilters } from "./grouping.js";
import { HOUR_MS, hourNumber } from "./periods.js";
import { orderAt, orderOf, timeOf } from "./request-id.js";
import { dayOrInstant } from "./span.js";

/** One attempt, with the price in force at the time. */
export interface LedgerEntry {
  id: number;
  at: Date;
  requestId: string;
  source: string;
  /** Null for an attempt that 0.1.0 stored. */
  product: string | null;
  provider: string;
  result: AttemptResult;
  billed: Billed;
  durationMs: number;
  price: string | null;
  reference: string | null;
  /** Absent for an attempt that was to answer the call. */
  purpose?: "second_opinion" | "shadow";
}

/** Filters and paging for `usage.ledger`. */
export interface LedgerOptions {
  source?: string;
  provider?: string;
  product?: string;
  requestId?: string;
  /** Default 100, at most 10,000. */
  limit?: number;
  /** Only rows older than the one with this `id`. */
  beforeId?: number;
}

/** One call, answered or not. */
export interface CallRecord {
  requestId: string;
  /** When it began. */
  at: Date;
  source: string;
  product: string;
  result: "ok" | ErrorCode;
  outcome: string | null;
  /** The provider that answered. */
  provider: string | null;
  cached: boolean;
  durationMs: number;
  /** In the order that they ended, without a shadow. */
  attempts: Attempt[];
}

/** Filters and paging for `calls.list`. */
export interface CallListOptions {
  requestId?: string;
  /** The `subject` that the call was given. Needs `secret`. */
  subject?: string;
  source?: string;
  provider?: string;
  product?: string;
  result?: "ok" | ErrorCode;
  outcome?: string;
  /** The first day, such as `2027-01-31`, or the first instant. */
  from?: string | Date;
  /** The last day, or the instant before which the call began. */
  to?: string | Date;
  /** Default 100, at most 10,000. */
  limit?: number;
  /** Only calls older than the one with this `requestId`. */
  before?: string;
}

const requestId = line(128).toLowerCase().optional();
export const ledgerOptions = z.strictObject({ ...nameFilters, requestId, ...paging }).prefault({});
export const callListOptions = z
  .strictObject({
    ...nameFilters,
    requestId,
    subject: z.string().min(1).optional(),
    result: line(32).optional(),
    outcome: line(32).optional(),
    from: dayOrInstant.optional(),
    to: dayOrInstant.optional(),
    limit: paging.limit,
    before: requestId.refine((id) => id === undefined || orderOf(id), "must be the requestId of a call's record"),
  })
  .prefault({});

/** Rows that one statement gives back, and rows that it looks at. SQLite's statements hold up the event loop. */
const PAGE_ROWS = 500;
const STEP_ROWS = { first: 1000, local: 8000, remote: 256_000 };

/** `find` reads one page of a step, after the row `last`. `nextHigh` says where to go on after a full page. */
async function search<Row>(
  database: Database,
  whole: SearchStep,
  limit: number,
  find: (session: Session, step: SearchStep, limit: number, last: Row | undefined) => Promise<Row[]>,
  nextHigh: (row: Row) => number,
): Promise<Row[]> {
  const found: Row[] = [];
  const most = database.dialect.remote ? STEP_ROWS.remote : STEP_ROWS.local;
  for (let { high } = whole, rows = STEP_ROWS.first; high >= whole.low && found.length < limit; ) {
    const page = Math.min(PAGE_ROWS, limit - found.length);
    const step = { ...whole, high };
    step.low = (await database.read((session) => keyAfter(session, step, rows))) ?? whole.low;
    const matches = await database.read((session) => find(session, step, page, found.at(-1)));
    found.push(...matches);
    const last = matches[page - 1];
    high = last ? nextHigh(last) : step.low - 1;
    if (!last) rows = Math.min(2 * rows, most);
    await yieldIfDue();
  }
  return found;
}

export async function searchLedger(database: Database, query: z.infer<typeof ledgerOptions>): Promise<LedgerEntry[]> {
  const { limit, beforeId, requestId, ...names } = query;
  const whole: SearchStep = {
    table: "ledger",
    key: "id",
    low: 0,
    high: beforeId === undefined ? Number.MAX_SAFE_INTEGER : beforeId - 1,
    indexed: { call_order: requestId && orderOf(requestId) },
    filter: { ...names, request_id: requestId },
  };
  return (await search(database, whole, limit, findAttempts, ({ id }) => id - 1)) as LedgerEntry[];
}

/** The subject is its HMAC, and `from` and `to` are instants. */
type CallQuery = Omit<z.infer<typeof callListOptions>, "from" | "to"> & { from?: number; to?: number };
type OrderRange = { low: number; high: number };
type StoredCall = Awaited<ReturnType<typeof findCalls>>[number];

export async function searchCalls(database: Database, query: CallQuery): Promise<CallRecord[]> {
  const { limit, before, requestId, subject, from, to, result, ...others } = query;
  // A request id with no order is of no call that has a record.
  const only = requestId === undefined ? undefined : (orderOf(requestId) ?? -1);
  const highs = [only, before && orderOf(before), to === undefined ? undefined : orderAt(to) - 1];
  const whole = {
    low: Math.max(only ?? 0, orderAt(from ?? 0), 0),
    high: Math.min(Number.MAX_SAFE_INTEGER, ...highs.filter((high) => typeof high === "number")),
  };
  const filter = { ...others, request_id: requestId, call_result: result };
  const mustWalk = !requestId && !subject && Object.values(filter).some((value) => value !== undefined);

  const calls: StoredCall[] = [];
  for await (const { low, high } of mustWalk ? hoursWithMatches(database, query, whole) : [whole]) {
    const left = limit - calls.length;
    const inTable = (table: RecordTable, low: number) =>
      search<StoredCall>(
        database,
        { table, key: "call_order", low, high, indexed: { subject }, filter },
        left,
        (session, step, page, last) => findCalls(session, step, page, last?.requestId ?? before),
        ({ order }) => order,
      );
    const apart = await inTable("call", low);
    const inLedger = await inTable("ledger", apart[left - 1]?.order ?? low);
    calls.push(...[...apart, ...inLedger].sort((a, b) => byKey(b.requestId, a.requestId)).slice(0, left));
    if (calls.length === limit) break;
  }
  return withAttempts(database, calls);
}

/** The runs of hours in which the sums have a call that matches, newest first. No other hour's rows need be read. */
async function* hoursWithMatches(database: Database, query: CallQuery, whole: OrderRange): AsyncIterable<OrderRange> {
  const { source, provider, product, result, outcome } = query;
  const stored = await database.read(storedOrders);
  const first = hourNumber(timeOf(Math.max(whole.low, stored.low)));
  let last = hourNumber(timeOf(Math.min(whole.high, stored.high)));
  for (let length = 24; last >= first; last -= length, length *= 2) {
    const hours = [Math.max(first, last - length + 1), last] as const;
    const groups = new Groups({ hours, by: ["hour"], source, provider, product }, () => ({ hour: 0 }));
    await groups.read(database, "calls", (total, key) => {
      if (key.result === (result ?? key.result) && key.outcome === (outcome ?? key.outcome))
        total.hour = Number(key.hour);
    });
    const runs: OrderRange[] = [];
    for (const { hour } of await groups.rows((total) => total)) {
      if (hour === 0) continue;
      const [low, high] = [orderAt(hour * HOUR_MS), orderAt((hour + 1) * HOUR_MS) - 1];
      if (runs[0]?.high === low - 1) runs[0].high = high;
      else runs.unshift({ low, high });
    }
    yield* runs.map(({ low, high }) => ({ low: Math.max(low, whole.low), high: Math.min(high, whole.high) }));
  }
}

async function withAttempts(database: Database, calls: StoredCall[]): Promise<CallRecord[]> {
  const attempts = new Map<string, Attempt[]>();
  for (let start = 0; start < calls.length; start += PAGE_ROWS) {
    const page = calls.slice(start, start + PAGE_ROWS);
    const orders = page.map(({ order }) => order);
    const wanted = new Set(page.map((call) => call.requestId));
    for (const row of (await database.read((session) => attemptsOf(session, orders))) as LedgerEntry[]) {
      if (row.purpose === "shadow" || !wanted.has(row.requestId)) continue;
      const { provider, result, billed, durationMs, reference } = row;
      const attempt = { provider, result, billed, durationMs, ...(reference !== null && { reference }) };
      append(attempts, row.requestId, attempt);
    }
    await yieldIfDue();
  }
  return calls.map(({ order, requestId, ...call }) => ({
    requestId,
    at: new Date(timeOf(order)),
    ...call,
    attempts: attempts.get(requestId) ?? [],
  })) as CallRecord[];
}
