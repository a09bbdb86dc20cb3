// A holder's row is written in every counting commit, so these are SQL: they lock it, and need no query compiler.
import { empty, sqltag as sql } from "@prisma/client/runtime/client";
import { DAY_MS } from "../time.js";
import { lockRows } from "./bulk.js";
import { anyRows, type Pruner } from "./prune.js";
import type { Session } from "./session.js";

/** A process that holds nothing loses its row after this much silence, and makes it again if it comes back. */
export const HOLDER_KEPT_MS = 2 * DAY_MS;

/** The units of a process's calls under way, on one day of one row. */
export type InFlight = readonly [rowKey: string, day: string, units: number];

/** What a process writes about itself in each commit. */
export interface HolderUpdate {
  id: string;
  /** As stored before this commit. */
  commits: number;
  inFlight: readonly InFlight[];
}

/** Creates the row if need be, locks it, and reads how many commits it has had. */
export async function lockHolder(session: Session, id: string): Promise<number> {
  const rows = await lockRows(session, "holder", { id: "text", in_flight: "text" }, [[id, "[]"]], "commits");
  return Number(rows.get(id)?.[0]);
}

/** Counts one more commit, and says whether it did. Unless `always`, the row must be as the process left it. */
export async function updateHolder(session: Session, holder: HolderUpdate, always = false): Promise<boolean> {
  const { dialect } = session;
  const { id, commits, inFlight } = holder;
  const changed = await session.execute(sql`
    UPDATE ${dialect.table("holder")}
    SET commits = ${commits + 1}, seen_at = ${dialect.now}, released = 0, in_flight = ${JSON.stringify(inFlight)}
    WHERE id = ${id} ${always ? empty : sql`AND commits = ${commits} AND released = 0`}`);
  return changed === 1;
}

/**
 * Inside a transaction: says whether the commit after `commits` went through, and makes sure that it cannot later.
 * The answer is the same however often this is asked.
 */
export async function resolveCommit(session: Session, id: string, commits: number): Promise<boolean> {
  const stored = await lockHolder(session, id);
  const table = session.dialect.table("holder");
  if (stored <= commits) await session.execute(sql`UPDATE ${table} SET commits = ${commits + 2} WHERE id = ${id}`);
  return stored === commits + 1;
}

export async function deleteHolder(session: Session, id: string): Promise<void> {
  await session.execute(sql`DELETE FROM ${session.dialect.table("holder")} WHERE id = ${id}`);
}

export const pruneHolders: Pruner = (session) => {
  const { table, now } = session.dialect;
  const old = sql`seen_at < ${now} - ${HOLDER_KEPT_MS} AND id NOT IN (SELECT holder FROM ${table("allowance")})`;
  return anyRows(session, "holder", old);
};
