import Big from "big.js";
import { z } from "zod";
import { entryOf } from "../collections.js";
import { yieldIfDue } from "../event-loop.js";
import { readHeld } from "../store/allowances.js";
import type { Scope } from "../store/config.js";
import type { Database } from "../store/database.js";
import { readCounts, readOldSummaries } from "../store/sums.js";
import { calendarDate } from "../validate.js";
import { type GroupQuery, Groups, Money, nameFilters } from "./grouping.js";
import type { LatencyPercentiles } from "./histogram.js";
import type { DaySpan } from "./span.js";
import { daysIn, daysOfMonth } from "./span.js";

const DIMENSIONS = ["day", "source", "provider", "product"] as const;
type UsageDimension = (typeof DIMENSIONS)[number];

/** What `usage.report` covers, and how it is grouped. */
export interface ReportOptions {
  /** The first and last day, such as `2027-01-31`. Default: the 30 days that end today. At most 400 days. */
  from?: string;
  to?: string;
  /** One row for each value of these. Default: `["day", "provider"]`; `[]` gives the totals, if there were any calls. */
  by?: readonly UsageDimension[];
  source?: string;
  provider?: string;
  product?: string;
}

/** The sums of one group of attempts. */
export interface ReportRow {
  /** The provider's calendar day. Each of these four is present if it is in `by`. */
  day?: string;
  source?: string;
  provider?: string;
  /** Null for attempts that 0.1.0 stored. */
  product?: string | null;
  /** Requests sent to vendors: one for each attempt. */
  calls: number;
  billed: number;
  maybeBilled: number;
  /** Attempts that failed or timed out. Cancelled ones are not failures. */
  failures: number;
  /** `billed` times the price at the time, as a decimal string. */
  cost: string;
  /** The same for `maybeBilled`. */
  maybeCost: string;
  /** Of `billed` and `maybeBilled`, those that had no price, and so are in neither cost. */
  unpriced: number;
  latencyMs: LatencyPercentiles | null;
  /** Units spent: the sources' if the row is about sources, else the providers'. Null if about both, or a product. */
  counted: number | null;
  /** Providers' units that have no ledger row: calls in flight, or cut short by a crash. Null in any other row. */
  unrecorded: number | null;
}

export const reportOptions = z
  .strictObject({
    from: calendarDate.optional(),
    to: calendarDate.optional(),
    by: z.array(z.enum(DIMENSIONS)).default(["day", "provider"]),
    ...nameFilters,
  })
  .prefault({});

class UsageTotal {
  calls = 0;
  billed = 0;
  maybeBilled = 0;
  failures = 0;
  unpriced = 0;
  counted = 0;
  held = 0;
  stranded = 0;
  adjusted = 0;
  readonly cost = new Money();
  readonly maybeCost = new Money();

  addBilled(billed: string, price: string, count: number): void {
    if (billed === "no") return;
    if (billed === "yes") this.billed += count;
    else this.maybeBilled += count;
    if (price) (billed === "yes" ? this.cost : this.maybeCost).add(price, count);
    else this.unpriced += count;
  }
}

type UsageQuery = GroupQuery<UsageDimension> & DaySpan;
type UsageGroups = Groups<UsageDimension, UsageTotal>;

/** With more rows than this, one report on all of them is quicker than one on each. */
const MANY_ROWS = 100;

/** Calls `read` with the periods: one at a time if it reads every source, which keeps each statement short. */
async function inSteps(periods: string[], ofEverySource: boolean, read: (some: string[]) => unknown) {
  while (periods.length > 0) {
    await read(periods.splice(0, ofEverySource ? 1 : periods.length));
    await yieldIfDue();
  }
}

/** The periods whose counters make up a span: days, and in their place each month that it has all of so far. */
function counterPeriods(query: UsageQuery, today: string): string[] {
  const periods = daysIn(query).map((day) => {
    const { from, to } = daysOfMonth(day.slice(0, 7));
    const isWhole = query.from <= from && (query.to >= to || query.to >= today);
    return isWhole && !query.by.includes("day") ? day.slice(0, 7) : day;
  });
  return [...new Set(periods)];
}

