// Counts a whole batch of calls in one request, which holds no lock across the network. Only SQL can do that.
import { byKey } from "../collections.js";
import type { Statement } from "./dialect.js";
import { detailsOf } from "./failure.js";
import { addToWindow, readGuards, setGuards, usedIn } from "./guards.js";
import { type HolderUpdate, updateHolder } from "./holders.js";
import type { Session } from "./session.js";

/** Adds `add`, provided that the count then stands at `cap` or below. */
export interface Increment {
  id: string;
  add: number;
  cap: number;
}

export interface Increments {
  holder: HolderUpdate;
  counters: readonly Increment[];
  guards: readonly (Increment & { windowMs: number })[];
  /** By the calendar's clock, for the guards' windows. */
  now: number;
}

const idsOf = (increments: readonly Increment[]) => increments.map(({ id }) => id);
const addsOf = (increments: readonly Increment[]) => increments.map(({ add }) => add);
/** The most that each may stand at beforehand. */
const roomsOf = (increments: readonly Increment[]) => increments.map(({ add, cap }) => cap - add);
const repeated = (text: string, count: number) => Array(count).fill(text).join(", ");

const sqliteTexts: string[] = [];

/** Inside a transaction, which has the whole file to itself. */
async function onSqlite(session: Session, { holder, counters, guards, now }: Increments): Promise<boolean> {
  const windows = await readGuards(session, idsOf(guards));
  if (guards.some(({ id, add, cap }) => usedIn(windows.get(id), now) + add > cap)) return false;
  const count = counters.length;
  if (count > 0) {
    sqliteTexts[count] ??= `
      WITH w (id, n, cap) AS (VALUES ${repeated("(?, ?, ?)", count)})
      UPDATE verimux_counter AS c SET used = max(0, used + w.n) FROM w
      WHERE c.id = w.id
        AND (SELECT count(*) FROM w CROSS JOIN verimux_counter c ON c.id = w.id WHERE used + n <= cap) = ${count}
        AND EXISTS (SELECT 1 FROM verimux_holder WHERE id = ? AND commits = ? AND released = 0)`;
    const args = [...counters.flatMap(({ id, add, cap }) => [id, add, cap]), holder.id, holder.commits];
    if ((await session.run({ sql: sqliteTexts[count], args })) !== count) return false;
  }
  if (!(await updateHolder(session, holder))) return false;
  await setGuards(
    session,
    guards.map(({ id, add, windowMs }) => [id, addToWindow(windows.get(id), add, windowMs, now)]),
  );
  return true;
}

/** The most counters of a statement whose plan is kept. Planning takes as long as running such a small one. */
const MAX_PREPARED = 16;

/** Each row is found by a subquery of its own or by a conflict, or else the planner would sooner read the whole table. */
function postgresqlStatement({ dialect }: Session, { holder, counters, guards, now }: Increments): Statement {
  const [counter, guard] = [dialect.table("counter").sql, dialect.table("guard").sql];
  const guardsFit = `AND NOT EXISTS (SELECT FROM unnest($7::text[], $9::bigint[]) w (id, room)
    WHERE (SELECT expires_at > $11::bigint AND used > room FROM ${guard} WHERE id = w.id))`;
  // A window that another process has filled since that look gets a null, which fails the whole statement.
  const addToGuards = `, guards AS (
    INSERT INTO ${guard} AS g (id, used, expires_at)
    SELECT * FROM unnest($7, $8::bigint[], $10::bigint[]) WHERE EXISTS (SELECT FROM holder)
    ON CONFLICT (id) DO UPDATE SET
      used = CASE WHEN g.expires_at <= $11 THEN excluded.used
        WHEN g.used <= ($9)[array_position($7, g.id)] THEN g.used + excluded.used END,
      expires_at = least(excluded.expires_at, CASE WHEN g.expires_at > $11 THEN g.expires_at END))`;
  const guarded = guards.length > 0;
  const sql = `
    WITH holder AS (
      UPDATE ${dialect.table("holder").sql} SET commits = commits + 1, seen_at = ${dialect.now.sql}, in_flight = $6
      WHERE id = $4 AND commits = $5 AND released = 0 ${guarded ? guardsFit : ""}
        AND cardinality($1::text[]) = (
          SELECT count(*) FROM (SELECT * FROM unnest($1, $3::bigint[]) u (id, room) ORDER BY id COLLATE "C") w,
            LATERAL (SELECT FROM ${counter} WHERE id = w.id AND used <= room FOR UPDATE) locked)
      RETURNING 1
    ), counters AS (
      INSERT INTO ${counter} AS c (id, used) SELECT * FROM unnest($1, $2::bigint[]) WHERE EXISTS (SELECT FROM holder)
      ON CONFLICT (id) DO UPDATE SET used = greatest(0, c.used + excluded.used)
    ) ${guarded ? addToGuards : ""}
    SELECT 1 FROM holder`;
  const own = [holder.id, holder.commits, JSON.stringify(holder.inFlight)];
  const args: unknown[] = [idsOf(counters), addsOf(counters), roomsOf(counters), ...own];
  const expiries = guards.map(({ windowMs }) => now + windowMs);
  if (guarded) args.push(idsOf(guards), addsOf(guards), roomsOf(guards), expiries, now);
  // A kept plan that was made while a table was small goes on reading all of it, and the guards' table grows fast.
  return { sql, args, prepare: !guarded && counters.length <= MAX_PREPARED };
}

