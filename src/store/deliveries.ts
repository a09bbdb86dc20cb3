// Registering and polling are SQL, so that an idle process loads no query compiler. So are inserts, for speed.

import { join, raw, sqltag as sql } from "@prisma/client/runtime/client";
import { byKey } from "../collections.js";
import { DAY_MS } from "../time.js";
import { insertRows } from "./bulk.js";
import { databaseNow } from "./leases.js";
import type { Session } from "./session.js";

/** A delivery is tried for this long. A new channel also gets the alerts of this long before it was added. */
export const TRY_FOR_MS = DAY_MS;
/** A channel that no process has had for this long is taken to be gone, when an alert names it. */
export const SEEN_FOR_MS = 3_600_000;

/** When each channel was first seen by any process, and whether one still has it. */
export async function readChannels(session: Session): Promise<Map<string, { addedAt: number; live: boolean }>> {
  const { table, now } = session.dialect;
  const rows = await session.query(sql`
    SELECT name, created_at, ${now} - coalesce(seen_at, created_at) FROM ${table("channel")} ORDER BY name`);
  return new Map(
    rows.map(([name, at, age]) => [String(name), { addedAt: Number(at), live: Number(age) < SEEN_FOR_MS }]),
  );
}

/** Notes that this process has these channels. */
export async function registerChannels(session: Session, names: readonly string[]): ReturnType<typeof readChannels> {
  const now = await databaseNow(session);
  const rows = names.toSorted(byKey).map((name) => [name, now, now]);
  const columns = { name: "text", created_at: "integer", seen_at: "integer" } as const;
  await insertRows(session, "channel", columns, rows, { key: ["name"], update: ["seen_at"] });
  return readChannels(session);
}

/** A channel, and the time from which it looks for alerts that it has no delivery for. */
interface ChannelWatch {
  channel: string;
  since: number;
}

function newAlerts({ dialect }: Session, { channel, since }: ChannelWatch) {
  // Unlike LIKE, replace() has no wildcards and minds the case on every database.
  return sql`FROM ${dialect.table("alert")} a WHERE a.recorded_at >= ${since}
    AND (a.channels IS NULL OR replace(a.channels, ${`,${channel},`}, '') <> a.channels)
    AND NOT EXISTS (SELECT 1 FROM ${dialect.table("delivery")} d WHERE d.alert_id = a.id AND d.channel = ${channel})`;
}

/** In one statement: the database's clock, and for each watch how much is pending and whether any of it is due. */
export async function pollDeliveries<T extends ChannelWatch>(session: Session, watches: readonly T[]) {
  const { dialect } = session;
  const columns = watches.map((watch) => {
    const pending = sql`FROM ${dialect.table("delivery")} WHERE channel = ${watch.channel} AND state = 'pending'`;
    return sql`(SELECT count(*) ${newAlerts(session, watch)}), (SELECT count(*) ${pending}), (SELECT min(due_at) ${pending})`;
  });
  const [[clock, ...values] = []] = await session.query(sql`SELECT ${dialect.now}, ${join(columns)}`);
  const now = Number(clock);
  const channels = watches.map((watch, index) => {
    const [fresh = 0, pending = 0, dueAt = 0] = values.slice(3 * index, 3 * index + 3).map(Number);
    return { ...watch, backlog: fresh + pending, fresh: fresh > 0, due: pending > 0 && dueAt <= now };
  });
  return { now, channels };
}

const DELIVERY = {
  alert_id: "text",
  channel: "text",
  state: "text",
  attempts: "integer",
  priority: "integer",
  due_at: "integer",
  give_up_at: "integer",
} as const;
const KEY = ["alert_id", "channel"];

/** Few enough to be stored well inside a statement's timeout. */
const QUEUED_AT_ONCE = 2000;
/** In a backlog no longer than this, a row's `exhausted` stays behind its `threshold`. */
const SHORT_BACKLOG = 10;

