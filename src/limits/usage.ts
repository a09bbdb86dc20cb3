import { z } from "zod";
import { byKey } from "../collections.js";
import type { ConfigCache } from "../config/cache.js";
import { line, productName } from "../config/schemas.js";
import { author } from "../config/table.js";
import { unknownSource } from "../errors.js";
import { ROW_SCOPES, type RowScope } from "../fields/field.js";
import { offerKey, offerName } from "../fields/rows.js";
import { readCounterState } from "../store/allowances.js";
import type { Database } from "../store/database.js";
import { BACKGROUND } from "../store/database.js";
import type { WaitOptions } from "../store/timeout.js";
import { dateOf } from "../time.js";
import { calendarDate, invalid, parseConfig } from "../validate.js";
import { type MonthCosts, openingCounts } from "./budget.js";
import { dayAt } from "./calendar.js";
import { adjust, release } from "./corrections.js";
import { breakdownOf, type Counter, type CounterCounts, countersOf } from "./counter.js";
import { toMoney } from "./money.js";
import { type LimitedRow, limitedRow, rowKeyOf } from "./rows.js";
import type { CounterUsage, ProviderUsage } from "./usage-types.js";

export type { CounterUsage };

const scopeName = z.enum(ROW_SCOPES);
const adjustment = z.strictObject({
  delta: z.int().min(-1e12).max(1e12),
  day: calendarDate.optional(),
  reason: line(500).optional(),
  by: author,
});
const releaseOptions = z.strictObject({ by: author }).prefault({});

export interface UsageContext {
  database: Database;
  config: ConfigCache;
  now: () => number;
  monthCosts: MonthCosts;
  /** Stores what this process has settled, so that its own calls are in what it reads. */
  flushCounts(): Promise<void>;
  adjusted(rowKey: string): void;
}

function periodUsage(counter: Counter, state: CounterCounts) {
  const { charged, held, stranded } = breakdownOf(counter, state);
  const used = Math.max(0, charged - held - stranded);
  return { used, held, stranded, limit: counter.limit, resetsAt: dateOf(counter.resetsAt) };
}

/** Keeps each statement short, since SQLite's hold up the event loop. */
const ROWS_PER_READ = 1000;

/** The current counters of these rows, and their state. */
async function readRows(database: Database, rows: readonly LimitedRow[], now: number, wait?: WaitOptions) {
  const counters = rows.map((row) => countersOf(row, dayAt(now, row.owner.fields.timeZone)));
  const state: CounterCounts = { used: new Map(), allowances: new Map() };
  for (let start = 0; start < rows.length; start += ROWS_PER_READ) {
    const ids = counters.slice(start, start + ROWS_PER_READ).flatMap((own) => own.map(({ id }) => id));
    const rowKeys = rows.slice(start, start + ROWS_PER_READ).map(({ key }) => key);
    const { used, allowances } = await database.read((session) => readCounterState(session, ids, rowKeys), wait);
    for (const [id, units] of used) state.used.set(id, units);
    for (const [key, held] of allowances) state.allowances.set(key, held);
  }
  return { counters, state };
}

/** For each row: its periods, the day first. What is `used` includes stranded units, which nobody can have. */
export async function readSettledUse(database: Database, rows: readonly LimitedRow[], now: number) {
  const { counters, state } = await readRows(database, rows, now, BACKGROUND);
  return counters.map((own) =>
    own.map((counter) => {
      const { used, stranded, limit } = periodUsage(counter, state);
      return { period: counter.period, used: used + stranded, limit };
    }),
  );
}

export function createUsage({ database, config, now, monthCosts, flushCounts, adjusted }: UsageContext): CounterUsage {
  async function rowNamed(scope: RowScope, name: string): Promise<LimitedRow> {
    await config.refresh();
    const row = typeof name === "string" ? limitedRow(config, rowKeyOf(scope, name)) : undefined;
    if (row && scope === "offer") parseConfig(productName, name.includes(":") ? row.product : "", "product");
    if (row) return row;
    if (scope === "source") throw unknownSource();
    const message =
      scope === "offer" ? "must name a provider and a product, as in A:mobile_3" : "no provider has that name";
    throw invalid("INVALID_CONFIG", scope, [{ field: "name", message }]);
  }

  const budgetOf = ({ scope, owner, product }: LimitedRow) =>
    product === null ? (config.rows[scope].get(owner.name)?.fields.monthlyBudget ?? null) : null;

  async function read(rows: readonly LimitedRow[]): Promise<ProviderUsage[]> {
    await flushCounts();
    const time = now();
    const budgets = rows.flatMap((row, index) => {
      const limit = budgetOf(row);
      const own = limit !== null && limitedRow(config, rowKeyOf(`${row.scope}-budget`, row.owner.name));
      return own ? { row: own, day: dayAt(time, row.owner.fields.timeZone), limit, index } : [];
    });
    const all = [...rows, ...budgets.map(({ row }) => row)];
    const { counters, state } = await readRows(database, all, time);
    for (const [id, units] of await openingCounts(budgets, state.used, monthCosts)) state.used.set(id, units);

    const usages = counters.map((own) => {
      const periods: Record<string, unknown> = {};
      for (const counter of own) periods[counter.period] = periodUsage(counter, state);
      return periods as unknown as ProviderUsage;
    });
    budgets.forEach(({ limit, index }, place) => {
      const { used, held, stranded, resetsAt } = (usages[rows.length + place] as ProviderUsage).month;
      const budget = { used: toMoney(used), held: toMoney(held), stranded: toMoney(stranded), limit, resetsAt };
      (usages[index] as ProviderUsage).budget = budget;
    });
    return usages.slice(0, rows.length);
  }

  const one = async (scope: RowScope, name: string) => (await read([await rowNamed(scope, name)]))[0] as ProviderUsage;

  async function every(scope: RowScope) {
    const named = [...config.rows[scope].keys()].sort(byKey).flatMap((name) => {
      const row = limitedRow(config, rowKeyOf(scope, name));
      return row ? { name, row } : [];
    });
    const usages = named.length > 0 ? await read(named.map(({ row }) => row)) : [];
    return named.map(({ name }, index) => ({ name, ...(usages[index] as ProviderUsage) }));
  }

  return {
    source: (name) => one("source", name),
    provider: (name) => one("provider", name),
    offer: async (provider, product) => one("offer", offerName(provider, parseConfig(productName, product, "product"))),

    async all() {
      await config.refresh();
      const [sources, providers, offers] = [await every("source"), await every("provider"), await every("offer")];
      return { sources, providers, offers: offers.map((usage) => ({ ...offerKey(usage.name), ...usage })) };
    },

    async adjust(scope, name, given) {
      const row = await rowNamed(parseConfig(scopeName, scope, "scope"), name);
      const parsed = parseConfig(adjustment, given, "adjustment");
      const day = parsed.day ?? dayAt(now(), row.owner.fields.timeZone).date;
      adjusted(row.key);
      await flushCounts();
      const used = await database.write((session) => adjust(session, row, { ...parsed, scope, name, day, at: now() }));
      return { day, used };
    },

    async release(scope, name, options) {
      const row = await rowNamed(parseConfig(scopeName, scope, "scope"), name);
      const { by } = parseConfig(releaseOptions, options, "options");
      const released = await database.write((session) => release(session, { scope, name, by, at: now() }));
      adjusted(row.key);
      return released;
    },
  };
}
