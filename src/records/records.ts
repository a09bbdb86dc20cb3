import { randomUUID } from "node:crypto";
import { z } from "zod";
import type { ConfigCache } from "../config/cache.js";
import { DEFAULTS, line } from "../config/fields.js";
import { paging } from "../config/table.js";
import type { Attempt, AttemptResult, Billed, ErrorCode } from "../errors.js";
import { dayAt } from "../limits/calendar.js";
import type { Logger } from "../log.js";
import { keptAlive } from "../poller.js";
import type { Database } from "../store/database.js";
import { readLedger } from "../store/ledger.js";
import { parseConfig } from "../validate.js";
import { Ledger } from "./ledger.js";
import { parseReportOptions, type ReportOptions, type ReportRow, readReport } from "./report.js";

/** One attempt, with the price in force at the time. */
export interface LedgerEntry {
  id: number;
  at: Date;
  requestId: string;
  source: string;
  provider: string;
  result: AttemptResult;
  billed: Billed;
  durationMs: number;
  price: string | null;
  reference: string | null;
}

/** Filters and paging for `usage.ledger`. */
export interface LedgerOptions {
  source?: string;
  provider?: string;
  requestId?: string;
  /** Default 100, at most 10,000. */
  limit?: number;
  /** Only rows older than the one with this `id`. */
  beforeId?: number;
}

/** What was sent to vendors, and what it cost. */
export interface LedgerUsage {
  report(options?: ReportOptions): Promise<ReportRow[]>;
  /** Single attempts, newest first. */
  ledger(options?: LedgerOptions): Promise<LedgerEntry[]>;
}

/** The same object for a call's attempts and for its end. Times are the calendar's. */
export interface RecordedCall {
  readonly requestId: string;
  readonly at: number;
  readonly source: { readonly name: string; readonly fields: { readonly timeZone: string } };
  readonly product: { readonly name: string };
  /** An HMAC, in 22 characters of base64url. */
  readonly subject: string | undefined;
  /** Without its shadow, which ends after the call. */
  readonly attempts: readonly Attempt[];
}

export interface EndedAttempt {
  attempt: Attempt;
  /** When its unit was counted, and the provider's zone, which together give the provider's day. */
  at: number;
  timeZone: string;
  price: string | null;
  /** False if no request left, as for an input that the adapter cannot serve. That is no call and no failure. */
  sent: boolean;
  purpose: "answer" | "second_opinion" | "shadow";
}

export interface EndedCall {
  result: "ok" | ErrorCode;
  outcome: string | undefined;
  provider: string | undefined;
  /** Also true for a replay under an idempotency key. */
  cached: boolean;
  durationMs: number;
}

export interface RecordsContext {
  database: Database;
  config: ConfigCache;
  now: () => number;
  logger: Logger;
  /** Throws a clear error without a secret. */
  hashSubject(subject: string): string;
  flushCounts(): Promise<void>;
}

// Node builds a UUID from twenty pieces. This makes one string of them, which is far cheaper to hold for the ledger.
export const newRequestId = (_at: number) => randomUUID().toLowerCase();

const filter = line(128).optional();
const ledgerOptions = z.strictObject({ source: filter, provider: filter, requestId: filter, ...paging }).prefault({});

/** Keeps the ledger and the call records, behind the calls, and reports on them. */
export class Records {
  readonly usage: LedgerUsage;
  readonly #ledger: Ledger;

  constructor({ database, config, now, logger, flushCounts }: RecordsContext) {
    this.#ledger = new Ledger(database, logger);
    this.usage = {
      report: async (options) => {
        const zones = new Set(Array.from(config.rows.provider.values(), ({ fields }) => fields.timeZone));
        const today = Array.from(zones, (zone) => dayAt(now(), zone).date)
          .sort()
          .at(-1);
        const query = parseReportOptions(options, today ?? dayAt(now(), DEFAULTS.provider.timeZone).date);
        await Promise.all([flushCounts(), this.flush()]);
        return database.read((session) => readReport(session, query));
      },
      ledger: async (options) => {
        const query = parseConfig(ledgerOptions, options, "ledger options");
        await this.flush();
        return (await database.read((session) => readLedger(session, query))) as LedgerEntry[];
      },
    };
  }

  addAttempt({ requestId, source }: RecordedCall, { attempt, at, timeZone, price, sent }: EndedAttempt): void {
    if (sent) this.#ledger.add(at, dayAt(at, timeZone).date, requestId, source.name, attempt, price);
  }

  /** Comes after the call's attempts; for a call that its only attempt ended, in the same turn of the event loop. */
  addCall(_call: RecordedCall, _end: EndedCall): void {}

  /** `provider` gave the call's first answer, and `other` the shadow's or the second opinion. */
  addComparison(_call: RecordedCall, _comparison: { provider: string; other: string; same: boolean }): void {}

  /** Resolves once everything so far is stored, or a try has failed. */
  flush(): Promise<void> {
    return keptAlive(this.#ledger.flush());
  }

  /** The caller waits only so long for this, and then calls `stop`. */
  drain(): Promise<void> {
    return this.#ledger.drain();
  }

  stop(): void {
    this.#ledger.stop();
  }
}
