import type { Attempt } from "../errors.js";
import type { Sums } from "../store/ledger.js";

/** Durations up to this are kept to the millisecond; above it, each bucket is 5% wider than the last. */
const EXACT_MS = 32;
const GROWTH = Math.log(1.05);

const bucketOf = (ms: number) => (ms < EXACT_MS ? ms : EXACT_MS + Math.floor(Math.log(ms / EXACT_MS) / GROWTH));
const middleOf = (bucket: number) =>
  bucket < EXACT_MS ? bucket : Math.round(EXACT_MS * Math.exp((bucket - EXACT_MS + 0.5) * GROWTH));

const [SPACE, COLON, ZERO] = [32, 58, 48];

/** Sums over attempts, which can be added to each other. */
export class Tally {
  calls = 0;
  billed = 0;
  maybeBilled = 0;
  failures = 0;
  readonly #buckets = new Map<number, number>();

  count({ result, billed, durationMs }: Attempt): void {
    this.calls++;
    if (billed === "yes") this.billed++;
    else if (billed === "maybe") this.maybeBilled++;
    // A cancelled attempt says nothing about the vendor.
    if (result === "cancelled") return;
    if (result !== "ok") this.failures++;
    this.#addTo(bucketOf(Math.round(durationMs)), 1);
  }

  merge(other: Tally): this {
    this.#addCounts(other);
    for (const [bucket, count] of other.#buckets) this.#addTo(bucket, count);
    return this;
  }

  add(sums: Sums): this {
    this.#addCounts(sums);
    // A month's report reads a million of these pairs, so they are scanned rather than split.
    const { latency } = sums;
    for (let index = 0, bucket = 0, value = 0; index <= latency.length; index++) {
      const code = index < latency.length ? latency.charCodeAt(index) : SPACE;
      if (code === COLON) bucket = value;
      else if (code === SPACE && value > 0) this.#addTo(bucket, value);
      value = code === COLON || code === SPACE ? 0 : value * 10 + code - ZERO;
    }
    return this;
  }

  /** What to store in place of `stored`. This tally is left as it is, since its write may be tried again. */
  plus(stored: Sums | undefined): Sums {
    const sum = stored ? new Tally().add(stored).merge(this) : this;
    const { calls, billed, maybeBilled, failures } = sum;
    let latency = "";
    for (const [bucket, count] of sum.#buckets) latency += `${latency && " "}${bucket}:${count}`;
    return { calls, billed, maybeBilled, failures, latency };
  }

  percentiles(): { p50: number; p95: number; p99: number } | null {
    const buckets = [...this.#buckets].sort(([a], [b]) => a - b);
    const total = buckets.reduce((sum, [, count]) => sum + count, 0);
    const at = (percent: number) => {
      let left = Math.ceil((total * percent) / 100);
      for (const [bucket, count] of buckets) {
        left -= count;
        if (left <= 0) return middleOf(bucket);
      }
      return 0;
    };
    return total === 0 ? null : { p50: at(50), p95: at(95), p99: at(99) };
  }

  #addCounts({ calls, billed, maybeBilled, failures }: Omit<Sums, "latency">): void {
    this.calls += calls;
    this.billed += billed;
    this.maybeBilled += maybeBilled;
    this.failures += failures;
  }

  #addTo(bucket: number, count: number): void {
    this.#buckets.set(bucket, (this.#buckets.get(bucket) ?? 0) + count);
  }
}
