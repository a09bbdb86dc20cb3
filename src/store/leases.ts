import { sqltag as sql } from "@prisma/client/runtime/client";
import { lockRows } from "./bulk.js";
import type { Session } from "./session.js";

/** The database's clock, which all processes share, in epoch milliseconds. */
export async function databaseNow(session: Session): Promise<number> {
  return Number((await session.query(sql`SELECT ${session.dialect.now}`))[0]?.[0]);
}

/** Keeps every other holder of this name out until the transaction ends. */
export async function lock(
  session: Session,
  name: string,
): Promise<{ holder: string; expiresAt: number; token: number }> {
  const rows = await lockRows(session, "lease", { name: "text" }, [[name]], "holder, expires_at, token");
  const [holder, expiresAt, token] = rows.get(name) ?? [];
  return { holder: String(holder), expiresAt: Number(expiresAt), token: Number(token) };
}

export type Turn = { token: number; now: number } | { waitMs: number };

/** Inside a transaction: takes or extends a lease, or says how long it is still somebody else's. */
export async function takeLease(session: Session, name: string, holder: string, forMs: number): Promise<Turn> {
  // Asked for first, since that may restart the transaction, and on MySQL undoing a new row deadlocks its waiters.
  const { models } = session;
  const held = await lock(session, name);
  const now = await databaseNow(session);
  if (held.holder !== holder && held.expiresAt > now) return { waitMs: held.expiresAt - now };
  const token = held.token + Number(held.holder !== holder);
  await models.lease.updateMany({ where: { name }, data: { holder, expiresAt: now + forMs, token } });
  return { token, now };
}

/** Inside a transaction: gives a lease up. Nobody can take it for another `afterMs`. */
export async function releaseLease(session: Session, name: string, holder: string, afterMs = 0): Promise<void> {
  const expiresAt = (await databaseNow(session)) + Math.ceil(afterMs);
  await session.models.lease.updateMany({ where: { name, holder }, data: { holder: "", expiresAt } });
}
