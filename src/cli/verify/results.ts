import { writeFile } from "node:fs/promises";
import type { Cell } from "../files/cells.js";
import { BOM, toCsv } from "../files/csv.js";
import type { Ending, Journal } from "./journal.js";
import type { People, PersonRow } from "./people.js";

const BATCH_ROWS = 500;

export type Tally = Record<Ending["outcome"] | "unchecked", number>;

function endingOf({ row, issues }: PersonRow, journal: Journal, stopped: string) {
  if (!issues) {
    const ending = journal.get(row);
    return ending.outcome
      ? { ...ending, outcome: ending.outcome }
      : ({ outcome: "unchecked", reason: stopped } as const);
  }
  const reason = issues.map(({ column = "The row", message }) => `${column} ${message}`).join("; ");
  return { outcome: "invalid", reason } as const;
}

/** Writes every row with its outcome. `stopped` is the reason for those that were not reached. */
export async function writeResults(path: string, people: People, journal: Journal, stopped: string): Promise<Tally> {
  const { header } = people;
  const tally: Tally = { match: 0, mismatch: 0, not_found: 0, invalid: 0, failed: 0, unchecked: 0 };
  async function* pieces() {
    yield BOM + toCsv([["row", ...header, "outcome", "reason", "provider", "request_id"]]);
    let batch: Cell[][] = [];
    for await (const row of people.rows()) {
      const ending: Omit<Partial<Ending>, "outcome"> & { outcome: keyof Tally } = endingOf(row, journal, stopped);
      const { outcome, reason, provider, requestId } = ending;
      tally[outcome]++;
      batch.push([row.row, ...header.map((_, index) => row.cells[index]), outcome, reason, provider, requestId]);
      if (batch.length < BATCH_ROWS) continue;
      yield toCsv(batch);
      batch = [];
    }
    yield toCsv(batch);
  }
  await writeFile(path, pieces(), { mode: 0o600 });
  return tally;
}
