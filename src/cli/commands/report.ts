import type { Command } from "commander";
import type { ReportOptions, ReportRow } from "../../index.js";
import { type Globals, withAdmin } from "../context.js";
import { action, addCommand, dimensionsOf, withRowFilters } from "../options.js";
import { present, type Shown, sayTableOrCsv } from "../output.js";
import { checkNames } from "../rows/table.js";
import { columnOf } from "../text.js";

const DIMENSIONS = ["day", "source", "provider", "product"] as const;

/** Costs are exact decimal strings, so they stay text. */
function figuresOf({ calls, billed, maybeBilled, failures, cost, maybeCost, ...row }: Partial<ReportRow>) {
  const { latencyMs, counted, unrecorded, unpriced } = row;
  const [p50Ms, p95Ms, p99Ms] = [latencyMs?.p50, latencyMs?.p95, latencyMs?.p99];
  return { calls, billed, maybeBilled, failures, cost, maybeCost, p50Ms, p95Ms, p99Ms, counted, unrecorded, unpriced };
}

function report(options: Globals & Omit<ReportOptions, "by"> & { by: string; csv?: boolean }): Promise<void> {
  const { from, to, source, provider, product } = options;
  const by = dimensionsOf(options.by, DIMENSIONS);
  return withAdmin(options, async (admin) => {
    const rows = await admin.usage.report({ from, to, by, source, provider, product });
    // Removed rows are still in reports, so a name is checked only if nothing is found.
    if (rows.length === 0) await checkNames(admin, options);
    await present(options, rows, () => {
      const head = [...by, ...Object.keys(figuresOf({}))].map(columnOf);
      const cells = rows.map((row): Shown[] => [...by.map((name) => row[name]), ...Object.values(figuresOf(row))]);
      return sayTableOrCsv(options, head, cells, "There were no calls on those days.");
    });
  });
}

export function addReportCommand(program: Command): void {
  withRowFilters(addCommand(program, "report", "requests to vendors over time: failures, latency and cost"), "only")
    .option("--product <name>", "only this product")
    .option("--from <date>", "the first day (default: 29 days before the last)")
    .option("--to <date>", "the last day (default: today)")
    .option("--by <columns>", `any of ${DIMENSIONS.join(", ")}, or none`, "day,provider")
    .option("--csv", "write CSV")
    .action(action(report));
}
