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
import { type Budget, idsForOpening, type MonthCosts, openingCounts } from "./budget.js";
import { dayAt } from "./calendar.js";
import { adjust, release } from "./corrections.js";
import { breakdownOf, type Counter, type CounterCounts, countersOf } from "./counter.js";
import { toMoney } from "./money.js";
import { type LimitedRow, limitedRow, rowKeyOf } from "./rows.js";
import type { BudgetUsage, CounterUsage, PeriodUsage, ProviderUsage } from "./usage-types.js";

export type { CounterUsage };

type NamedUsage = ProviderUsage & { name: string };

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

/** Keeps each statement short, since SQLite's hold up the event loop, and lets what each step makes die young. */
const ROWS_PER_READ = 500;

function* inSteps<T>(items: readonly T[]): Generator<T[]> {
  for (let start = 0; start < items.length; start += ROWS_PER_READ) yield items.slice(start, start + ROWS_PER_READ);
}

/** The current counters of these rows, and their state. */
async function readRows(database: Database, rows: readonly LimitedRow[], now: number, wait?: WaitOptions) {
  const counters = rows.map((row) => countersOf(row, dayAt(now, row.owner.fields.timeZone)));
  const ids: string[] = [];
  for (const own of counters) for (const { id } of own) ids.push(id);
  const rowKeys = rows.map(({ key }) => key);
  return { counters, state: await database.read((session) => readCounterState(session, ids, rowKeys), wait) };
}

/** For each row: its periods, the day first. What is `used` includes stranded units, which nobody can have. */
export async function readSettledUse(database: Database, rows: readonly LimitedRow[], now: number) {
  const uses: Pick<Counter & PeriodUsage, "period" | "used" | "limit">[][] = [];
  for (const some of inSteps(rows)) {
    const { counters, state } = await readRows(database, some, now, BACKGROUND);
    const settled = (counter: Counter) => {
      const { used, stranded, limit } = periodUsage(counter, state);
      return { period: counter.period, used: used + stranded, limit };
    };
    uses.push(...counters.map((own) => own.map(settled)));
  }
  return uses;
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

  /** Rows that are gone are left out. */
  async function read(scope: RowScope, names: readonly string[]): Promise<NamedUsage[]> {
    if (names.length > 0) await flushCounts();
    const time = now();
    const usages: NamedUsage[] = [];
    const unopened: (Budget & { usage: BudgetUsage })[] = [];
    const calls = new Map<string, number>();
    for (const some of inSteps(names)) {
      const rows = some.flatMap((name) => {
        const row = limitedRow(config, rowKeyOf(scope, name));
        const limit = row && budgetOf(row);
        const budget = limit && limitedRow(config, rowKeyOf(`${row.scope}-budget`, name));
        return !row ? [] : budget ? [row, budget] : row;
      });
      const { counters, state } = await readRows(database, rows, time);
      for (const [index, row] of rows.entries()) {
        const own = counters[index] as [Counter, ...Counter[]];
        if (!row.isBudget) {
          const periods: Record<string, unknown> = { name: row.key.slice(scope.length + 1) };
          for (const counter of own) periods[counter.period] = periodUsage(counter, state);
          usages.push(periods as unknown as NamedUsage);
          continue;
        }
        const { used, held, stranded, resetsAt } = periodUsage(own[0], state);
        const money = { used: toMoney(used), held: toMoney(held), stranded: toMoney(stranded) };
        const usage = Object.assign(money, { limit: budgetOf(row) ?? "0", resetsAt: resetsAt as Date });
        (usages.at(-1) as NamedUsage).budget = usage;
        if (state.used.has(own[0].id)) continue;
        const budget = { row, day: dayAt(time, row.owner.fields.timeZone), usage };
        const [, callsId] = idsForOpening(budget);
        calls.set(callsId, state.used.get(callsId) ?? 0);
        unopened.push(budget);
      }
    }
    const opening = new Map(await openingCounts(unopened, calls, monthCosts));
    for (const budget of unopened) budget.usage.used = toMoney(opening.get(idsForOpening(budget)[0]) ?? 0);
    return usages;
  }

  async function one(scope: RowScope, name: string): Promise<ProviderUsage> {
    await rowNamed(scope, name);
    const [found] = await read(scope, [name]);
    if (!found) return one(scope, name);
    const { name: _, ...usage } = found;
    return usage;
  }

  const every = (scope: RowScope) => read(scope, [...config.rows[scope].keys()].sort(byKey));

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
