// The public face of the records: `calls`, and the part of `usage` that is about attempts.
import { entryOf } from "../collections.js";
import type { ConfigCache } from "../config/cache.js";
import { issueOf } from "../fields/issues.js";
import { DEFAULTS } from "../fields/rows.js";
import { dayAt } from "../limits/calendar.js";
import type { Database } from "../store/database.js";
import { DAY_MS } from "../time.js";
import { invalid, parseConfig } from "../validate.js";
import {
  type AgreementOptions,
  type AgreementRow,
  agreementOptions,
  type CallReportOptions,
  type CallReportRow,
  callReportOptions,
  readAgreement,
  readCallReport,
} from "./call-report.js";
import { dayName, dayNumber } from "./periods.js";
import {
  type CallListOptions,
  type CallRecord,
  callListOptions,
  type LedgerEntry,
  type LedgerOptions,
  ledgerOptions,
  searchCalls,
  searchLedger,
} from "./search.js";
import { daysOf, spanOf } from "./span.js";
import { type ReportOptions, type ReportRow, readUsageReport, reportOptions } from "./usage-report.js";

/** What was sent to vendors, and what it cost. */
export interface LedgerUsage {
  report(options?: ReportOptions): Promise<ReportRow[]>;
  /** Single attempts, newest first. */
  ledger(options?: LedgerOptions): Promise<LedgerEntry[]>;
}

/** What callers were told, in all processes. */
export interface Calls {
  /** Single calls, newest first. */
  list(options?: CallListOptions): Promise<CallRecord[]>;
  report(options?: CallReportOptions): Promise<CallReportRow[]>;
  /** How often providers agreed, in shadows and second opinions. */
  agreement(options?: AgreementOptions): Promise<AgreementRow[]>;
}

export interface QueryContext {
  database: Database;
  config: ConfigCache;
  now: () => number;
  /** Throws a clear error without a secret. */
  hashSubject(subject: string): string;
  /** These two store what this process still holds, so that its own calls are in what it reads. */
  flushCounts(): Promise<void>;
  flush(): Promise<void>;
}

function dayIn(date: string, zone: string) {
  const day = dayAt(Date.parse(date) + DAY_MS / 2, zone);
  return day.date === date ? day : dayAt(day.start - 1, zone);
}

export function createQueries({ database, config, now, hashSubject, flushCounts, flush }: QueryContext) {
  const knownZones = new Map<string, [string, ...string[]]>();
  config.onRow((scope) => knownZones.delete(scope));
  const zonesOf = (scope: "source" | "provider") => entryOf(knownZones, scope, () => findZones(scope));

  /** The rows' time zones, the most common first. */
  function findZones(scope: "source" | "provider"): [string, ...string[]] {
    const counts = new Map<string, number>();
    for (const { fields } of config.rows[scope].values()) {
      counts.set(fields.timeZone, (counts.get(fields.timeZone) ?? 0) + 1);
    }
    const [first = DEFAULTS[scope].timeZone, ...rest] = [...counts].sort((a, b) => b[1] - a[1]).map(([zone]) => zone);
    return [first, ...rest];
  }

  const today = (scope: "source" | "provider") =>
    dayName(Math.max(...zonesOf(scope).map((zone) => dayNumber(dayAt(now(), zone).date))));

  const usage: LedgerUsage = {
    async report(options) {
      const query = parseConfig(reportOptions, options, "report options");
      const span = daysOf(query.from, query.to ?? today("provider"));
      await Promise.all([flushCounts(), flush()]);
      return readUsageReport(database, { ...query, ...span }, today);
    },

    async ledger(options) {
      const query = parseConfig(ledgerOptions, options, "ledger options");
      await flush();
      return searchLedger(database, query);
    },
  };

  const calls: Calls = {
    async list(options) {
      const { from, to, subject, ...query } = parseConfig(callListOptions, options, "options of calls.list");
      const zone = () => config.rows.source.get(query.source ?? "")?.fields.timeZone ?? zonesOf("source")[0];
      const filter = {
        subject: subject && hashSubject(subject),
        from: typeof from === "string" ? dayIn(from, zone()).start : from,
        to: typeof to === "string" ? dayIn(to, zone()).end : to,
      };
      if ((filter.from ?? Number.NEGATIVE_INFINITY) >= (filter.to ?? Number.POSITIVE_INFINITY)) {
        throw invalid("INVALID_CONFIG", "options of calls.list", [issueOf("from", "not_before_end")]);
      }
      await flush();
      return searchCalls(database, { ...query, ...filter });
    },

    async report(options) {
      const query = parseConfig(callReportOptions, options, "report options");
      const span = spanOf(query, today("source"), now());
      await flush();
      return readCallReport(database, { ...query, ...span });
    },

    async agreement(options) {
      const query = parseConfig(agreementOptions, options, "report options");
      const span = spanOf(query, today("source"), now());
      await flush();
      return readAgreement(database, { ...query, ...span, by: ["provider", "other", "product"] });
    },
  };
  return { usage, calls };
}
