import { sqltag as sql } from "@prisma/client/runtime/client";
import { insertRows, lockRows } from "./bulk.js";
import type { Scope } from "./config.js";
import type { Step } from "./dialect.js";
import type { Session } from "./session.js";

/** `period` is a day (`2027-01-31`), a month (`2027-01`) or `total`. It leads, so a day's counters lie together. */
export const counterId = (period: string, scope: Scope, name: string) => `${period}/${scope}/${name}`;

/** Above this, one statement is slower than a transaction. */
export const MAX_STEPS = 400;

/** One round trip: takes every step, or none if a counter is missing or lacks room. */
export async function takeSteps(session: Session, steps: readonly Step[]): Promise<boolean> {
  return (await session.run(session.dialect.takeSteps(steps))) === steps.length;
}

/** Inside a transaction: creates the counters that are missing, locks all, and reads them. */
export async function lockCounters(session: Session, ids: Iterable<string>): Promise<Map<string, number>> {
  const blanks = Array.from(ids, (id): [string] => [id]);
  const rows = await lockRows(session, "counter", { id: "text" }, blanks, "used");
  return new Map(Array.from(rows, ([id, [used]]) => [id, Number(used)]));
}

/** Sets counters that this transaction has locked. */
export function setCounters(session: Session, values: readonly (readonly [string, number])[]): Promise<void> {
  return insertRows(session, "counter", { id: "text", used: "integer" }, values, { key: ["id"], update: ["used"] });
}

/** Counters that do not exist yet are left out. */
export async function readCounters(session: Session, ids: readonly string[]): Promise<Map<string, number>> {
  const { dialect } = session;
  const rows = await session.query(
    sql`SELECT id, used FROM ${dialect.table("counter")} WHERE id ${dialect.oneOf(ids)}`,
  );
  return new Map(rows.map(([id, used]) => [String(id), Number(used)]));
}

/** Corrects counters that this transaction has locked. Reports tell corrections from calls. */
export async function adjustCounters({ models }: Session, ids: string[], by: number): Promise<void> {
  const change = { increment: by };
  await models.counter.updateMany({ where: { id: { in: ids } }, data: { used: change, adjusted: change } });
}

export async function deleteCounters(session: Session, ids: readonly string[]): Promise<void> {
  const { dialect } = session;
  await session.execute(sql`DELETE FROM ${dialect.table("counter")} WHERE id ${dialect.oneOf(ids)}`);
}

/**
 * A mark is a counter of one writer's own, raised in each of its commits. When a commit's reply is lost, the mark
 * tells whether it went through.
 */
export const MARK_PREFIX = "~mark/";
export const newMark = () => `${MARK_PREFIX}${new Date().toISOString().slice(0, 10)}/${crypto.randomUUID()}`;
