/** Durations up to this are kept to the millisecond; above it, each bucket is 5% wider than the last. */
const EXACT_MS = 32;
const GROWTH = Math.log(1.05);

const bucketOf = (ms: number) => (ms < EXACT_MS ? ms : EXACT_MS + Math.floor(Math.log(ms / EXACT_MS) / GROWTH));
const middleOf = (bucket: number) =>
  bucket < EXACT_MS ? bucket : Math.round(EXACT_MS * Math.exp((bucket - EXACT_MS + 0.5) * GROWTH));

const [SPACE, COLON, ZERO] = [32, 58, 48];

/** Percentiles of a duration, to within 3%. */
export interface LatencyPercentiles {
  p50: number;
  p95: number;
  p99: number;
}

/** Counts durations. Its text is `bucket:count` pairs, with spaces between them. */
export class Histogram {
  /** The counts from the bucket `#first` on. */
  #counts: number[] = [];
  #first = 0;

  add(ms: number): void {
    this.#addTo(bucketOf(Math.round(ms)), 1);
  }

  /** Adds a histogram's text, and returns how many durations that was. */
  addText(text: string): number {
    let added = 0;
    // A month's report reads millions of these pairs, so they are scanned rather than split.
    for (let index = 0, bucket = 0, value = 0; index <= text.length; index++) {
      const code = index < text.length ? text.charCodeAt(index) : SPACE;
      if (code === COLON) bucket = value;
      else if (code === SPACE && value > 0) added += this.#addTo(bucket, value);
      value = code === COLON || code === SPACE ? 0 : value * 10 + code - ZERO;
    }
    return added;
  }

  toString(): string {
    let text = "";
    this.#counts.forEach((count, index) => {
      if (count > 0) text += `${text && " "}${this.#first + index}:${count}`;
    });
    return text;
  }

  percentiles(): LatencyPercentiles | null {
    const total = this.#counts.reduce((sum, count) => sum + count, 0);
    const at = (percent: number) => {
      let left = Math.ceil((total * percent) / 100);
      return middleOf(
        this.#first +
          this.#counts.findIndex((count) => {
            left -= count;
            return left <= 0;
          }),
      );
    };
    return total === 0 ? null : { p50: at(50), p95: at(95), p99: at(99) };
  }

  #addTo(bucket: number, count: number): number {
    const counts = this.#counts;
    if (counts.length === 0) {
      // Most have one duration, and `push` would make room for seventeen.
      this.#first = bucket;
      this.#counts = [count];
      return count;
    }
    for (; bucket < this.#first; this.#first--) counts.unshift(0);
    const index = bucket - this.#first;
    while (counts.length <= index) counts.push(0);
    counts[index] = (counts[index] as number) + count;
    return count;
  }
}
