import { Argument, type Command } from "commander";
import { offerKey, offerName, ROW_SCOPES, type RowScope } from "../../fields/index.js";
import type { Adjustment, Admin, ProviderUsage, SourceUsage } from "../../index.js";
import { type Globals, withAdmin } from "../context.js";
import { Mistake } from "../failure.js";
import { action, addCommand, whole, withAuthor, withRowFilters } from "../options.js";
import { present, sayTable, shareOf, show } from "../output.js";
import { existingRow } from "../rows/table.js";
import { count, note, number, quote, say } from "../text.js";

type AnyUsage = SourceUsage & Partial<ProviderUsage>;
/** Calls are numbers, and money is decimal strings. */
type AnyCounter = Record<"used" | "held" | "stranded", number | string> & { limit: number | string | null };

export const countersOf = ({ day, month, total, budget }: AnyUsage): AnyCounter[] =>
  [day, month, total, budget].filter((counter) => counter !== undefined);

/** Held units are not counted, since they come back when they are needed. */
export const roomOf = ({ used, stranded, limit }: AnyCounter) =>
  limit === null ? Infinity : Math.max(0, Number(limit) - Number(used) - Number(stranded));

export const hasStranded = (usage: AnyUsage) => countersOf(usage).some(({ stranded }) => Number(stranded) > 0);

function describeCounter(counter: AnyCounter | undefined): string | undefined {
  if (!counter) return undefined;
  const { used, limit } = counter;
  const share = roomOf(counter) > 0 ? shareOf(Number(used), Number(limit)) : "full";
  const unspent = (["held", "stranded"] as const).filter((part) => Number(counter[part]) > 0);
  const spent = limit === null ? show(used) : `${show(used)} of ${show(limit)} (${share})`;
  return [spent, ...unspent.map((part) => `${show(counter[part])} ${part}`)].join(", ");
}

export function sayUsage(scope: RowScope, rows: ({ name: string } & AnyUsage)[]): void {
  const titles = { day: "today", month: "this month", total: "in all", budget: "budget" };
  const periods = (["day", "month", "total", "budget"] as const).filter((period) => rows.some((row) => row[period]));
  const cells = rows.map((row) => [
    row.name,
    ...periods.map((period) => describeCounter(row[period])),
    row.day.resetsAt,
  ]);
  sayTable([scope, ...periods.map((period) => titles[period]), "day ends"], cells, `There are no ${scope}s yet.`);
  if (rows.some(hasStranded)) note(`"verimux usage release ${scope} NAME" frees stranded units.`);
}

export function usageOf(admin: Admin, scope: RowScope, name: string): Promise<AnyUsage> {
  if (scope !== "offer") return admin.usage[scope](name);
  const { provider, product } = offerKey(name);
  return admin.usage.offer(provider, product);
}

function chosenRow({ source, provider, product }: Partial<Record<"source" | "provider" | "product", string>>) {
  if (source !== undefined && provider !== undefined) {
    throw new Mistake("USAGE", 'Give --source or --provider. "verimux report" shows the two together.');
  }
  if (product !== undefined) {
    if (provider === undefined) throw new Mistake("USAGE", "--product needs --provider.");
    return ["offer", offerName(provider, product)] as const;
  }
  return source === undefined ? (["provider", provider] as const) : (["source", source] as const);
}

function showUsage(options: Globals & Parameters<typeof chosenRow>[0]): Promise<void> {
  const [scope, name] = chosenRow(options);
  return withAdmin(options, async (admin) => {
    if (name !== undefined) {
      await existingRow(admin, scope, name);
      const usage = await usageOf(admin, scope, name);
      return present(options, usage, () => sayUsage(scope, [{ name, ...usage }]));
    }
    const all = await admin.usage.all();
    present(options, all, () => {
      sayUsage("source", all.sources);
      say("");
      sayUsage("provider", all.providers);
      if (all.offers.length === 0) return;
      say("");
      sayUsage("offer", all.offers);
    });
  });
}

function adjust(options: Globals & Adjustment, scope: RowScope, name: string): Promise<void> {
  const { delta, day, reason, by } = options;
  return withAdmin(options, async (admin) => {
    await existingRow(admin, scope, name);
    const result = await admin.usage.adjust(scope, name, { delta, day, reason, by });
    const change = `${number(result.used - delta)} -> ${number(result.used)}`;
    present(options, result, () => say(`Used by the ${scope} ${quote(name)} on ${result.day}: ${change}`));
  });
}

function release(options: Globals & { by?: string }, scope: RowScope, name: string): Promise<void> {
  return withAdmin(options, async (admin) => {
    await existingRow(admin, scope, name);
    const result = await admin.usage.release(scope, name, { by: options.by });
    const money = Number(result.budget ?? 0) > 0 ? ` and ${result.budget} of the budget` : "";
    present(options, result, () =>
      say(`Released ${count(result.released, "stranded unit")}${money} of the ${scope} ${quote(name)}.`),
    );
  });
}

export function addUsageCommands(program: Command): void {
  const group = addCommand(program, "usage", "calls and money used against each limit");
  const addEdit = (name: string, description: string) =>
    withAuthor(addCommand(group, name, description))
      .addArgument(new Argument("<scope>", "whose counter").choices(ROW_SCOPES))
      .argument("<name>", "the row's name; an offer's is such as A:mobile_3");
  withRowFilters(addCommand(group, "show", "show the counters (the default)", true), "only")
    .option("--product <name>", "with --provider, only this offer")
    .action(action(showUsage));
  addEdit("adjust", "correct a counter, as after a vendor's bill")
    .requiredOption("--delta <units>", "units to add; negative to take some away", whole(-1e12, 1e12))
    .option("--day <date>", "such as 2027-01-31 (default: today)")
    .option("--reason <text>", "why, for the history")
    .action(action(adjust));
  addEdit("release", "free the units that processes held when they crashed")
    .addHelpText(
      "after",
      "\nSome of them may have been spent, so the vendor's bill can then pass the limit by that many.",
    )
    .action(action(release));
}
