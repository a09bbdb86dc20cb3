import { insertRows } from "./bulk.js";
import type { Scope } from "./config.js";
import type { Session } from "./session.js";

export interface StoredChange {
  at: number;
  scope: Scope;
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

/** Newest first. */
export async function readHistory(
  { models }: Session,
  { scope, name, limit, beforeId }: { scope: Scope; name?: string; limit: number; beforeId?: number },
) {
  const rows = await models.history.findMany({
    where: { scope, name, id: { lt: beforeId } },
    orderBy: { id: "desc" },
    take: limit,
  });
  // MySQL ignores trailing spaces when it compares.
  return rows
    .filter((row) => name === undefined || row.name === name)
    .map((row) => ({ ...row, scope, id: Number(row.id), at: Number(row.at) }));
}
