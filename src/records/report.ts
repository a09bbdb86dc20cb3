import Big from "big.js";
import { z } from "zod";
import { line } from "../config/fields.js";
import { byKey } from "../store/bulk.js";
import { type Dimension, readDailyCounts, readSummaries } from "../store/ledger.js";
import type { Session } from "../store/session.js";
import { DAY_MS } from "../time.js";
import { calendarDate, invalid, parseConfig } from "../validate.js";
import { Tally } from "./tally.js";

/** What `usage.report` covers, and how it is grouped. */
export interface ReportOptions {
  /** The first and last day, such as `2027-01-31`. Default: the 30 days that end today. At most 400 days. */
  from?: string;
  to?: string;
  /** One row for each value of these. Default: `["day", "provider"]`; `[]` gives the totals, if there were any calls. */
  by?: readonly ("day" | "source" | "provider")[];
  source?: string;
  provider?: string;
}

/** The sums of one group of attempts. */
export interface ReportRow {
  /** The provider's calendar day. Each of these three is present if it is in `by`. */
  day?: string;
  source?: string;
  provider?: string;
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
  /** To within 3%. */
  latencyMs: { p50: number; p95: number; p99: number } | null;
  /** Units on the counters: the sources' if the row is about sources, else the providers'. Null if about both. */
  counted: number | null;
  /** Providers' units that have no ledger row: calls in flight, or cut short by a crash. Null in rows about sources. */
  unrecorded: number | null;
}

const MAX_DAYS = 400;
const DIMENSIONS = ["day", "source", "provider"] as const;

const options = z
  .strictObject({
    from: calendarDate.optional(),
    to: calendarDate.optional(),
    by: z.array(z.enum(DIMENSIONS)).default(["day", "provider"]),
    source: line(64).min(1).optional(),
    provider: line(128).min(1).optional(),
  })
  .prefault({});

export function parseReportOptions(given: ReportOptions | undefined, today: string) {
  const parsed = parseConfig(options, given, "report options");
  const to = parsed.to ?? today;
  const from = parsed.from ?? new Date(Date.parse(to) - 29 * DAY_MS).toISOString().slice(0, 10);
  const days = (Date.parse(to) - Date.parse(from)) / DAY_MS + 1;
  if (days >= 1 && days <= MAX_DAYS) return { ...parsed, from, to, by: [...new Set(parsed.by)] };
  const message = days < 1 ? `is after ${to}` : `a report covers at most ${MAX_DAYS} days`;
  throw invalid("INVALID_CONFIG", "report options", [{ field: "from", message }]);
}

type Keys = Partial<Record<Dimension, string>>;

export async function readReport(session: Session, query: ReturnType<typeof parseReportOptions>): Promise<ReportRow[]> {
  const { by } = query;
  const groups = new Map<
    string,
    { keys: Keys; tally: Tally; cost: Big; maybeCost: Big; used: number; adjusted: number }
  >();
  const groupOf = (keys: Keys) => {
    const id = by.map((name) => keys[name]).join("\t");
    let group = groups.get(id);
    if (!group) {
      const shown = Object.fromEntries(by.map((name) => [name, keys[name]]));
      group = { keys: shown, tally: new Tally(), cost: Big(0), maybeCost: Big(0), used: 0, adjusted: 0 };
      groups.set(id, group);
    }
    return group;
  };

  for (const { key, sums } of await readSummaries(session, query)) {
    const group = groupOf(key);
    group.tally.add(sums);
    if (!key.price) continue;
    group.cost = group.cost.plus(Big(key.price).times(sums.billed));
    group.maybeCost = group.maybeCost.plus(Big(key.price).times(sums.maybeBilled));
  }

  // Counters are read second, so that they include every attempt in the sums.
  const about = (scope: "source" | "provider") => by.includes(scope) || query[scope] !== undefined;
  const scope = !about("source") ? "provider" : about("provider") ? undefined : "source";
  if (scope) {
    const wanted = {
      ...query,
      scope,
      name: query[scope],
      byDay: by.includes("day"),
      byName: by.includes(scope),
    } as const;
    for (const { day, name, used, adjusted } of await readDailyCounts(session, wanted)) {
      if (used !== 0 || adjusted !== 0) Object.assign(groupOf({ day, [scope]: name }), { used, adjusted });
    }
  }

  return [...groups]
    .sort(([a], [b]) => byKey(a, b))
    .map(([, { keys, tally, cost, maybeCost, used, adjusted }]) => ({
      ...keys,
      calls: tally.calls,
      billed: tally.billed,
      maybeBilled: tally.maybeBilled,
      failures: tally.failures,
      cost: cost.toFixed(),
      maybeCost: maybeCost.toFixed(),
      latencyMs: tally.percentiles(),
      counted: scope ? used : null,
      unrecorded: scope === "provider" ? used - adjusted - tally.billed - tally.maybeBilled : null,
    }));
}
