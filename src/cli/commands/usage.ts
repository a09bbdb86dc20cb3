import type { Adjustment, ProviderUsage, ReportOptions, ReportRow, SourceUsage } from "../../index.js";
import { type Globals, withAdmin } from "../context.js";
import { Mistake } from "../failure.js";
import { toCsv } from "../files/csv.js";
import { percent, present, type Shown, sayTable } from "../output.js";
import { columnOf, type Scope } from "../rows/fields.js";
import { checkNames, existingRow } from "../rows/table.js";
import { number, quote, say } from "../text.js";

type Named = Partial<Record<Scope, string>>;

function against({ used, limit }: { used: number; limit: number | null }): string {
  if (limit === null) return number(used);
  // Rounded down, so that 100% is never shown while there is room.
  const share = used >= limit ? "full" : percent(Math.floor((used / limit) * 1000) / 1000);
  return `${number(used)} of ${number(limit)} (${share})`;
}

export function sayUsage(scope: Scope, rows: ({ name: string } & SourceUsage & Partial<ProviderUsage>)[]): void {
  const head = [scope, "today", "this month", ...(scope === "provider" ? ["in all"] : []), "day ends"];
  const cells = rows.map(({ name, day, month, total }) => [
    name,
    ...[day, month, total ?? []].flat().map(against),
    day.resetsAt,
  ]);
  sayTable(head, cells, `There are no ${scope}s yet.`);
}

export function showUsage(options: Globals & Named): Promise<void> {
  return withAdmin(options, async (admin) => {
    const { source, provider } = options;
    if (source !== undefined && provider !== undefined) {
      throw new Mistake("USAGE", 'Give --source or --provider. "verimux report" shows the two together.');
    }
    const [scope, name] = source === undefined ? (["provider", provider] as const) : (["source", source] as const);
    if (name !== undefined) {
      await existingRow(admin, scope, name);
      const usage = await admin.usage[scope](name);
      return present(options, usage, () => sayUsage(scope, [{ name, ...usage }]));
    }
    const all = await admin.usage.all();
    present(options, all, () => {
      sayUsage("source", all.sources);
      say("");
      sayUsage("provider", all.providers);
    });
  });
}

export function adjust(options: Globals & Adjustment, scope: Scope, name: string): Promise<void> {
  const { delta, day, reason, by } = options;
  return withAdmin(options, async (admin) => {
    await existingRow(admin, scope, name);
    const result = await admin.usage.adjust(scope, name, { delta, day, reason, by });
    const change = `${number(result.used - delta)} -> ${number(result.used)}`;
    present(options, result, () => say(`Used by the ${scope} ${quote(name)} on ${result.day}: ${change}`));
  });
}

const DIMENSIONS = ["day", "source", "provider"] as const;

/** Costs are exact decimal strings, so they stay text. */
function figuresOf({ calls, billed, maybeBilled, failures, cost, maybeCost, ...row }: Partial<ReportRow>) {
  const { latencyMs, counted, unrecorded } = row;
  const [p50Ms, p95Ms, p99Ms] = [latencyMs?.p50, latencyMs?.p95, latencyMs?.p99];
  return { calls, billed, maybeBilled, failures, cost, maybeCost, p50Ms, p95Ms, p99Ms, counted, unrecorded };
}

export function report(options: Globals & Omit<ReportOptions, "by"> & { by: string; csv?: boolean }): Promise<void> {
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
    present(options, rows, () => {
      const head = [...by, ...Object.keys(figuresOf({}))].map(columnOf);
      const cells = rows.map((row): Shown[] => [...by.map((name) => row[name]), ...Object.values(figuresOf(row))]);
      if (options.csv) process.stdout.write(toCsv([head, ...cells]));
      else sayTable(head, cells, "There were no calls on those days.");
    });
  });
}
