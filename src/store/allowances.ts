// SQL, because calls wait for these statements or a poll that always runs makes them, and for the locks.

import { empty, raw, sqltag as sql } from "@prisma/client/runtime/client";
import { append } from "../collections.js";
import { DAY_MS } from "../time.js";
import { insertRows } from "./bulk.js";
import { DatabaseError } from "./failure.js";
import type { InFlight } from "./holders.js";
import { anyRows, type Pruner } from "./prune.js";
import type { Session } from "./session.js";
import { numberOrNull } from "./session.js";

/** An allowance is void, and its units stranded, once its holder has been silent for this long. */
export const VOID_AFTER_MS = 300_000;
/** A process with calls under way writes every second. Those of one that is silent for this long count as spent. */
export const IN_FLIGHT_MS = 3000;

/** An allowance with nothing held and nothing wanted has no row. */
export interface AllowanceRow {
  rowKey: string;
  day: string;
  held: number;
  wanted: number;
}

export interface StoredAllowance extends AllowanceRow {
  holder: string;
  isVoid: boolean;
}

export interface CounterNotice {
  id: string;
  rowKey: string;
  at: number;
  amount: number;
  /** How long ago its allowances were asked back, if they were. */
  askedMs: number | null;
}

/** Some counters and all that bears on them, at one instant. */
export interface CounterState {
  /** By counter. One that does not exist yet is left out. */
  used: Map<string, number>;
  /** By counter, for those that have a notice. */
  askedMs: Map<string, number | null>;
  /** By row key. */
  allowances: Map<string, StoredAllowance[]>;
  /** By holder. */
  inFlight: Map<string, readonly InFlight[]>;
}

function countsIn(text: string, expected: number): Map<string, number> {
  const values = text.split("\t");
  // MySQL cuts a long text short with only a warning, and a count that went missing would pass for 0.
  if (values.length !== 3 * expected + 1) throw new DatabaseError("other", "the server cut the counters short");
  const counts = new Map<string, number>();
  for (let at = 1; at < values.length; at += 3) counts.set(values[at] as string, Number(values[at + 1]));
  return counts;
}

/** One statement, since units that move between a counter and an allowance must not be seen twice or missed. */
export async function readCounterState(
  session: Session,
  ids: readonly string[],
  rowKeys: readonly string[],
): Promise<CounterState> {
  const { table, oneOf, now, joinText } = session.dialect;
  // There may be thousands of counters, which cross the drivers far faster as one text.
  const counts = raw(joinText("concat('\t', id, '\t', used, '\t')"));
  const rows = await session.query(sql`
    SELECT 'allowance', row_key, holder, day, held, wanted, ${now} - seen_at
    FROM ${table("allowance")} JOIN ${table("holder")} ON id = holder WHERE row_key ${oneOf(rowKeys)}
    UNION ALL SELECT 'counters', '', ${counts}, '', count(*), 0, 0 FROM ${table("counter")} WHERE id ${oneOf(ids)}
    UNION ALL SELECT 'notice', id, '', '', 0, 0, ${now} - asked_at FROM ${table("counter_notice")} WHERE id ${oneOf(ids)}
    UNION ALL SELECT 'holder', id, in_flight, '', 0, 0, 0 FROM ${table("holder")}
    WHERE in_flight <> '[]' AND seen_at > ${now} - ${IN_FLIGHT_MS}`);
  const state: CounterState = { used: new Map(), askedMs: new Map(), allowances: new Map(), inFlight: new Map() };
  for (const [kind, id, text, day, units, wanted, ageMs] of rows) {
    const key = String(id);
    if (kind === "counters") state.used = countsIn(String(text ?? ""), Number(units));
    else if (kind === "notice") state.askedMs.set(key, numberOrNull(ageMs));
    else if (kind === "holder") state.inFlight.set(key, JSON.parse(String(text)));
    else {
      const row = { rowKey: key, holder: String(text), day: String(day), held: Number(units), wanted: Number(wanted) };
      append(state.allowances, key, { ...row, isVoid: Number(ageMs) >= VOID_AFTER_MS });
    }
  }
  return state;
}

/** Inside a transaction that has locked the holder. */
export async function writeAllowances(session: Session, holder: string, rows: readonly AllowanceRow[]): Promise<void> {
  const { table, oneOf } = session.dialect;
  const columns = { row_key: "text", holder: "text", day: "text", held: "integer", wanted: "integer" } as const;
  const values = rows.map(({ rowKey, day, held, wanted }) => [rowKey, holder, day, held, wanted]);
  await insertRows(session, "allowance", columns, values, {
    key: ["row_key", "holder", "day"],
    update: ["held", "wanted"],
  });
  const emptied = rows.filter(({ held, wanted }) => held + wanted === 0).map(({ rowKey }) => rowKey);
  if (emptied.length === 0) return;
  await session.execute(sql`
    DELETE FROM ${table("allowance")} WHERE row_key ${oneOf(emptied)} AND holder = ${holder} AND held + wanted = 0`);
}

