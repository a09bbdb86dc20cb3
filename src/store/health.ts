// SQL, so that a plain process never loads the query compiler, and for the database's clock.
import { randomInt } from "node:crypto";
import { join, raw, sqltag as sql } from "@prisma/client/runtime/client";
import { insertRows } from "./bulk.js";
import { anyRows, type Pruner } from "./prune.js";
import { numberOrNull, type Session } from "./session.js";

/** The row of the sources that have been told of as down. It stays, however old. */
export const OUTAGES_ROW = "outages";
const KEPT_MS = 3_600_000;

export interface HealthRow {
  id: string;
  version: string;
  body: string;
}

export async function writeHealth(session: Session, rows: readonly HealthRow[]): Promise<void> {
  const { dialect } = session;
  const values = rows.map(({ id, version, body }) => sql`(${id}, ${version}, ${dialect.now}, ${body})`);
  await session.execute(sql`
    INSERT INTO ${dialect.table("health")} (id, version, written_at, body) VALUES ${join(values)}
    ${raw(dialect.onConflict(["id"], ["version", "written_at", "body"]))}`);
}

/** The rows written in the last `withinMs`, but for the versions that are `known`, and the database's time. */
export async function readHealth(session: Session, withinMs: number, known: readonly string[]) {
  const { table, now, oneOf } = session.dialect;
  const found = await session.query(sql`
    SELECT clock.ms, h.id, h.version, h.written_at, h.body FROM (SELECT ${now} AS ms) clock
    LEFT JOIN ${table("health")} h ON (h.written_at > clock.ms - ${Math.ceil(withinMs)} OR h.id = ${OUTAGES_ROW})
      AND NOT (h.version ${oneOf(["", ...known])})`);
  const rows = found.flatMap(([, id, version, writtenAt, body]) =>
    id === null ? [] : { id: String(id), version: String(version), writtenAt: Number(writtenAt), body: String(body) },
  );
  return { now: Number(found[0]?.[0]), rows };
}

export async function readHealthBody(session: Session, id: string): Promise<string | undefined> {
  const [[body] = []] = await session.query(sql`SELECT body FROM ${session.dialect.table("health")} WHERE id = ${id}`);
  return body === undefined ? undefined : String(body);
}

/** The latest alerts of these types about one product of a provider, newest first. */
export async function readProviderAlerts(session: Session, name: string, product: string, types: readonly string[]) {
  const { table, now, oneOf } = session.dialect;
  const rows = await session.query(sql`
    SELECT type, subject, ${now} - recorded_at FROM ${table("alert")}
    WHERE scope = 'provider' AND name = ${name} AND product = ${product} AND type ${oneOf(types)}
    ORDER BY recorded_at DESC LIMIT 8`);
  return rows.map(([type, subject, ageMs]) => ({ type: String(type), subject: String(subject), ageMs: Number(ageMs) }));
}

/** How long ago the latest alert was whose subject starts so. Undefined if there is none. */
export async function providerAlertAge(
  session: Session,
  key: { provider: string; product: string },
  type: string,
  topic: string,
) {
  const { table, now } = session.dialect;
  const [[ageMs] = []] = await session.query(sql`
    SELECT ${now} - max(recorded_at) FROM ${table("alert")}
    WHERE type = ${type} AND name = ${key.provider} AND product = ${key.product} AND subject LIKE ${`${topic}%`}`);
  return numberOrNull(ageMs ?? null) ?? undefined;
}

/** Makes idle processes read. Writers are spread over 16 rows, so that they do not queue for one. */
export function postNotice(session: Session): Promise<void> {
  const row = [`health/${randomInt(16)}`, randomInt(2 ** 40)];
  return insertRows(session, "notice", { name: "text", token: "integer" }, [row], { key: ["name"], update: ["token"] });
}

/** The rows of processes that have ended or gone idle. */
export const pruneHealth: Pruner = (session, { now }) =>
  anyRows(session, "health", sql`written_at < ${now - KEPT_MS} AND id <> ${OUTAGES_ROW}`);
