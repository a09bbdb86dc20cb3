// A row beside its usage, and the state that follows from them.
import { isWarning } from "../../fields/index.js";
import type { Admin, ProviderUsage, Row, RowScope, SourceRow, SourceUsage, Status } from "../../index.js";
import type { RowLine, RowState, SourceLine } from "../protocol.js";
import { lastDays, todayOf } from "./days.js";

const BY_URGENCY: RowState[] = ["down", "invalid", "full", "degraded", "warning", "ok"];

export interface RankedLine<R, U> extends RowLine<R, U> {
  /** The percentage of its nearest limit that is gone. */
  fullness: number;
  /** Lower is more urgent. */
  rank: number;
}

/** A row whose name SQL made invalid has had no calls, and cannot be asked about. */
export const hasGoodName = ({ issues }: Row<RowScope>) =>
  issues.every(({ field }) => !["name", "provider", "product"].includes(field));

/** Stranded units count, since no call can have them. */
function fullnessOf({ day, month, total, budget }: SourceUsage & Partial<ProviderUsage>): number {
  let fullness = 0;
  for (const use of [day, month, total, budget]) {
    if (use?.limit == null) continue;
    const limit = Number(use.limit);
    fullness = Math.max(fullness, limit === 0 ? 100 : (100 * (Number(use.used) + Number(use.stranded))) / limit);
  }
  return fullness;
}

export function lineOf<R extends Row<RowScope>, U extends SourceUsage>(
  row: R,
  usage: U,
  health: Status["state"] = "ok",
): RankedLine<R, U> {
  const fullness = fullnessOf(usage);
  let state: RowState = "ok";
  if (health === "down") state = "down";
  else if (!row.issues.every(isWarning)) state = "invalid";
  else if (fullness >= 100) state = "full";
  else if (health === "degraded") state = "degraded";
  else if (fullness >= (row.warnThreshold ?? 100)) state = "warning";
  // Closing a row leaves its place in the list alone, so that a second click cannot land on another row.
  const rank = BY_URGENCY.indexOf(state);
  if (!row.open && state !== "invalid") state = "closed";
  return { row, usage, state, fullness, rank };
}

/** A row that was made or removed between the two reads is left out. */
export function linesOf<R extends Row<RowScope>, U extends SourceUsage & { name: string }>(
  rows: R[],
  usages: U[],
  statuses: Status["sources"] = [],
): RankedLine<R, U>[] {
  const usageOf = new Map(usages.map((usage) => [usage.name, usage]));
  const healthOf = new Map(statuses.map(({ name, state }) => [name, state]));
  return rows.flatMap((row) => {
    const usage = usageOf.get(row.name);
    return usage ? [lineOf(row, usage, healthOf.get(row.name))] : [];
  });
}

export async function readProviders(admin: Admin) {
  const rows = await admin.providers.list();
  return Promise.all(rows.map(async (row) => lineOf(row, await admin.usage.provider(row.name))));
}

/** Adds a source's calls in its own last `days` days. Calls, unlike attempts, include those that were refused. */
export async function withCalls(
  admin: Admin,
  line: RowLine<SourceRow, SourceUsage>,
  days: number,
): Promise<SourceLine> {
  if (!hasGoodName(line.row)) return { ...line, totals: null, answers: [] };
  const query = { ...lastDays(todayOf(line), days), source: line.row.name };
  const byProvider = await admin.calls.report({ ...query, by: ["provider"] });
  const [totals = null] = byProvider.length > 1 ? await admin.calls.report({ ...query, by: [] }) : byProvider;
  const answers = byProvider.flatMap(({ provider, calls, cached }): SourceLine["answers"] =>
    provider && calls > cached ? [[provider, calls - cached]] : [],
  );
  return { ...line, totals, answers };
}
