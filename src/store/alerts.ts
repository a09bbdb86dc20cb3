import { join, sqltag as sql } from "@prisma/client/runtime/client";
import { insertRows } from "./bulk.js";
import { databaseNow } from "./leases.js";
import type { Session } from "./session.js";

export interface StoredAlert {
  id: string;
  subject: string;
  keepUntil: number;
  type: string;
  scope: string;
  name: string;
  product: string | null;
  body: string;
}

const ALERT = {
  id: "text",
  subject: "text",
  recorded_at: "integer",
  keep_until: "integer",
  type: "text",
  scope: "text",
  name: "text",
  product: "text",
  body: "text",
} as const;

/** Stores those alerts whose subject is new, and returns them. The caller holds a lock that covers the subjects. */
export async function insertAlerts<T extends StoredAlert>(session: Session, alerts: readonly T[]): Promise<T[]> {
  if (alerts.length === 0) return [];
  const { dialect } = session;
  const subjects = dialect.oneOf(alerts.map(({ subject }) => subject));
  const found = await session.query(sql`SELECT subject FROM ${dialect.table("alert")} WHERE subject ${subjects}`);
  const known = new Set(found.flat());
  const fresh = alerts.filter(({ subject }) => !known.has(subject) && known.add(subject));
  if (fresh.length === 0) return [];
  // Alerts about one row are ordered by this time, so no two may share it.
  const [[latest] = []] = await session.query(sql`SELECT max(recorded_at) FROM ${dialect.table("alert")}`);
  const now = await databaseNow(session);
  const start = Math.min(Math.max(now, Number(latest) + 1), now + 1000);
  const rows = fresh.map(({ id, subject, keepUntil, type, scope, name, product, body }) => {
    return [id, subject, start + Number(type === "exhausted"), keepUntil, type, scope, name, product, body];
  });
  await insertRows(session, "alert", ALERT, rows);
  return fresh;
}

/** The subjects under a topic, which ends in a tab. */
export async function readSubjects(session: Session, topic: string): Promise<string[]> {
  const rows = await session.query(sql`
    SELECT subject FROM ${session.dialect.table("alert")} WHERE subject > ${topic} AND subject < ${`${topic.slice(0, -1)}\n`}`);
  return rows.map(([subject]) => String(subject));
}

/** Their alerts stay, and the subjects can be raised again. */
export async function retireSubjects(session: Session, subjects: readonly string[]): Promise<void> {
  const { dialect } = session;
  await session.execute(
    sql`UPDATE ${dialect.table("alert")} SET subject = id WHERE subject ${dialect.oneOf(subjects)}`,
  );
}

export interface AlertFilter {
  id?: string;
  scope?: string;
  name?: string;
  product?: string | null;
  types?: readonly string[];
  limit: number;
  offset?: number;
}

/** Newest first. */
export async function readAlerts({ models }: Session, { types, limit, offset, ...where }: AlertFilter) {
  const rows = await models.alert.findMany({
    where: { ...where, type: types && { in: [...types] } },
    orderBy: [{ recordedAt: "desc" }, { id: "asc" }],
    take: limit,
    skip: offset,
  });
  return rows.map((row) => ({ ...row, recordedAt: Number(row.recordedAt) }));
}

export async function readDeliveries({ models }: Session, alertIds: string[]) {
  const rows = await models.delivery.findMany({ where: { alertId: { in: alertIds } }, orderBy: { channel: "asc" } });
  return rows.map((row) => ({ ...row, dueAt: Number(row.dueAt) }));
}

/** When each channel was first seen by any process. */
export async function readChannels(session: Session): Promise<Map<string, number>> {
  const rows = await session.query(sql`SELECT name, created_at FROM ${session.dialect.table("channel")} ORDER BY name`);
  return new Map(rows.map(([name, createdAt]) => [String(name), Number(createdAt)]));
}

export async function addChannels(session: Session, names: readonly string[]): Promise<void> {
  const now = await databaseNow(session);
  const rows = names.toSorted().map((name) => [name, now]);
  await insertRows(session, "channel", { name: "text", created_at: "integer" }, rows, { key: ["name"] });
}

/** A channel, and the time from which it looks for alerts that it has no delivery for. */
export interface Watch {
  channel: string;
  since: number;
}

