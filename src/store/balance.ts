// Every process reads the balances, and one checks them every few seconds: SQL spares them Prisma's query compiler.
import { empty, sqltag as sql } from "@prisma/client/runtime/client";
import { insertRows } from "./bulk.js";
import type { Session } from "./session.js";

export interface Balanced {
  /** The operator's weights that these were made from. */
  basis: string;
  weights: string;
}

/** The sources that have balanced weights. With `sources`, only among those. */
export async function readBalances(session: Session, sources?: readonly string[]): Promise<Map<string, Balanced>> {
  const { table, oneOf } = session.dialect;
  const rows = await session.query(
    sql`SELECT source, basis, weights FROM ${table("balance")} ${sources ? sql`WHERE source ${oneOf(sources)}` : empty}`,
  );
  return new Map(rows.map(([source, basis, weights]) => [`${source}`, { basis: `${basis}`, weights: `${weights}` }]));
}

export function writeBalances(session: Session, balances: readonly (Balanced & { source: string })[]): Promise<void> {
  const rows = balances.map(({ source, basis, weights }) => [source, basis, weights]);
  const conflict = { key: ["source"], update: ["basis", "weights"] };
  return insertRows(session, "balance", { source: "text", basis: "text", weights: "text" }, rows, conflict);
}

/** Sources that have balanced weights left over, though they are gone or no longer balanced. */
export async function readLeftOver(session: Session): Promise<string[]> {
  const { table } = session.dialect;
  const rows = await session.query(sql`
    SELECT source FROM ${table("balance")} LEFT JOIN ${table("source")} ON name = source
    WHERE coalesce(auto_balance, '') = ''`);
  return rows.map(([source]) => String(source));
}

export async function deleteBalances(session: Session, sources: readonly string[]): Promise<void> {
  const { table, oneOf } = session.dialect;
  await session.execute(sql`DELETE FROM ${table("balance")} WHERE source ${oneOf(sources)}`);
}
