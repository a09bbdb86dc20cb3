import { z } from "zod";
import type { ConfigCache } from "../config/cache.js";
import { line } from "../config/fields.js";
import type { Entry } from "../config/row.js";
import { author } from "../config/table.js";
import { unknownSource } from "../errors.js";
import { byKey } from "../store/bulk.js";
import type { Scope } from "../store/config.js";
import { adjustCounters, counterId, lockCounters, readCounters } from "../store/counters.js";
import type { Database } from "../store/database.js";
import { appendHistory } from "../store/history.js";
import { dateOf } from "../time.js";
import { calendarDate, invalid, parseConfig } from "../validate.js";
import { type Account, accountOf } from "./account.js";

/** Units used in the current day or month, those of calls in flight included. A null limit means none. */
export interface PeriodUsage {
  used: number;
  limit: number | null;
  resetsAt: Date;
}

/** By the calendar of the row's time zone. */
export interface SourceUsage {
  day: PeriodUsage;
  month: PeriodUsage;
}

/** A provider also has a total, which never resets. */
export interface ProviderUsage extends SourceUsage {
  total: { used: number; limit: number | null; resetsAt: null };
}

/** A correction to a row's counters. */
export interface Adjustment {
  /** Units to add; negative to take some away. */
  delta: number;
  /** Default: today. The day's month, and a provider's total, change with it. */
  day?: string;
  reason?: string;
  /** Who is making the change, for the history. */
  by?: string;
}

/** What all processes together have used. */
export interface CounterUsage {
  source(name: string): Promise<SourceUsage>;
  provider(name: string): Promise<ProviderUsage>;
  /** Every row's usage, in order of name. */
  all(): Promise<{ sources: (SourceUsage & { name: string })[]; providers: (ProviderUsage & { name: string })[] }>;
  /** Corrects a row's counters, and notes that in its history. Resolves to the day's count. */
  adjust(scope: "source" | "provider", name: string, adjustment: Adjustment): Promise<{ day: string; used: number }>;
}

const scopeName = z.enum(["source", "provider"]);
const adjustment = z.strictObject({
  delta: z.int().min(-1e12).max(1e12),
  day: calendarDate.optional(),
  reason: line(500).optional(),
  by: author,
});

export interface UsageContext {
  database: Database;
  config: ConfigCache;
  now: () => number;
  /** Write what this process still holds, so that its own calls are in what it reads. */
  flushCounts(): Promise<void>;
}

export function createUsage({ database, config, now, flushCounts }: UsageContext): CounterUsage {
  async function accountFor(scope: Scope, name: string): Promise<Account> {
    await config.refresh();
    const entry = config.rows[scope].get(name);
    if (entry) return accountOf(scope, entry, now());
    if (scope === "source") throw unknownSource();
    throw invalid("INVALID_CONFIG", "provider", [{ field: "name", message: "no provider has that name" }]);
  }

  async function read<T extends SourceUsage>(accounts: Account[]): Promise<T[]> {
    await flushCounts();
    const ids = accounts.flatMap(({ counters }) => counters.map(({ id }) => id));
    const used = await database.read((session) => readCounters(session, ids));
    return accounts.map(({ counters }) => {
      const usage: Record<string, unknown> = {};
      for (const { id, period, limit, resetsAt } of counters) {
        usage[period] = { used: used.get(id) ?? 0, limit, resetsAt: dateOf(resetsAt) };
      }
      return usage as T;
    });
  }

  const one = async <T extends SourceUsage>(scope: Scope, name: string) =>
    (await read<T>([await accountFor(scope, name)]))[0] as T;

  async function every<T extends SourceUsage>(scope: Scope) {
    const entries: Entry<Scope>[] = [...config.rows[scope].values()].sort((a, b) => byKey(a.name, b.name));
    const usages = await read<T>(entries.map((entry) => accountOf(scope, entry, now())));
    return entries.map(({ name }, index) => ({ name, ...(usages[index] as T) }));
  }

  return {
    source: (name) => one<SourceUsage>("source", name),
    provider: (name) => one<ProviderUsage>("provider", name),

    async all() {
      await config.refresh();
      return { sources: await every<SourceUsage>("source"), providers: await every<ProviderUsage>("provider") };
    },

    async adjust(scope, name, given) {
      const account = await accountFor(parseConfig(scopeName, scope, "scope"), name);
      const { delta, day = account.day.date, reason, by } = parseConfig(adjustment, given, "adjustment");
      const periods = [day, day.slice(0, 7), ...(scope === "provider" ? ["total"] : [])];
      const ids = periods.map((period) => counterId(period, scope, name));
      await flushCounts();
      const used = await database.write(async (session) => {
        const before = (await lockCounters(session, ids)).get(counterId(day, scope, name)) ?? 0;
        if (before + delta < 0) {
          throw invalid("INVALID_CONFIG", "adjustment", [
            { field: "delta", message: `only ${before} are counted on ${day}` },
          ]);
        }
        await adjustCounters(session, ids, delta);
        const change = {
          before: JSON.stringify({ day, used: before }),
          after: JSON.stringify({ day, used: before + delta, reason }),
        };
        await appendHistory(session, [{ at: now(), scope, name, action: "adjust", by, ...change }]);
        return before + delta;
      });
      account.avoidUntil = 0;
      return { day, used };
    },
  };
}
