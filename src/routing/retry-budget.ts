const SHARE = 0.2;
/** So that light traffic can retry at all. */
const FLOOR = 10;
/** Calls and retries count half as much after this long. */
const HALF_LIFE_MS = 5000;

/** Holds retries to a share of recent calls, so that an outage is not multiplied. Failover is not a retry. */
export class RetryBudget {
  #calls = 0;
  #retries = 0;
  #agedAt = 0;

  deposit(now: number): void {
    this.#age(now);
    this.#calls++;
  }

  withdraw(now: number): boolean {
    this.#age(now);
    if (this.#retries + 1 > Math.max(FLOOR, SHARE * this.#calls)) return false;
    this.#retries++;
    return true;
  }

  #age(now: number): void {
    if (now - this.#agedAt < 250) return;
    const kept = 0.5 ** ((now - this.#agedAt) / HALF_LIFE_MS);
    this.#calls *= kept;
    this.#retries *= kept;
    this.#agedAt = now;
  }
}
