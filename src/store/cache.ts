import { raw, sqltag as sql } from "@prisma/client/runtime/client";
import { byKey } from "../collections.js";
import { insertRows, lockRows } from "./bulk.js";
import type { Session } from "./session.js";
import { textOrNull } from "./session.js";

export interface CacheRow {
  storedAt: number;
  expiresAt: number;
  /** Null while `holder` is fetching the answer. */
  encrypted: string | null;
  holder: string;
}

const SELECTED = "stored_at, expires_at, sealed, holder";
const COLUMNS = { id: "text", stored_at: "integer", expires_at: "integer", sealed: "text", holder: "text" } as const;

function rowOf([storedAt, expiresAt, encrypted, holder]: unknown[]): CacheRow {
  return {
    storedAt: Number(storedAt),
    expiresAt: Number(expiresAt),
    encrypted: textOrNull(encrypted),
    holder: String(holder),
  };
}

export async function readCache(session: Session, ids: readonly string[]): Promise<Map<string, CacheRow>> {
  const { dialect } = session;
  const rows = await session.query(
    sql`SELECT id, ${raw(SELECTED)} FROM ${dialect.table("cache")} WHERE id ${dialect.oneOf(ids)}`,
  );
  return new Map(rows.map(([id, ...values]) => [String(id), rowOf(values)]));
}

/** Inside a transaction. An entry that was missing comes back as one that has expired. */
export async function lockCache(session: Session, ids: readonly string[]): Promise<Map<string, CacheRow>> {
  const blanks = ids.map((id) => [id, 0, 0, null, ""] as const);
  const rows = await lockRows(session, "cache", COLUMNS, blanks, SELECTED);
  return new Map(Array.from(rows, ([id, values]) => [id, rowOf(values)]));
}

/** Inside a transaction. It locks in the order that `lockCache` does. */
export function writeCache(session: Session, entries: readonly (readonly [string, CacheRow])[]): Promise<void> {
  const rows = entries.map(([id, row]) => [id, row.storedAt, row.expiresAt, row.encrypted, row.holder]);
  rows.sort(([a], [b]) => byKey(String(a), String(b)));
  return insertRows(session, "cache", COLUMNS, rows, { key: ["id"], update: SELECTED.split(", ") });
}
