// Reports read sums, not rows. A sum is one line of text: a source, a key and a histogram of durations, with tabs
// between them. Lines are stored in shards, by kind and source. Each batch adds a row to its shards, and now and then
// a shard's new rows are merged into one row for each period.
import { entryOf } from "../collections.js";
import { Histogram } from "./histogram.js";
import { dayNumber, daysPeriod, hourPeriod, RUNS_OF_DAYS } from "./periods.js";

const SHARED = ["day", "hour", "provider", "product", "timed"] as const;

/** The fields of each kind's keys, in their stored order. One that does not apply is empty, and true is `1`. */
export const KEY_FIELDS = {
  attempts: [...SHARED, "failed", "billed", "price"],
  calls: [...SHARED, "result", "outcome", "cached", "prices"],
  comparisons: [...SHARED, "other", "same"],
} as const;

export type SumKind = keyof typeof KEY_FIELDS;
export type SumKey<Kind extends SumKind> = Record<(typeof KEY_FIELDS)[Kind][number], string>;

/** A call's `prices` are those of its billed attempts, with spaces between them, and this for one that had none. */
export const NO_PRICE = "?";

/** Stands for a source in the sums over all sources, which have a shard of their own. */
export const ALL_SOURCES = "";

/** Part of the stored format, as the hash is. With 10,000 sources a shard is still merged in a few milliseconds. */
const SHARDS = 128;

export function shardOf(kind: SumKind, source: string): string {
  if (source === ALL_SOURCES) return `${kind}/all`;
  let hash = 0x811c9dc5;
  for (let index = 0; index < source.length; index++) hash = Math.imul(hash ^ source.charCodeAt(index), 0x01000193);
  return `${kind}/${(hash >>> 16) % SHARDS}`;
}

export const shardsOf = (kind: SumKind) => Array.from({ length: SHARDS }, (_, index) => `${kind}/${index}`);

export function forEachLine(body: string, visit: (source: string, key: string, histogram: string) => void): void {
  let key = "\n";
  for (let start = 0, end = body.indexOf("\n"); end >= 0; start = end + 1, end = body.indexOf("\n", start)) {
    const keyAt = body.indexOf("\t", start) + 1;
    // The lines of one key follow each other, and a string that is used again is far quicker to look up.
    if (body[keyAt + key.length] !== "\t" || !body.startsWith(key, keyAt)) {
      key = body.slice(keyAt, body.lastIndexOf("\t", end));
    }
    visit(body.slice(start, keyAt - 1), key, body.slice(keyAt + key.length + 1, end));
  }
}

const newHistogram = () => new Histogram();
const newMap = () => new Map<string, Histogram>();

/** Sums in memory. There are few keys and may be many sources. */
export class Sums {
  readonly #byKey = new Map<string, Map<string, Histogram>>();

  of(source: string, key: string): Histogram {
    return entryOf(entryOf(this.#byKey, key, newMap), source, newHistogram);
  }

  forEach(visit: (source: string, key: string, histogram: string) => void): void {
    for (const [key, bySource] of this.#byKey) {
      for (const [source, histogram] of bySource) visit(source, key, histogram.toString());
    }
  }
}

export const lineOf = (source: string, key: string, histogram: string) => `${source}\t${key}\t${histogram}\n`;

/** The periods that a key's sums belong to. A longer period drops the hour and the day, so more of its lines merge. */
function periodsOf(key: string): { period: string; key: string }[] {
  const [day = "", hour, ...rest] = key.split("\t");
  const periods = RUNS_OF_DAYS.map((length) => ({
    period: daysPeriod(length, dayNumber(day)),
    key: [length === 1 ? day : "", "", ...rest].join("\t"),
  }));
  return hour ? [...periods, { period: hourPeriod(Number(hour)), key }] : periods;
}

/** For each period that these new lines belong to, the function that adds them to its stored lines. */
export function splitByPeriod(bodies: string[]): Map<string, (stored: string) => string> {
  const fresh = new Sums();
  for (const body of bodies) forEachLine(body, (source, key, histogram) => fresh.of(source, key).addText(histogram));
  const known = new Map<string, ReturnType<typeof periodsOf>>();
  const byPeriod = new Map<string, Sums>();
  fresh.forEach((source, freshKey, histogram) => {
    for (const { period, key } of entryOf(known, freshKey, periodsOf)) {
      entryOf(byPeriod, period, () => new Sums())
        .of(source, key)
        .addText(histogram);
    }
  });
  const addTo = (sums: Sums) => (stored: string) => {
    forEachLine(stored, (source, key, histogram) => sums.of(source, key).addText(histogram));
    let body = "";
    sums.forEach((source, key, histogram) => {
      body += lineOf(source, key, histogram);
    });
    return body;
  };
  return new Map(Array.from(byPeriod, ([period, sums]) => [period, addTo(sums)]));
}