export async function readNotices(session: Session): Promise<CounterNotice[]> {
  const { table, now } = session.dialect;
  const rows = await session.query(
    sql`SELECT id, row_key, at, amount, ${now} - asked_at FROM ${table("counter_notice")}`,
  );
  return rows.map(([id, rowKey, at, amount, askedMs]) => ({
    id: String(id),
    rowKey: String(rowKey),
    at: Number(at),
    amount: Number(amount),
    askedMs: numberOrNull(askedMs),
  }));
}

/** Inside a transaction that has locked the counters. A notice that asks for allowances does so from now. */
export async function writeNotices(session: Session, notices: readonly CounterNotice[], removed: readonly string[]) {
  const { table, oneOf, now } = session.dialect;
  const ids = [...removed, ...notices.map(({ id }) => id)];
  if (ids.length === 0) return;
  await session.execute(sql`DELETE FROM ${table("counter_notice")} WHERE id ${oneOf(ids)}`);
  const values = notices.map(({ id, rowKey, at, amount }) => [id, rowKey, at, amount]);
  await insertRows(
    session,
    "counter_notice",
    { id: "text", row_key: "text", at: "integer", amount: "integer" },
    values,
  );
  const asking = notices.filter(({ askedMs }) => askedMs !== null).map(({ id }) => id);
  if (asking.length > 0)
    await session.execute(sql`UPDATE ${table("counter_notice")} SET asked_at = ${now} WHERE id ${oneOf(asking)}`);
}

/** The rows on which units have become stranded in the last `withinMs`. */
export async function readStrandedRows(session: Session, withinMs: number): Promise<string[]> {
  const { table, now } = session.dialect;
  const rows = await session.query(sql`
    SELECT DISTINCT row_key FROM ${table("holder")} JOIN ${table("allowance")} ON id = holder
    WHERE held > 0 AND ${now} - seen_at BETWEEN ${VOID_AFTER_MS} AND ${VOID_AFTER_MS + Math.ceil(withinMs)}`);
  return rows.map(([rowKey]) => String(rowKey));
}

/**
 * Inside a transaction: deletes the void allowances on a row, and on those whose key starts with `prefix`, and returns
 * them. Their holders are told, so that one that comes back charges again what it had spent of them.
 */
export async function takeStranded(session: Session, rowKeys: readonly string[], prefix: string | undefined) {
  const { table, oneOf, now, forUpdate } = session.dialect;
  const under = prefix ? sql`OR substr(row_key, 1, ${raw(`${[...prefix].length}`)}) = ${prefix}` : empty;
  const onRows = sql`(row_key ${oneOf(rowKeys)} ${under})`;
  const isVoid = sql`seen_at <= ${now} - ${VOID_AFTER_MS}`;
  const idsOf = (rows: unknown[][]) => oneOf(rows.map(([id]) => String(id)));
  const found = await session.query(sql`
    SELECT DISTINCT id FROM ${table("holder")} JOIN ${table("allowance")} ON id = holder WHERE ${onRows} AND ${isVoid}`);
  const holders = idsOf(
    await session.query(
      sql`SELECT id FROM ${table("holder")} WHERE id ${idsOf(found)} AND ${isVoid} ORDER BY id ${forUpdate}`,
    ),
  );
  const theirs = sql`FROM ${table("allowance")} WHERE ${onRows} AND holder ${holders}`;
  const rows = await session.query(sql`SELECT row_key, day, held ${theirs}`);
  await session.execute(sql`DELETE ${theirs}`);
  await session.execute(sql`UPDATE ${table("holder")} SET released = 1 WHERE id ${holders}`);
  return rows.map(([rowKey, day, held]) => ({ rowKey: String(rowKey), day: String(day), held: Number(held) }));
}

/** For each day's or month's counter that has allowances: its count, and the parts of that which no call is known to have spent. */
export async function readHeld(session: Session) {
  const { table, now } = session.dialect;
  const rows = await session.query(sql`
    SELECT c.id, c.used, sum(held), sum(CASE WHEN seen_at <= ${now} - ${VOID_AFTER_MS} THEN held ELSE 0 END)
    FROM ${table("allowance")} JOIN ${table("holder")} h ON h.id = holder
    JOIN ${table("counter")} c ON c.id IN (concat(day, '/', row_key), concat(substr(day, 1, 7), '/', row_key))
    GROUP BY c.id, c.used`);
  return new Map(
    rows.map(([id, used, all, stranded]) => [
      String(id),
      { charged: Number(used), held: Number(all) - Number(stranded), stranded: Number(stranded) },
    ]),
  );
}

/** Those of rows that have since been removed. Any other is deleted when it has served its purpose. */
export const pruneNotices: Pruner = (session, { now }) =>
  anyRows(session, "counter_notice", sql`at < ${now - 2 * DAY_MS}`);
