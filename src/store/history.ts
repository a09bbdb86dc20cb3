import type { RowScope } from "../fields/field.js";
import { insertRows } from "./bulk.js";
import type { Session } from "./session.js";

export interface StoredChange {
  at: number;
  scope: RowScope;
  name: string;
  action: string;
  by: string;
  /** JSON. */
  before: string | null;
  after: string | null;
}

const COLUMNS = {
  at: "integer",
  scope: "text",
  name: "text",
  action: "text",
  changed_by: "text",
  before_json: "text",
  after_json: "text",
} as const;

/** SQL, because an import writes up to 50,000 of them. */
export function appendHistory(session: Session, changes: readonly StoredChange[]): Promise<void> {
  const rows = changes.map(({ at, scope, name, action, by, before, after }) => [
    at,
    scope,
    name,
    action,
    by,
    before,
    after,
  ]);
  return insertRows(session, "history", COLUMNS, rows);
}

export interface HistoryFilter {
  scope: RowScope;
  name?: string;
  /** How the name starts, up to and with a colon. */
  prefix?: string;
  limit: number;
  beforeId?: number;
}

/** Newest first. */
export async function readHistory({ models }: Session, { scope, name, prefix, limit, beforeId }: HistoryFilter) {
  // A range, since `startsWith` ignores case on SQLite and takes `_` for any character. A semicolon follows the colon.
  const names = prefix === undefined ? name : { gte: prefix, lt: `${prefix.slice(0, -1)};` };
  const rows = await models.history.findMany({
    where: { scope, name: names, id: { lt: beforeId } },
    orderBy: { id: "desc" },
    take: limit,
  });
  // MySQL ignores trailing spaces when it compares.
  return rows
    .filter((row) => name === undefined || row.name === name)
    .map((row) => ({ ...row, scope, id: Number(row.id), at: Number(row.at) }));
}
