import { sqltag as sql } from "@prisma/client/runtime/client";
import { insertRows } from "./bulk.js";
import { readChannels } from "./deliveries.js";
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
  /** The names of the channels that are to get it. None means all. */
  channels: readonly string[];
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
  channels: "text",
  body: "text",
} as const;

/**
 * Stores those alerts whose subject is new, and returns them. The caller holds a lock that covers the subjects, often
 * a counter's, so this is SQL: calls must not wait for the query compiler to load.
 */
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
  const seen = fresh.some(({ channels }) => channels.length > 0) ? await readChannels(session) : undefined;
  const rows = fresh.map(({ id, subject, keepUntil, type, scope, name, product, channels, body }) => {
    // An alert that would otherwise reach nobody goes to all.
    const to = channels.some((channel) => seen?.get(channel)?.live) ? `,${channels},` : null;
    return [id, subject, start + Number(type === "exhausted"), keepUntil, type, scope, name, product, to, body];
  });
  await insertRows(session, "alert", ALERT, rows);
  return fresh;
}

/** The subjects under a topic, which ends in a tab. SQL, since every process reads them as it starts. */
export async function readSubjects(session: Session, topic: string): Promise<string[]> {
  const rows = await session.query(sql`
    SELECT subject FROM ${session.dialect.table("alert")} WHERE subject > ${topic} AND subject < ${`${topic.slice(0, -1)}\n`}`);
  return rows.map(([subject]) => String(subject));
}

/** Their alerts stay, and the subjects can be raised again. Prisma cannot copy one column to another. */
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
  /** Epoch milliseconds: from this time on, and before that one. */
  from?: number;
  to?: number;
  limit: number;
  offset?: number;
}

/** The ids of alerts that name this source among their `others`. Few alerts have any. */
async function sharedWith({ models }: Session, name: string): Promise<string[]> {
  const rows = await models.alert.findMany({
    where: { type: { in: ["source_down", "source_recovered"] }, body: { contains: '"others":["' } },
    select: { id: true, body: true },
  });
  return rows.filter(({ body }) => JSON.parse(body).others.includes(name)).map(({ id }) => id);
}

/** Newest first. */
export async function readAlerts(session: Session, { name, types, from, to, limit, offset, ...where }: AlertFilter) {
  const shared = name === undefined || where.scope === "provider" ? [] : await sharedWith(session, name);
  const rows = await session.models.alert.findMany({
    where: {
      ...where,
      ...(shared.length > 0 ? { OR: [{ name }, { id: { in: shared } }] } : { name }),
      type: types && { in: [...types] },
      recordedAt: { gte: from, lt: to },
    },
    orderBy: [{ recordedAt: "desc" }, { id: "asc" }],
    take: limit,
    skip: offset,
  });
  return rows.map((row) => ({
    ...row,
    recordedAt: Number(row.recordedAt),
    channels: row.channels?.slice(1, -1).split(","),
  }));
}
