// Any process may be the one that prunes, and SQL spares an idle one the memory of Prisma's query compiler.
import { raw, type Sql, sqltag as sql } from "@prisma/client/runtime/client";
import { MARK_PREFIX } from "./counters.js";
import type { Session } from "./session.js";

/** Small enough that no caller notices the write lock being held. */
const BATCH = 500;

/** Finds one batch of what is no longer needed, with no lock. If there is any, gives the work that deletes it. */
export type Pruner = (
  session: Session,
  times: { now: number; cutoff: number },
) => Promise<((session: Session) => Promise<unknown>) | undefined>;

/** For a table with a counted id: the rows that are `old`, among the first batch of those `among`. */
export async function firstRows(session: Session, name: string, old: Sql, among: Sql): ReturnType<Pruner> {
  const table = session.dialect.table(name);
  // Rows are appended in time order, near enough, so the oldest are found without an index on the time.
  const [[first, last] = []] = await session.query(sql`
    SELECT min(id), max(id) FROM (SELECT id, at FROM ${table} WHERE ${among} ORDER BY id LIMIT ${raw(`${BATCH}`)}) oldest
    WHERE ${old}`);
  if (first === null) return undefined;
  const range = sql`id BETWEEN ${Number(first)} AND ${Number(last)}`;
  return (writer) => writer.execute(sql`DELETE FROM ${table} WHERE ${range} AND ${among} AND ${old}`);
}

/** For a table with a text id. The condition is asked again when deleting, since a row may have been renewed. */
export async function anyRows(session: Session, name: string, old: Sql) {
  const { table, oneOf } = session.dialect;
  const rows = await session.query(sql`SELECT id FROM ${table(name)} WHERE ${old} LIMIT ${raw(`${BATCH}`)}`);
  if (rows.length === 0) return undefined;
  const ids = oneOf(rows.map(([id]) => String(id)));
  const remove = (writer: Session) => writer.execute(sql`DELETE FROM ${table(name)} WHERE id ${ids} AND ${old}`);
  return Object.assign(remove, { ids });
}

/** People's edits are kept for good. */
export const pruneBalanceHistory: Pruner = (session, { cutoff }) =>
  firstRows(session, "history", sql`at < ${cutoff}`, sql`action = 'balance'`);

/** An alert stays while any channel has not had it. */
export const pruneAlerts: Pruner = async (session, { now, cutoff }) => {
  const deliveries = session.dialect.table("delivery");
  const old = sql`recorded_at < ${cutoff} AND keep_until < ${now}
    AND NOT EXISTS (SELECT 1 FROM ${deliveries} WHERE alert_id = id AND state <> 'delivered')`;
  const remove = await anyRows(session, "alert", old);
  if (!remove) return undefined;
  return async (writer) => {
    await remove(writer);
    await writer.execute(sql`
      DELETE FROM ${deliveries} WHERE alert_id ${remove.ids}
      AND NOT EXISTS (SELECT 1 FROM ${writer.dialect.table("alert")} WHERE id = alert_id)`);
  };
};

export const pruneCache: Pruner = (session, { now }) => anyRows(session, "cache", sql`expires_at < ${now}`);

/** Marks of processes that were killed. A process that is still running just makes its mark again. */
export const pruneMarks: Pruner = (session, { cutoff }) => {
  const day = new Date(cutoff).toISOString().slice(0, 10);
  return anyRows(session, "counter", sql`id > ${MARK_PREFIX} AND id < ${MARK_PREFIX + day}`);
};
