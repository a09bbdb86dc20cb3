import { Argument, type Command } from "commander";
import type { Adjustment, ProviderUsage, SourceUsage } from "../../index.js";
import { type Globals, withAdmin } from "../context.js";
import { Mistake } from "../failure.js";
import { action, addCommand, whole, withAuthor, withRowFilters } from "../options.js";
import { percent, present, sayTable } from "../output.js";
import { existingRow } from "../rows/table.js";
import { number, quote, say } from "../text.js";

type CounterScope = "source" | "provider";
type Named = Partial<Record<CounterScope, string>>;

function against({ used, limit }: { used: number; limit: number | null }): string {
  if (limit === null) return number(used);
  // Rounded down, so that 100% is never shown while there is room.
  const share = used >= limit ? "full" : percent(Math.floor((used / limit) * 1000) / 1000);
  return `${number(used)} of ${number(limit)} (${share})`;
}

export function sayUsage(scope: CounterScope, rows: ({ name: string } & SourceUsage & Partial<ProviderUsage>)[]): void {
  const head = [scope, "today", "this month", ...(scope === "provider" ? ["in all"] : []), "day ends"];
  const cells = rows.map(({ name, day, month, total }) => [
    name,
    ...[day, month, total ?? []].flat().map(against),
    day.resetsAt,
  ]);
  sayTable(head, cells, `There are no ${scope}s yet.`);
}

function showUsage(options: Globals & Named): Promise<void> {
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

function adjust(options: Globals & Adjustment, scope: CounterScope, name: string): Promise<void> {
  const { delta, day, reason, by } = options;
  return withAdmin(options, async (admin) => {
    await existingRow(admin, scope, name);
    const result = await admin.usage.adjust(scope, name, { delta, day, reason, by });
    const change = `${number(result.used - delta)} -> ${number(result.used)}`;
    present(options, result, () => say(`Used by the ${scope} ${quote(name)} on ${result.day}: ${change}`));
  });
}

export function addUsageCommands(program: Command): void {
  const group = addCommand(program, "usage", "calls used against each limit");
  withRowFilters(addCommand(group, "show", "show the counters (the default)", true), "only").action(action(showUsage));
  withAuthor(addCommand(group, "adjust", "correct a counter, as after a vendor's bill"))
    .addArgument(new Argument("<scope>", "whose counter").choices(["source", "provider"]))
    .argument("<name>", "the row's name")
    .requiredOption("--delta <units>", "units to add; negative to take some away", whole(-1e12, 1e12))
    .option("--day <date>", "such as 2027-01-31 (default: today)")
    .option("--reason <text>", "why, for the history")
    .action(action(adjust));
}
