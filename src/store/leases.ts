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

/** Inside a transaction: takes or extends a lease and gives 0, or gives the ms for which it is somebody else's. */
export async function takeLease(session: Session, name: string, holder: string, forMs: number): Promise<number> {
  // Asked for first, since that may restart the transaction, and on MySQL undoing a new row deadlocks its waiters.
  const { models } = session;
  const held = await lock(session, name);
  const now = await databaseNow(session);
  if (held.holder !== holder && held.expiresAt > now) return held.expiresAt - now;
  await models.lease.updateMany({ where: { name }, data: { holder, expiresAt: now + forMs } });
  return 0;
}

/** Inside a transaction: gives a lease up. Nobody can take it for another `afterMs`. */
export async function releaseLease(session: Session, name: string, holder: string, afterMs = 0): Promise<void> {
  const expiresAt = (await databaseNow(session)) + Math.ceil(afterMs);
  await session.models.lease.updateMany({ where: { name, holder }, data: { holder: "", expiresAt } });
}
