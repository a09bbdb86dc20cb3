import type { Command } from "commander";
import type { ReportOptions, ReportRow } from "../../index.js";
import { type Globals, withAdmin } from "../context.js";
import { Mistake } from "../failure.js";
import { action, addCommand, withRowFilters } from "../options.js";
import { present, type Shown, sayTableOrCsv } from "../output.js";
import { checkNames } from "../rows/table.js";
import { columnOf, quote } from "../text.js";

const DIMENSIONS = ["day", "source", "provider"] as const;

/** Costs are exact decimal strings, so they stay text. */
function figuresOf({ calls, billed, maybeBilled, failures, cost, maybeCost, ...row }: Partial<ReportRow>) {
  const { latencyMs, counted, unrecorded } = row;
  const [p50Ms, p95Ms, p99Ms] = [latencyMs?.p50, latencyMs?.p95, latencyMs?.p99];
  return { calls, billed, maybeBilled, failures, cost, maybeCost, p50Ms, p95Ms, p99Ms, counted, unrecorded };
}

function report(options: Globals & Omit<ReportOptions, "by"> & { by: string; csv?: boolean }): Promise<void> {
  const { from, to, source, provider } = options;
  const words = options.by === "none" ? [] : options.by.toLowerCase().split(/[\s,，]+/);
  const by = [...new Set(words.filter(Boolean))].map((word) => {
    const dimension = DIMENSIONS.find((name) => name === word);
    if (dimension) return dimension;
    throw new Mistake("USAGE", `--by takes day, source and provider, or none, and not ${quote(word)}.`);
  });
  return withAdmin(options, async (admin) => {
    const rows = await admin.usage.report({ from, to, by, source, provider });
    // Removed rows are still in reports, so a name is in doubt only if nothing is found.
    if (rows.length === 0) await checkNames(admin, options);
    await present(options, rows, () => {
      const head = [...by, ...Object.keys(figuresOf({}))].map(columnOf);
      const cells = rows.map((row): Shown[] => [...by.map((name) => row[name]), ...Object.values(figuresOf(row))]);
      return sayTableOrCsv(options, head, cells, "There were no calls on those days.");
    });
  });
}

export function addReportCommand(program: Command): void {
  withRowFilters(addCommand(program, "report", "calls, failures, latency and cost over time"), "only")
    .option("--from <date>", "the first day (default: 29 days before the last)")
    .option("--to <date>", "the last day (default: today)")
    .option("--by <columns>", "any of day, source and provider, or none", "day,provider")
    .option("--csv", "write CSV")
    .action(action(report));
}
