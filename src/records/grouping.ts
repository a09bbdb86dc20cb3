// What all reports share: reading the sums of a span, and adding them up in groups.

import Big from "big.js";
import { append, byKey, entryOf } from "../collections.js";
import { line } from "../config/schemas.js";
import { yieldIfDue } from "../event-loop.js";
import type { Database } from "../store/database.js";
import { readSums } from "../store/sums.js";
import { invalid } from "../validate.js";
import { Histogram } from "./histogram.js";
import { dayNumber, hourPeriod, periodsOfDays } from "./periods.js";
import type { ReportSpan } from "./span.js";
import { ALL_SOURCES, forEachLine, KEY_FIELDS, type SumKey, type SumKind, shardOf, shardsOf } from "./sums.js";

const MAX_ROWS = 1_000_000;

/** An exact amount. It counts the units at each price, since decimal arithmetic is slow. */
export class Money {
  #units: Map<string, number> | undefined;

  add(price: string, units: number): void {
    this.#units ??= new Map();
    this.#units.set(price, (this.#units.get(price) ?? 0) + units);
  }

  toString(): string {
    let sum = Big(0);
    for (const [price, units] of this.#units ?? []) sum = sum.plus(Big(price).times(units));
    return sum.toFixed();
  }
}

const nameFilter = line(128).min(1).optional();
export const nameFilters = { source: nameFilter, provider: nameFilter, product: nameFilter };

export type GroupQuery<Dimension extends string> = ReportSpan & {
  by: readonly Dimension[];
  source?: string;
  provider?: string;
  product?: string;
};

type KeyValues = Partial<Record<string, string>>;

type SumGroup<Total> = { id: string; total: Total; latency: Histogram };

/** One total, and one histogram, for each value of the dimensions in `by`. */
export class Groups<Dimension extends string, Total> {
  readonly #query: GroupQuery<Dimension>;
  readonly #newTotal: () => Total;
  /** By the other dimensions, and then by source. */
  readonly #groups = new Map<string, Map<string, SumGroup<Total>>>();
  #size = 0;
  /** Whose sums are needed: one source's, those over all sources, or each one's (`undefined`). */
  readonly source: string | undefined;

  constructor(query: GroupQuery<Dimension>, newTotal: () => Total) {
    this.#query = { ...query, by: [...new Set(query.by)] };
    this.#newTotal = newTotal;
    this.source = query.source ?? (this.#has("source") ? undefined : ALL_SOURCES);
  }

  /** From a source to the group of these values; nothing if the query leaves them out. */
  finder(values: KeyValues) {
    const { by, provider, product } = this.#query;
    if (values.provider !== (provider ?? values.provider) || values.product !== (product ?? values.product)) return;
    const idOf = (source: string) => by.map((name) => (name === "source" ? source : values[name])).join("\t");
    const bySource = entryOf(this.#groups, idOf(""), () => new Map());
    const create = (source: string) => {
      if (++this.#size <= MAX_ROWS) return { id: idOf(source), total: this.#newTotal(), latency: new Histogram() };
      const message = "gives over a million rows. Shorten the span, add a filter, or group by less";
      throw invalid("INVALID_CONFIG", "report options", [{ field: "by", message }]);
    };
    const shown = this.#has("source");
    return (source: string): SumGroup<Total> => entryOf(bySource, shown ? source : "", create);
  }

  /** Adds the stored sums of one kind. */
  async read<Kind extends SumKind>(
    database: Database,
    kind: Kind,
    add: (total: Total, key: SumKey<Kind>, count: number) => void,
  ): Promise<void> {
    const parse = (text: string) => {
      const values = text.split("\t");
      const key = Object.fromEntries(KEY_FIELDS[kind].map((name, index) => [name, values[index]]));
      return { key: key as SumKey<Kind>, timed: !!key.timed, find: this.#isInSpan(key) && this.finder(key) };
    };
    const keys = new Map<string, ReturnType<typeof parse>>();
    const untimed = new Histogram();
    const visit = (source: string, text: string, histogram: string) => {
      if (source !== (this.source ?? source)) return;
      const { key, timed, find } = entryOf(keys, text, parse);
      if (!find) return;
      const { total, latency } = find(source);
      add(total, key, (timed ? latency : untimed).addText(histogram));
    };

    const { periods, shardsAtOnce } = this.#plan();
    const shards = this.source === undefined ? shardsOf(kind) : [shardOf(kind, this.source)];
    while (shards.length > 0) {
      const some = shards.splice(0, shardsAtOnce);
      for (const body of await database.read((session) => readSums(session, some, periods))) {
        await yieldIfDue();
        forEachLine(body, visit);
      }
      await yieldIfDue();
    }
  }

  /** The groups in order of their values. A value that is empty, such as a refused call's provider, is null. */
  async rows<Row extends object>(show: (total: Total, latency: Histogram) => Row): Promise<Row[]> {
    // They are sorted by their first value and then within it, since one sort of them all could stall the event loop.
    const byFirst = new Map<string, SumGroup<Total>[]>();
    for (const bySource of this.#groups.values()) {
      for (const group of bySource.values()) append(byFirst, group.id.split("\t", 1).join(), group);
      await yieldIfDue();
    }
    const rows: Row[] = [];
    for (const [, groups] of [...byFirst].sort(([a], [b]) => byKey(a, b))) {
      for (const { id, total, latency } of groups.sort((a, b) => byKey(a.id, b.id))) {
        const values = id.split("\t");
        const shown = Object.fromEntries(this.#query.by.map((name, index) => [name, values[index] || null]));
        rows.push(Object.assign(shown, show(total, latency)));
        if (rows.length % 256 === 0) await yieldIfDue();
      }
    }
    return rows;
  }

  #has(dimension: string): boolean {
    return this.#query.by.includes(dimension as Dimension);
  }

  /** The longest periods that can answer the query, and how many shards of them one short statement can read. */
  #plan() {
    const query = this.#query;
    const shardsAtOnce = (periods: number) => Math.min(8, Math.ceil(64 / periods));
    const ofHours = (first: number, last: number) => ({
      periods: [[hourPeriod(first), hourPeriod(last)] as const],
      shardsAtOnce: shardsAtOnce(last - first + 1),
    });
    if ("hours" in query) return ofHours(...query.hours);
    const [first, last] = [dayNumber(query.from), dayNumber(query.to)];
    // Across the time zones, a day starts up to 14 hours before UTC's and ends up to 12 hours after it.
    if (this.#has("hour")) return ofHours(first * 24 - 14, last * 24 + 36);
    const days = last - first + 1;
    if (this.#has("day")) return { periods: periodsOfDays(first, last, [1]), shardsAtOnce: shardsAtOnce(days) };
    return { periods: periodsOfDays(first, last), shardsAtOnce: shardsAtOnce(days / 4) };
  }

  /** Unmerged sums are of any time. Those of several days have no day, and were chosen by their period. */
  #isInSpan({ day, hour }: KeyValues): boolean {
    const query = this.#query;
    if ("hours" in query) return Number(hour) >= query.hours[0] && Number(hour) <= query.hours[1];
    return !day || (day >= query.from && day <= query.to);
  }
}
