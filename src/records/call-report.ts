import { z } from "zod";
import { entryOf } from "../collections.js";
import type { Database } from "../store/database.js";
import { type GroupQuery, Groups, Money, nameFilters } from "./grouping.js";
import type { LatencyPercentiles } from "./histogram.js";
import { HOUR_MS } from "./periods.js";
import { dayOrInstant } from "./span.js";
import { NO_PRICE } from "./sums.js";

const DIMENSIONS = ["day", "hour", "source", "product", "provider"] as const;
type CallDimension = (typeof DIMENSIONS)[number];

/** Which calls `calls.agreement` and `calls.report` cover. */
export interface AgreementOptions {
  /**
   * The first and last day, such as `2027-01-31`; or two instants, which are widened to whole hours.
   * Default: the 30 days that end today. At most 400 days.
   */
  from?: string | Date;
  to?: string | Date;
  source?: string;
  /** The provider that answered. In `calls.agreement`, the one that answered first. */
  provider?: string;
  product?: string;
}

export interface CallReportOptions extends AgreementOptions {
  /** One row for each value of these. Default: `["day"]`; `[]` gives the totals, if there were any calls. */
  by?: readonly CallDimension[];
}

/** The sums of one group of calls. */
export interface CallReportRow {
  /** The source's calendar day. Each of these five is present if it is in `by`. */
  day?: string;
  /** The start of the hour, such as `2027-01-31T08:00:00.000Z`. */
  hour?: string;
  source?: string;
  product?: string;
  /** The provider that answered; null for calls with no answer. */
  provider?: string | null;
  calls: number;
  /** Calls by `"ok"` or their error's code. */
  results: Record<string, number>;
  outcomes: Record<string, number>;
  cached: number;
  /** Of the calls' billed attempts, without shadows, as a decimal string. */
  cost: string;
  /** Billed attempts that had no price, and so are not in `cost`. */
  unpriced: number;
  /** Without refused calls. */
  latencyMs: LatencyPercentiles | null;
}

/** How often `other`, as a shadow or a second opinion, gave the answer that `provider` had given. */
export interface AgreementRow {
  provider: string;
  other: string;
  product: string;
  same: number;
  different: number;
}

const covered = { from: dayOrInstant.optional(), to: dayOrInstant.optional(), ...nameFilters };
export const agreementOptions = z.strictObject(covered).prefault({});
export const callReportOptions = z
  .strictObject({ ...covered, by: z.array(z.enum(DIMENSIONS)).default(["day"]) })
  .prefault({});

const newTotal = () => ({
  calls: 0,
  results: {} as Record<string, number>,
  outcomes: {} as Record<string, number>,
  cached: 0,
  cost: new Money(),
  unpriced: 0,
});

export async function readCallReport(database: Database, query: GroupQuery<CallDimension>): Promise<CallReportRow[]> {
  const groups = new Groups(query, newTotal);
  const split = new Map<string, string[]>();
  await groups.read(database, "calls", (total, { result, outcome, cached, prices }, count) => {
    total.calls += count;
    total.results[result] = (total.results[result] ?? 0) + count;
    if (outcome) total.outcomes[outcome] = (total.outcomes[outcome] ?? 0) + count;
    if (cached) total.cached += count;
    if (!prices) return;
    for (const price of entryOf(split, prices, splitPrices)) {
      if (price === NO_PRICE) total.unpriced += count;
      else total.cost.add(price, count);
    }
  });
  const rows: CallReportRow[] = await groups.rows((total, latency) => ({
    ...total,
    cost: String(total.cost),
    latencyMs: latency.percentiles(),
  }));
  for (const row of rows) row.hour &&= new Date(Number(row.hour) * HOUR_MS).toISOString();
  return rows;
}

const splitPrices = (prices: string) => prices.split(" ");

export async function readAgreement(database: Database, query: GroupQuery<"provider" | "other" | "product">) {
  const groups = new Groups(query, () => ({ same: 0, different: 0 }));
  await groups.read(database, "comparisons", (total, { same }, count) => {
    total[same ? "same" : "different"] += count;
  });
  return (await groups.rows((total) => total)) as AgreementRow[];
}
