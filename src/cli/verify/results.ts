import { writeFile } from "node:fs/promises";
import type { Cell } from "../files/cells.js";
import { BOM, toCsv } from "../files/csv.js";
import type { Journal, RowResult } from "./journal.js";
import type { PeopleTable, PersonRow } from "./people.js";

const BATCH_ROWS = 500;

export type Totals = Record<RowResult["outcome"] | "unchecked", number>;

function resultOf({ row, issues }: PersonRow, journal: Journal, stopped: string) {
  if (!issues) {
    const result = journal.get(row);
    return result.outcome
      ? { ...result, outcome: result.outcome }
      : ({ outcome: "unchecked", reason: stopped } as const);
  }
  const reason = issues.map(({ column = "The row", message }) => `${column} ${message}`).join("; ");
  return { outcome: "invalid", reason } as const;
}

/** Writes every row with its outcome. `stopped` is the reason for those that were not reached. */
export async function writeResults(
  path: string,
  people: PeopleTable,
  journal: Journal,
  stopped: string,
): Promise<Totals> {
  const { header } = people;
  const totals: Totals = { match: 0, mismatch: 0, not_found: 0, unusable_card: 0, invalid: 0, failed: 0, unchecked: 0 };
  async function* pieces() {
    yield BOM + toCsv([["row", ...header, "outcome", "reason", "provider", "request_id"]]);
    let batch: Cell[][] = [];
    for await (const row of people.rows()) {
      const result: Omit<Partial<RowResult>, "outcome"> & { outcome: keyof Totals } = resultOf(row, journal, stopped);
      const { outcome, reason, provider, requestId } = result;
      totals[outcome]++;
      batch.push([row.row, ...header.map((_, index) => row.cells[index]), outcome, reason, provider, requestId]);
      if (batch.length < BATCH_ROWS) continue;
      yield toCsv(batch);
      batch = [];
    }
    yield toCsv(batch);
  }
  await writeFile(path, pieces(), { mode: 0o600 });
  return totals;
}