function addOldSummaries(database: Database, query: UsageQuery, groups: UsageGroups) {
  return inSteps(daysIn(query), groups.source === undefined, async (days) => {
    for (const sums of await database.read((session) => readOldSummaries(session, days, groups.source))) {
      const group = groups.finder({ day: sums.day, provider: sums.provider, product: "" })?.(sums.source);
      if (!group) continue;
      group.total.calls += sums.calls;
      group.total.failures += sums.failures;
      group.total.addBilled("yes", sums.price, sums.billed);
      group.total.addBilled("maybe", sums.price, sums.maybeBilled);
      group.latency.addText(sums.latency);
      await yieldIfDue();
    }
  });
}

async function addCounters(database: Database, query: UsageQuery, groups: UsageGroups, scope: Scope, today: string) {
  const allowances = await database.read(readHeld);
  return inSteps(counterPeriods(query, today), groups.source === undefined, async (periods) => {
    const counts = await database.read((session) => readCounts(session, periods, scope, query[scope]));
    const finders = new Map<string, ReturnType<UsageGroups["finder"]>>();
    for (const { id, period: day, name, used, adjusted } of counts) {
      const { charged = used, held = 0, stranded = 0 } = allowances.get(id) ?? {};
      if (charged === held && adjusted === 0) continue;
      const find =
        scope === "source"
          ? entryOf(finders, day, () => groups.finder({ day }))
          : groups.finder({ day, provider: name });
      const total = find?.(name).total;
      if (!total) continue;
      total.counted += charged - held - stranded;
      total.held += held;
      total.stranded += stranded;
      total.adjusted += adjusted;
    }
  });
}

/** The counters that a row can be compared with. None counts a source's calls to one provider, or of one product. */
function scopeOf(query: UsageQuery): Scope | undefined {
  const isAbout = (name: Exclude<UsageDimension, "day">) => query.by.includes(name) || query[name] !== undefined;
  if (isAbout("product") || (isAbout("source") && isAbout("provider"))) return undefined;
  return isAbout("source") ? "source" : "provider";
}

async function sumAttempts(database: Database, query: UsageQuery): Promise<UsageGroups> {
  const groups: UsageGroups = new Groups(query, () => new UsageTotal());
  await groups.read(database, "attempts", (total, { failed, billed, price }, count) => {
    total.calls += count;
    if (failed) total.failures += count;
    total.addBilled(billed, price, count);
  });
  await addOldSummaries(database, query, groups);
  return groups;
}

/** What these rows' stored attempts may have cost in a month such as `2027-01`, by the providers' days. */
export async function readMonthCosts(database: Database, scope: Scope, names: string[], month: string) {
  const costs = new Map<string, string>();
  for (const name of names.length > MANY_ROWS ? [undefined] : names) {
    const groups = await sumAttempts(database, { ...daysOfMonth(month), by: [scope], [scope]: name });
    const rows = await groups.rows(
      ({ cost, maybeCost }): Pick<ReportRow, Scope | "cost"> => ({
        cost: Big(String(cost)).plus(String(maybeCost)).toFixed(),
      }),
    );
    for (const row of rows) costs.set(String(row[scope]), row.cost);
  }
  return costs;
}

/** An attempt can reach the ledger before its process has reported the held unit that it spent. */
const unrecorded = (units: number, held: number) => Math.max(units, Math.min(0, units + held));

export async function readUsageReport(
  database: Database,
  query: UsageQuery,
  today: (scope: Scope) => string,
): Promise<ReportRow[]> {
  const groups = await sumAttempts(database, query);
  // Counters are read last, so that they include every attempt in the sums.
  const scope = scopeOf(query);
  if (scope) await addCounters(database, query, groups, scope, today(scope));
  return groups.rows(
    (
      { calls, billed, maybeBilled, failures, cost, maybeCost, unpriced, counted, held, stranded, adjusted },
      latency,
    ) => ({
      calls,
      billed,
      maybeBilled,
      failures,
      cost: String(cost),
      maybeCost: String(maybeCost),
      unpriced,
      latencyMs: latency.percentiles(),
      counted: scope ? counted : null,
      unrecorded: scope === "provider" ? unrecorded(counted + stranded - adjusted - billed - maybeBilled, held) : null,
    }),
  );
}
