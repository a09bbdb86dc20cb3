// SQL throughout, since Prisma cannot read the database's clock.

import { sqltag as sql } from "@prisma/client/runtime/client";
import { insertRows } from "./bulk.js";
import type { Database } from "./database.js";
import { BACKGROUND } from "./database.js";
import { anyRows, type Pruner } from "./prune.js";
import type { Session } from "./session.js";

/** What one process has of a rate. One that has gone silent has only its fallback, and no demand. */
export interface HeldShare {
  holder: string;
  share: number;
  demand: number | null;
}

export interface ShareClaim {
  version: number;
  demand: number;
  share: number;
  shareMs: number;
  fallback: number;
  fallbackMs: number;
}

/** The shares of one rate. */
export interface ShareStore {
  read(): Promise<HeldShare[]>;
  write(holder: string, claim: ShareClaim): Promise<void>;
}

async function readShares(session: Session, name: string): Promise<HeldShare[]> {
  const { table, now } = session.dialect;
  const rows = await session.query(sql`
    SELECT id, share, demand, fallback, expires_at - ${now} FROM ${table("rate_share")}
    WHERE id > ${`${name}\t`} AND id < ${`${name}\n`} AND fallback_ends_at > ${now}`);
  return rows.map(([id, share, demand, fallback, leftMs]) => ({
    holder: String(id).slice(name.length + 1),
    share: Number(Number(leftMs) > 0 ? share : fallback),
    demand: Number(leftMs) > 0 ? Number(demand) : null,
  }));
}

async function writeShare(session: Session, id: string, claim: ShareClaim): Promise<void> {
  const { table, now } = session.dialect;
  const update = sql`
    UPDATE ${table("rate_share")} SET version = ${claim.version}, demand = ${claim.demand},
      share = ${claim.share}, expires_at = ${now} + ${claim.shareMs},
      fallback = ${claim.fallback}, fallback_ends_at = ${now} + ${claim.fallbackMs}
    WHERE id = ${id} AND version < ${claim.version}`;
  if ((await session.execute(update)) > 0) return;
  await insertRows(session, "rate_share", { id: "text" }, [[id]], { key: ["id"] });
  await session.execute(update);
}

export function shareStore(database: Database, name: string): ShareStore {
  return {
    read: () => database.read((session) => readShares(session, name), BACKGROUND),
    write: (holder, claim) => database.write((session) => writeShare(session, `${name}\t${holder}`, claim), BACKGROUND),
  };
}

export const pruneRateShares: Pruner = (session) =>
  anyRows(session, "rate_share", sql`fallback_ends_at < ${session.dialect.now}`);
