// Calls wait for these statements, so they are SQL: it takes the locks in order, and needs no query compiler.

import { sqltag as sql } from "@prisma/client/runtime/client";
import { byKey } from "../collections.js";
import { insertRows, lockRows } from "./bulk.js";
import type { Session } from "./session.js";

/** `period` is a day (`2027-01-31`), a month (`2027-01`) or `total`. It leads, so a day's counters lie together. */
export const counterId = (period: string, rowKey: string) => `${period}/${rowKey}`;

/** Inside a transaction: creates the counters that are missing, locks all, and reads them. */
export async function lockCounters(session: Session, ids: Iterable<string>): Promise<Map<string, number>> {
  const blanks = Array.from(ids, (id): [string] => [id]);
  const rows = await lockRows(session, "counter", { id: "text" }, blanks, "used");
  return new Map(Array.from(rows, ([id, [used]]) => [id, Number(used)]));
}

/** Sets counters that this transaction has locked. */
export function setCounters(session: Session, values: readonly (readonly [string, number])[]): Promise<void> {
  return insertRows(session, "counter", { id: "text", used: "integer" }, values, { key: ["id"], update: ["used"] });
}

/** A counter that exists is left as it is. */
export function createCounters(session: Session, values: readonly (readonly [string, number])[]): Promise<void> {
  const sorted = values.toSorted(([a], [b]) => byKey(a, b));
  return insertRows(session, "counter", { id: "text", used: "integer" }, sorted, { key: ["id"] });
}

/** Counters that do not exist yet are left out. */
export async function readCounters(session: Session, ids: readonly string[]): Promise<Map<string, number>> {
  const { dialect } = session;
  const rows = await session.query(
    sql`SELECT id, used FROM ${dialect.table("counter")} WHERE id ${dialect.oneOf(ids)}`,
  );
  return new Map(rows.map(([id, used]) => [String(id), Number(used)]));
}

/** Corrects counters that this transaction has locked. Reports tell corrections from calls. */
export async function adjustCounters({ models }: Session, ids: string[], by: number): Promise<void> {
  const change = { increment: by };
  await models.counter.updateMany({ where: { id: { in: ids } }, data: { used: change, adjusted: change } });
}

/** How the ids start of the rows in which 0.1.0 processes count their commits. */
export const MARK_PREFIX = "~mark/";
