// Calls wait for these statements, so they are SQL: it takes the locks in order, and needs no query compiler.

import { sqltag as sql } from "@prisma/client/runtime/client";
import { byKey } from "../collections.js";
import { insertRows } from "./bulk.js";
import { anyRows, type Pruner } from "./prune.js";
import type { Session } from "./session.js";

/** The calls in a window that began with the first of them. One with none has expired. */
export interface GuardWindow {
  used: number;
  expiresAt: number;
}

export const usedIn = (window: GuardWindow | undefined, now: number) =>
  window && window.expiresAt > now ? window.used : 0;

/** The window begins with its earliest call, even if that is stored second, so a refund can tell if it is its own. */
export function addToWindow(
  window: GuardWindow | undefined,
  calls: number,
  windowMs: number,
  now: number,
): GuardWindow {
  if (!window || window.expiresAt <= now) return { used: calls, expiresAt: now + windowMs };
  return { used: window.used + calls, expiresAt: Math.min(window.expiresAt, now + windowMs) };
}

export async function readGuards(session: Session, ids: readonly string[]): Promise<Map<string, GuardWindow>> {
  if (ids.length === 0) return new Map();
  const { table, oneOf } = session.dialect;
  const rows = await session.query(sql`SELECT id, used, expires_at FROM ${table("guard")} WHERE id ${oneOf(ids)}`);
  return new Map(
    rows.map(([id, used, expiresAt]) => [String(id), { used: Number(used), expiresAt: Number(expiresAt) }]),
  );
}

/** Inside a transaction. Rows are created and locked in one pass, as `addIfRoom` does, or the two could deadlock. */
export async function lockGuards(session: Session, ids: readonly string[]): Promise<Map<string, GuardWindow>> {
  const blanks = ids.toSorted(byKey).map((id) => [id]);
  await insertRows(session, "guard", { id: "text" }, blanks, { key: ["id"], update: ["id"] });
  return readGuards(session, ids);
}

export function setGuards(session: Session, windows: Iterable<readonly [string, GuardWindow]>): Promise<void> {
  const rows = Array.from(windows, ([id, { used, expiresAt }]) => [id, used, expiresAt]);
  const columns = { id: "text", used: "integer", expires_at: "integer" } as const;
  return insertRows(session, "guard", columns, rows, { key: ["id"], update: ["used", "expires_at"] });
}

export const pruneGuards: Pruner = (session, { now }) => anyRows(session, "guard", sql`expires_at < ${now}`);
