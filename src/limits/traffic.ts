/** A process gets no allowance before this many calls, and no more than this many times what it has spent lately. */
export const WARM_CALLS = 20;
/** After this long with no call, a process starts again as one that has made none. */
const FORGET_MS = 600_000;
/** Below this many recent calls, how closely they followed each other says little about the next. */
const BURST_CALLS = 10;

/** A stream of calls, in which recent ones weigh most. Adding to it reads no clock. */
class RecentCalls {
  calls = 0;
  #fresh = 0;
  #weighted = 0;
  #weighedAt = 0;
  #since = 0;
  #lastAt = Number.NEGATIVE_INFINITY;

  add(units: number, calls: number): void {
    this.#fresh += units;
    this.calls += calls;
  }

  /** The units to expect in the next `horizonMs`, where one call takes `amount`. */
  expected(time: number, horizonMs: number, amount: number): number {
    const memoryMs = horizonMs / 2;
    if (this.#fresh > 0) {
      if (time - this.#lastAt > FORGET_MS) this.calls = Math.min(this.calls, this.#fresh / amount);
      if (time - this.#lastAt > horizonMs) this.#since = time;
      this.#lastAt = time;
    }
    this.#weighted = this.#weighted * Math.exp((this.#weighedAt - time) / memoryMs) + this.#fresh;
    this.#weighedAt = time;
    this.#fresh = 0;
    if (this.calls < WARM_CALLS || time - this.#lastAt > horizonMs) return 0;
    // Traffic that began a moment ago has not had the time to fill the sum.
    const ageMs = this.#weighted < BURST_CALLS * amount ? Number.POSITIVE_INFINITY : time - this.#since;
    const spanMs = memoryMs * -Math.expm1(-ageMs / memoryMs);
    return this.#weighted * Math.min(horizonMs / spanMs, WARM_CALLS);
  }
}

/** What this process has lately spent on one row. */
export class RowTraffic {
  own = new RecentCalls();
  /** For a provider: the calls of the sources that could fail over to it. */
  failover = new RecentCalls();
  /** For a source: the products that it is called for, and its calls that are not in any `failover` yet. */
  readonly products = new Set<string>();
  unshared = 0;

  /** The allowance that it calls for, in whole calls. */
  wanted(time: number, horizonMs: number, amount: number): number {
    const units = Math.max(this.own.expected(time, horizonMs, amount), this.failover.expected(time, horizonMs, amount));
    return Math.round(units / amount) * amount;
  }

  forget(): void {
    this.own = new RecentCalls();
    this.failover = new RecentCalls();
    this.unshared = 0;
  }
}
