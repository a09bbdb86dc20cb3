// Not the global timers, which a test's fake ones would replace and then drop, with a batch waiting on them.
import { clearTimeout, setImmediate, setTimeout } from "node:timers";
import pRetry from "p-retry";
import type { FailureLog } from "./poller.js";

const BACKOFF = { retries: Number.POSITIVE_INFINITY, minTimeout: 25, maxTimeout: 250, unref: true };

/**
 * Writes one batch at a time, so that whatever is added meanwhile goes into the next. The owner holds the data:
 * `write` takes all that is pending, and if it throws it is called again, with backoff, until it works.
 */
export class Batcher {
  readonly #write: () => Promise<void>;
  readonly #failures: FailureLog;
  readonly #stopped = new AbortController();
  /** How soon the next batch was asked for; infinite if it was not. */
  #delayMs = Number.POSITIVE_INFINITY;
  #timer: NodeJS.Timeout | undefined;
  #writing = false;
  /** Those who wait for the next try, and for the one under way. */
  #flushes: (() => void)[] = [];
  #underWay: (() => void)[] | undefined;

  constructor(write: () => Promise<void>, failures: FailureLog) {
    this.#write = write;
    this.#failures = failures;
  }

  /** Whether anything is still to be written. */
  get busy(): boolean {
    return (this.#writing || this.#delayMs < Number.POSITIVE_INFINITY) && !this.#stopped.signal.aborted;
  }

  /** Asks for a batch within `delayMs` of the one under way. This keeps a script alive, but not through an outage. */
  schedule(delayMs = 0): void {
    if (delayMs >= this.#delayMs) return;
    this.#delayMs = delayMs;
    if (!this.#writing) this.#arm();
  }

  /** Resolves once everything so far is written, or a try has failed. */
  flush(): Promise<void> {
    if (!this.busy) return Promise.resolve();
    const coversAll = this.#delayMs === Number.POSITIVE_INFINITY ? this.#underWay : undefined;
    if (!coversAll) this.schedule();
    return new Promise((resolve) => (coversAll ?? this.#flushes).push(resolve));
  }

  /** Resolves once nothing is left to write. */
  async drain(): Promise<void> {
    while (this.busy) await this.flush();
  }

  stop(): void {
    this.#stopped.abort();
    clearTimeout(this.#timer);
    for (const done of [...this.#flushes, ...(this.#underWay ?? [])]) done();
  }

  #arm(): void {
    clearTimeout(this.#timer);
    if (!this.busy) return;
    // A turn of the event loop gathers the batch, and lets timers run between SQLite's statements.
    if (this.#delayMs === 0) setImmediate(this.#run);
    else this.#timer = setTimeout(this.#run, this.#delayMs);
  }

  readonly #run = async (): Promise<void> => {
    if (!this.busy) return;
    this.#writing = true;
    try {
      // The first try runs outside p-retry, which costs more than a small batch does.
      await this.#try();
    } catch {
      await pRetry(this.#retry, { ...BACKOFF, signal: this.#stopped.signal }).catch(() => {});
    }
  };

  /** p-retry gives up on a TypeError, which would end the loop for good. */
  readonly #retry = () => this.#try().catch((cause) => Promise.reject(new Error("the write failed", { cause })));

  async #try(): Promise<void> {
    const flushes = this.#flushes.splice(0);
    this.#underWay = flushes;
    this.#delayMs = Number.POSITIVE_INFINITY;
    try {
      await this.#write();
      this.#failures.worked();
      this.#writing = false;
      this.#arm();
    } catch (error) {
      this.#failures.failed(error);
      throw error;
    } finally {
      this.#underWay = undefined;
      for (const done of flushes) done();
    }
  }
}
