import type { Command } from "commander";
import type { AgreementOptions, CallListOptions, CallReportRow } from "../../index.js";
import { configuredSecret, type Globals, withAdmin } from "../context.js";
import { action, addCommand, dimensionsOf, whole, withRowFilters } from "../options.js";
import { present, type Shown, sayTableOrCsv, shareOf } from "../output.js";
import { checkNames } from "../rows/table.js";
import { columnOf, note } from "../text.js";

interface CallFilters extends Globals, Omit<AgreementOptions, "from" | "to"> {
  from?: string;
  to?: string;
  csv?: boolean;
}

const DIMENSIONS = ["day", "hour", "source", "product", "provider"] as const;
const TIME = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d/;

/** A time with no offset is in this machine's zone, as those that are printed are. The library checks anything else. */
function boundOf(text?: string): string | Date | undefined {
  const time = text !== undefined && TIME.test(text) ? new Date(text) : undefined;
  return time && !Number.isNaN(time.getTime()) ? time : text;
}

const filtersOf = ({ from, to, source, provider, product }: CallFilters) => ({
  from: boundOf(from),
  to: boundOf(to),
  source,
  provider,
  product,
});

async function list(options: CallFilters & Omit<CallListOptions, keyof CallFilters>): Promise<void> {
  const { requestId, subject, result, outcome, limit, before } = options;
  const secret = subject === undefined ? undefined : await configuredSecret(options);
  return withAdmin({ ...options, secret }, async (admin) => {
    const calls = await admin.calls.list({ ...filtersOf(options), requestId, subject, result, outcome, limit, before });
    if (calls.length === 0) await checkNames(admin, options);
    await present(options, calls, () => {
      const fields = ["at", "requestId", "source", "product", "result", "outcome", "provider", "cached"] as const;
      const cells = calls.map((call) => [
        ...fields.map((field) => call[field]),
        Math.round(call.durationMs),
        call.attempts.map(({ provider, result }) => `${provider}:${result}`).join(" "),
      ]);
      return sayTableOrCsv(options, [...fields.map(columnOf), "ms", "attempts"], cells, "There are no such calls.");
    });
    if (calls.length === limit) note(`For older calls, add --before ${calls.at(-1)?.requestId}`);
  });
}

/** The keys that any of the rows has, the most frequent first. */
function keysOf(rows: CallReportRow[], part: "results" | "outcomes"): string[] {
  const totals = new Map<string, number>();
  for (const [key, calls] of rows.flatMap((row) => Object.entries(row[part]))) {
    totals.set(key, (totals.get(key) ?? 0) + calls);
  }
  return [...totals].sort(([, a], [, b]) => b - a).map(([key]) => key);
}

function report(options: CallFilters & { by: string }): Promise<void> {
  const by = dimensionsOf(options.by, DIMENSIONS);
  return withAdmin(options, async (admin) => {
    const rows = await admin.calls.report({ ...filtersOf(options), by });
    if (rows.length === 0) await checkNames(admin, options);
    await present(options, rows, () => {
      const [results, outcomes] = [keysOf(rows, "results"), keysOf(rows, "outcomes")];
      const head = [
        ...by,
        "calls",
        ...results,
        ...outcomes,
        "cached",
        "cost",
        "unpriced",
        "p50_ms",
        "p95_ms",
        "p99_ms",
      ];
      const cells = rows.map((row): Shown[] => [
        ...by.map((name) => (name === "hour" ? new Date(row.hour ?? "") : row[name])),
        row.calls,
        ...results.map((key) => row.results[key] ?? 0),
        ...outcomes.map((key) => row.outcomes[key] ?? 0),
        ...[row.cached, row.cost, row.unpriced, row.latencyMs?.p50, row.latencyMs?.p95, row.latencyMs?.p99],
      ]);
      return sayTableOrCsv(options, head, cells, "There were no calls on those days.");
    });
  });
}

function agreement(options: CallFilters): Promise<void> {
  return withAdmin(options, async (admin) => {
    const rows = await admin.calls.agreement(filtersOf(options));
    if (rows.length === 0) await checkNames(admin, options);
    await present(options, rows, () => {
      const fields = ["provider", "other", "product", "same", "different"] as const;
      const cells = rows.map((row) => [
        ...fields.map((field) => row[field]),
        shareOf(row.same, row.same + row.different),
      ]);
      const empty = "No answers were compared on those days. A source's shadow or second_opinion does that.";
      return sayTableOrCsv(options, [...fields, "agreement"], cells, empty);
    });
  });
}

export function addCallCommands(program: Command): void {
  const group = addCommand(program, "calls", "find single calls, or count their results and outcomes");
  const add = (name: string, description: string) =>
    withRowFilters(addCommand(group, name, description, name === "list"), "only")
      .option("--product <name>", "only this product")
      .option("--from <when>", 'the first day, or a time such as "2027-01-31 09:00"')
      .option("--to <when>", "the last day, or a time")
      .option("--csv", "write CSV");
  add("list", "single calls and their attempts, newest first (the default)")
    .option("--request-id <id>", "only this call")
    .option("--subject <subject>", "only the calls that were given this subject; needs the secret")
    .option("--result <result>", "ok, or an error's code such as NO_PROVIDER")
    .option("--outcome <outcome>", "such as match or mismatch")
    .option("--limit <count>", "how many", whole(1, 10_000), 100)
    .option("--before <id>", "only calls older than the one with this request id")
    .action(action(list));
  add("report", "calls by result and outcome, with cost and latency (default: the last 30 days)")
    .option("--by <columns>", `any of ${DIMENSIONS.join(", ")}, or none`, "day")
    .action(action(report));
  add("agreement", "how often providers agreed, in shadows and second opinions").action(action(agreement));
}
