// The rows of attempts and of calls. All of it is SQL: the writes for the benchmark of calls, and the searches because
// loading Prisma's query compiler would stall the event loop for longer than a search may.

import { empty, join, raw, type Sql, sqltag as sql } from "@prisma/client/runtime/client";
import { insertRows, lockRows } from "./bulk.js";
import type { Value } from "./dialect.js";
import { anyRows, firstRows, type Pruner } from "./prune.js";
import type { Session } from "./session.js";
import { textOrNull } from "./session.js";

/** How a call ended. These columns end the row of its last attempt, or else a row of `verimux_call`. */
const END = { call_result: "text", call_ms: "integer", outcome: "text", subject: "text" } as const;
const SHARED = {
  at: "integer",
  request_id: "text",
  call_order: "integer",
  source: "text",
  product: "text",
  provider: "text",
} as const;
const ATTEMPT = {
  ...SHARED,
  result: "text",
  billed: "text",
  duration_ms: "integer",
  price: "text",
  reference: "text",
  purpose: "text",
} as const;
const COLUMNS = { ledger: { ...ATTEMPT, ...END }, call: { ...SHARED, cached: "boolean", ...END } } as const;

/** A table that holds calls' records. */
export type RecordTable = keyof typeof COLUMNS;

/** Each row has its table's columns in the order above. */
export const appendRows = (session: Session, table: RecordTable, rows: readonly Value[][]) =>
  insertRows(session, table, COLUMNS[table], rows);

export function setCallEnd(ledgerRow: Value[], end: readonly Value[]): void {
  end.forEach((value, index) => {
    ledgerRow[ledgerRow.length - end.length + index] = value;
  });
}

const RECEIPT = { id: "text", at: "integer", batch: "integer" } as const;

/** Notes the last batch that a writer has stored. No other process writes to this row. */
export const writeReceipt = (session: Session, writer: string, at: number, batch: number) =>
  insertRows(session, "receipt", RECEIPT, [[writer, at, batch]], { key: ["id"], update: ["at", "batch"] });

/** Inside a transaction. The lock waits for a commit that is still on its way. */
export async function lockReceipt(session: Session, writer: string, at: number): Promise<number> {
  const rows = await lockRows(session, "receipt", RECEIPT, [[writer, at, 0]], "batch");
  return Number(rows.get(writer)?.[0]);
}

export const deleteReceipt = (session: Session, writer: string) =>
  session.execute(sql`DELETE FROM ${session.dialect.table("receipt")} WHERE id = ${writer}`);

export const recordPruners: Pruner[] = [
  (session, { cutoff }) => firstRows(session, "ledger", sql`at < ${cutoff}`, sql`true`),
  (session, { cutoff }) => firstRows(session, "call", sql`at < ${cutoff}`, sql`true`),
  // Those of processes that were killed. One that still runs writes its receipt again.
  (session, { cutoff }) => anyRows(session, "receipt", sql`at < ${cutoff}`),
];

/** Columns and the values that they must have. An undefined one may have any. */
export type ColumnFilter = Readonly<Record<string, string | number | undefined>>;

/** One short step of a search, newest first: the rows whose `key` is from `low` to `high`, and that match. */
export interface SearchStep {
  table: RecordTable;
  key: "id" | "call_order";
  low: number;
  high: number;
  /** The part of the filter that an index has ahead of `key`. */
  indexed: ColumnFilter;
  filter: ColumnFilter;
}

function where({ key, low, high }: SearchStep, filter: ColumnFilter): Sql {
  const equal = Object.entries(filter).flatMap(([name, value]) =>
    value === undefined ? [] : sql`${raw(name)} = ${value}`,
  );
  return join([sql`${raw(key)} >= ${low} AND ${raw(key)} <= ${high}`, ...equal], " AND ");
}

/** The key that is `rows` rows down from the top of the step, if it has so many. It reads the index alone. */
export async function keyAfter(session: Session, step: SearchStep, rows: number): Promise<number | undefined> {
  const [row] = await session.query(sql`
    SELECT ${raw(step.key)} FROM ${session.dialect.table(step.table)} WHERE ${where(step, step.indexed)}
    ORDER BY ${raw(step.key)} DESC LIMIT 1 OFFSET ${raw(`${rows}`)}`);
  return row && Number(row[0]);
}

/** The lowest and highest order of all calls that have a row. With none, `low` is above `high`. */
export async function storedOrders(session: Session): Promise<{ low: number; high: number }> {
  // For `min` or `max` under this condition, MariaDB reads the whole index.
  const ends = ["ledger", "call"].flatMap((name) =>
    ["ASC", "DESC"].map(
      (direction) => sql`(SELECT call_order FROM ${session.dialect.table(name)} WHERE call_order IS NOT NULL
        ORDER BY call_order ${raw(direction)} LIMIT 1)`,
    ),
  );
  const [row = []] = await session.query(sql`SELECT ${join(ends)}`);
  const orders = row.filter((order) => order !== null).map(Number);
  return { low: Math.min(...orders), high: Math.max(...orders) };
}

async function selectAttempts(session: Session, rest: Sql) {
  const rows = await session.query(sql`
    SELECT id, at, request_id, source, product, provider, result, billed, duration_ms, price, reference, purpose
    FROM ${session.dialect.table("ledger")} WHERE ${rest}`);
  return rows.map(([id, at, requestId, source, product, provider, result, billed, ms, price, reference, purpose]) => ({
    id: Number(id),
    at: new Date(Number(at)),
    requestId: String(requestId),
    source: String(source),
    product: textOrNull(product),
    provider: String(provider),
    result: String(result),
    billed: String(billed),
    durationMs: Number(ms),
    price: textOrNull(price),
    reference: textOrNull(reference),
    ...(purpose !== null && { purpose: String(purpose) }),
  }));
}

export const findAttempts = (session: Session, step: SearchStep, limit: number) =>
  selectAttempts(
    session,
    sql`${where(step, { ...step.indexed, ...step.filter })} ORDER BY id DESC LIMIT ${raw(`${limit}`)}`,
  );

/** Oldest first. Calls of different processes can have the same order. */
export const attemptsOf = (session: Session, orders: readonly number[]) =>
  selectAttempts(session, sql`call_order IN (${raw(orders.join(", "))}) ORDER BY id`);

/** Only calls whose request id is below `before`. */
export async function findCalls(session: Session, step: SearchStep, limit: number, before: string | undefined) {
  // In the ledger, the provider is the call's only if it answered.
  const inLedger = step.table === "ledger";
  const rows = await session.query(sql`
    SELECT call_order, request_id, source, product, provider, call_result, call_ms, outcome,
      ${raw(inLedger ? "0" : "CASE WHEN cached THEN 1 ELSE 0 END")}
    FROM ${session.dialect.table(step.table)}
    WHERE ${where(step, { ...step.indexed, ...step.filter })}
      AND call_result ${raw(step.filter.provider === undefined ? "IS NOT NULL" : "= 'ok'")}
      ${before === undefined ? empty : sql`AND request_id < ${before}`}
    ORDER BY call_order DESC, request_id DESC LIMIT ${raw(`${limit}`)}`);
  return rows.map(([order, requestId, source, product, provider, result, ms, outcome, cached]) => ({
    order: Number(order),
    requestId: String(requestId),
    source: String(source),
    product: String(product),
    result: String(result),
    outcome: textOrNull(outcome),
    provider: result === "ok" ? textOrNull(provider) : null,
    cached: Number(cached) === 1,
    durationMs: Number(ms),
  }));
}