/** Gives the channel a delivery for alerts that lack one, the most urgent first. Says whether there may be more. */
export async function queueNewAlerts(session: Session, watch: ChannelWatch, backlog: number): Promise<boolean> {
  const alerts = await session.query(sql`
    SELECT a.id, a.recorded_at, CASE
      WHEN a.type IN ('threshold', 'units_stranded', 'config_invalid') THEN 2
      WHEN a.type = 'exhausted' THEN ${raw(backlog > SHORT_BACKLOG ? "1" : "2")} ELSE 0 END AS priority
    ${newAlerts(session, watch)} ORDER BY priority, a.recorded_at LIMIT ${raw(`${QUEUED_AT_ONCE}`)}`);
  const giveUpAt = (await databaseNow(session)) + TRY_FOR_MS;
  const rows = alerts
    .toSorted(([a], [b]) => byKey(String(a), String(b)))
    // An alert's time may be up to a second ahead of the clock.
    .map(([id, at, priority]) => [
      String(id),
      watch.channel,
      "pending",
      0,
      Number(priority),
      Number(at) - 1000,
      giveUpAt,
    ]);
  await insertRows(session, "delivery", DELIVERY, rows, { key: KEY });
  return rows.length === QUEUED_AT_ONCE;
}

/** Makes an alert due on these channels now, ahead of any backlog, as if it had never been tried. */
export async function queueAgain(session: Session, alertId: string, channels: readonly string[]): Promise<void> {
  const now = await databaseNow(session);
  const rows = channels.map((channel) => [alertId, channel, "pending", 0, 0, now, now + TRY_FOR_MS]);
  await insertRows(session, "delivery", DELIVERY, rows, { key: KEY, update: Object.keys(DELIVERY).slice(KEY.length) });
}

/** Notes that these channels have the alert already, after so many attempts each. */
export async function insertDelivered(session: Session, alertId: string, attempts: ReadonlyMap<string, number>) {
  const now = await databaseNow(session);
  const rows = [...attempts].map(([channel, count]) => [alertId, channel, "delivered", count, 0, now, now]);
  await insertRows(session, "delivery", DELIVERY, rows);
}

export async function readDeliveries({ models }: Session, alertIds: string[]) {
  const rows = await models.delivery.findMany({ where: { alertId: { in: alertIds } } });
  return rows.map((row) => ({ ...row, dueAt: Number(row.dueAt) }));
}

export interface DueDelivery {
  alertId: string;
  attempts: number;
  giveUpAt: number;
  body: string;
}

/** The most urgent first, and of those the ones that have waited longest. */
export async function readDue(session: Session, channel: string, limit: number): Promise<DueDelivery[]> {
  const rows = await session.models.delivery.findMany({
    // The condition on the alert leaves out one that somebody has deleted with SQL.
    where: { channel, state: "pending", dueAt: { lte: await databaseNow(session) }, alert: { type: { not: "" } } },
    orderBy: [{ priority: "asc" }, { dueAt: "asc" }],
    take: limit,
    include: { alert: { select: { body: true } } },
  });
  return rows.map(({ alertId, attempts, giveUpAt, alert }) => {
    return { alertId, attempts, giveUpAt: Number(giveUpAt), body: alert.body };
  });
}

/** One try at a delivery. */
export interface Try {
  alertId: string;
  failure?: { state: "pending" | "failed"; dueAt: number; lastError: string };
}

export async function saveTries({ models }: Session, channel: string, tries: readonly Try[], now: number) {
  const save = (ids: string[], data: { state: string; dueAt: number; lastError: string | null }) =>
    models.delivery.updateMany({
      where: { alertId: { in: ids }, channel, state: "pending" },
      data: { ...data, attempts: { increment: 1 } },
    });
  const delivered = tries.filter(({ failure }) => !failure).map(({ alertId }) => alertId);
  if (delivered.length > 0) await save(delivered, { state: "delivered", dueAt: now, lastError: null });
  for (const { alertId, failure } of tries) if (failure) await save([alertId], failure);
}
