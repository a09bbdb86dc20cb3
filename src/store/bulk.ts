import { raw, sqltag as sql } from "@prisma/client/runtime/client";
import { byKey } from "../collections.js";
import type { Columns, Value } from "./dialect.js";
import type { Session } from "./session.js";

/** Keeps a statement well below the smallest packet limit that servers ship with. */
const ROWS_PER_STATEMENT = 2000;

export interface Conflict {
  key: readonly string[];
  /** Columns that take the new value. With none, a row that exists is left as it is. */
  update?: readonly string[];
}

/** Inserts many rows, each in the order of `columns`. It is about ten times faster than Prisma's `createMany`. */
export async function insertRows(
  session: Session,
  table: string,
  columns: Columns,
  rows: readonly (readonly Value[])[],
  conflict?: Conflict,
): Promise<void> {
  const { dialect } = session;
  const names = raw(Object.keys(columns).join(", "));
  const tail = raw(conflict ? dialect.onConflict(conflict.key, conflict.update ?? []) : "");
  for (let start = 0; start < rows.length; start += ROWS_PER_STATEMENT) {
    const values = dialect.rows(Object.values(columns), rows.slice(start, start + ROWS_PER_STATEMENT));
    await session.execute(sql`INSERT INTO ${dialect.table(table)} (${names}) ${values} ${tail}`);
  }
}

/**
 * Creates those of `blanks` that are missing, locks them all, and reads `selected` from each.
 * The first column is the primary key.
 */
export async function lockRows(
  session: Session,
  table: string,
  columns: Columns,
  blanks: readonly (readonly [string, ...Value[]])[],
  selected: string,
): Promise<Map<string, unknown[]>> {
  const { dialect } = session;
  const [key = ""] = Object.keys(columns);
  const sorted = blanks.toSorted(([a], [b]) => byKey(a, b));
  await insertRows(session, table, columns, sorted, { key: [key] });
  const rows = await session.query(sql`
    SELECT ${raw(key)}, ${raw(selected)} FROM ${dialect.table(table)} ${dialect.byPrimaryKey}
    WHERE ${raw(key)} ${dialect.oneOf(sorted.map(([id]) => id))} ORDER BY ${raw(key)} ${dialect.forUpdate}`);
  return new Map(rows.map(([id, ...values]) => [String(id), values]));
}