const NOT_NULL_VIOLATION = "23502";

async function onPostgresql(session: Session, increments: Increments): Promise<boolean> {
  try {
    return (await session.run(postgresqlStatement(session, increments))) === 1;
  } catch (error) {
    if (detailsOf(error).code === NOT_NULL_VIOLATION) return false;
    throw error;
  }
}

/**
 * A whole transaction in one packet. As a single statement, a join takes twice as long, and a subquery runs after the
 * first row has been locked, which deadlocks while counters are being created.
 */
async function onMysql(session: Session, { holder, counters, guards, now }: Increments): Promise<boolean> {
  const args: unknown[] = [];
  const list = (values: readonly unknown[], each = "?") => args.push(...values) && repeated(each, values.length);
  const among = (increments: readonly Increment[]) => `id IN (${list(idsOf(increments))})`;
  const byId = (increments: readonly Increment[], values: number[]) =>
    `CAST(elt(field(id, ${list(idsOf(increments))}), ${values.join(", ")}) AS SIGNED)`;
  const countFitting = (table: string, where: string) =>
    `SET @fit = @fit + (SELECT count(*) FROM verimux_${table} FORCE INDEX (PRIMARY) WHERE ${where} FOR UPDATE)`;
  const allFit = `@fit = ${1 + counters.length + guards.length}`;
  const expiries = guards.map(({ windowMs }) => now + windowMs);
  const [counted, guarded] = [counters.length > 0, guards.length > 0];
  const statements = [
    "BEGIN; SET @fit = 0",
    countFitting("holder", `id = ${list([holder.id])} AND commits = ${holder.commits} AND released = 0`),
    counted && countFitting("counter", `${among(counters)} AND used <= ${byId(counters, roomsOf(counters))}`),
    guarded && `INSERT INTO verimux_guard (id) VALUES ${list(idsOf(guards), "(?)")} ON DUPLICATE KEY UPDATE id = id`,
    guarded &&
      countFitting("guard", `${among(guards)} AND (expires_at <= ${now} OR used <= ${byId(guards, roomsOf(guards))})`),
    `UPDATE verimux_holder SET commits = commits + 1, seen_at = ${session.dialect.now.sql},
      in_flight = ${list([JSON.stringify(holder.inFlight)])} WHERE ${allFit} AND id = ${list([holder.id])}`,
    counted &&
      `UPDATE verimux_counter FORCE INDEX (PRIMARY) SET used = greatest(0, used + ${byId(counters, addsOf(counters))})
      WHERE ${allFit} AND ${among(counters)}`,
    guarded &&
      `UPDATE verimux_guard FORCE INDEX (PRIMARY)
      SET used = if(expires_at > ${now}, used, 0) + ${byId(guards, addsOf(guards))},
        expires_at = least(if(expires_at > ${now}, expires_at, ${Number.MAX_SAFE_INTEGER}), ${byId(guards, expiries)})
      WHERE ${allFit} AND ${among(guards)}`,
    "COMMIT",
  ];
  // The guards' INSERT reports its rows whether or not all fit.
  return (await session.run({ sql: statements.filter(Boolean).join(";\n"), args })) > guards.length;
}

const BY_KIND = { sqlite: onSqlite, postgresql: onPostgresql, mysql: onMysql };

/**
 * Applies all of the increments and updates the holder, or does nothing: if a counter is missing, anything lacks room,
 * or the holder's row is not as the process left it. No guard's `add` may be above its `cap`.
 */
export function addIfRoom(session: Session, increments: Increments): Promise<boolean> {
  const guards = increments.guards.toSorted((a, b) => byKey(a.id, b.id));
  return BY_KIND[session.dialect.kind](session, { ...increments, guards });
}