function unenrolled({ dialect }: Session, { channel, since }: Watch) {
  return sql`FROM ${dialect.table("alert")} a WHERE a.recorded_at >= ${since} AND NOT EXISTS (
    SELECT 1 FROM ${dialect.table("delivery")} d WHERE d.alert_id = a.id AND d.channel = ${channel})`;
}

/** In one statement: the database's clock, the deliveries pending, and for each watch whether any work is due. */
export async function pollDeliveries(session: Session, watches: readonly Watch[]) {
  const { dialect } = session;
  const columns = watches.map((watch) => {
    const pending = sql`FROM ${dialect.table("delivery")} WHERE channel = ${watch.channel} AND state = 'pending'`;
    return sql`(SELECT count(*) ${unenrolled(session, watch)}), (SELECT count(*) ${pending}), (SELECT min(due_at) ${pending})`;
  });
  const [[clock, ...values] = []] = await session.query(sql`SELECT ${dialect.now}, ${join(columns)}`);
  const now = Number(clock);
  const channels = watches.map((_, index) => {
    const [fresh = 0, pending = 0, dueAt = 0] = values.slice(3 * index, 3 * index + 3).map(Number);
    return { backlog: fresh + pending, fresh: fresh > 0, due: pending > 0 && dueAt <= now };
  });
  return { now, channels };
}

const DELIVERY = {
  alert_id: "text",
  channel: "text",
  state: "text",
  attempts: "integer",
  due_at: "integer",
  give_up_at: "integer",
} as const;

/** Makes these deliveries pending. One that exists is left alone, unless `again` is set. */
export async function addDeliveries(
  session: Session,
  deliveries: readonly { alertId: string; channel: string; dueAt?: number }[],
  { forMs, again }: { forMs: number; again?: boolean },
): Promise<void> {
  const now = await databaseNow(session);
  const rows = deliveries.map(({ alertId, channel, dueAt = now }) => [
    alertId,
    channel,
    "pending",
    0,
    dueAt,
    now + forMs,
  ]);
  const update = again ? ["state", "attempts", "due_at", "give_up_at"] : [];
  await insertRows(session, "delivery", DELIVERY, rows, { key: ["alert_id", "channel"], update });
}

/** Notes that these channels have the alert already, after so many attempts each. */
export async function insertDelivered(session: Session, alertId: string, attempts: ReadonlyMap<string, number>) {
  const now = await databaseNow(session);
  const rows = [...attempts].map(([channel, count]) => [alertId, channel, "delivered", count, now, now]);
  await insertRows(session, "delivery", DELIVERY, rows);
}

/** Gives the channel a delivery for each alert that it lacks one for. */
export async function enrol(session: Session, watch: Watch, forMs: number): Promise<void> {
  const rows = await session.query(sql`SELECT a.id, a.recorded_at ${unenrolled(session, watch)} ORDER BY a.id`);
  const deliveries = rows.map(([id, at]) => ({
    alertId: String(id),
    channel: watch.channel,
    dueAt: Number(at) - 1000,
  }));
  await addDeliveries(session, deliveries, { forMs });
}

export interface DueDelivery {
  alertId: string;
  attempts: number;
  giveUpAt: number;
  body: string;
}

/** Those that have waited longest come first. */
export async function readDue(session: Session, channel: string, limit: number): Promise<DueDelivery[]> {
  const { dialect } = session;
  const rows = await session.query(sql`
    SELECT d.alert_id, d.attempts, d.give_up_at, a.body
    FROM ${dialect.table("delivery")} d JOIN ${dialect.table("alert")} a ON a.id = d.alert_id
    WHERE d.channel = ${channel} AND d.state = 'pending' AND d.due_at <= ${dialect.now}
    ORDER BY d.due_at, a.recorded_at LIMIT ${limit}`);
  return rows.map(([alertId, attempts, giveUpAt, body]) => ({
    alertId: String(alertId),
    attempts: Number(attempts),
    giveUpAt: Number(giveUpAt),
    body: String(body),
  }));
}

export interface Tried {
  state: "pending" | "delivered" | "failed";
  attempts: number;
  dueAt: number;
  lastError: string | null;
}

export async function noteTried({ models }: Session, channel: string, alertId: string, data: Tried): Promise<void> {
  await models.delivery.updateMany({ where: { alertId, channel, state: "pending" }, data });
}
