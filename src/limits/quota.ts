// Not the global one, which a test's fake timers would replace and then drop, with a batch waiting on it.
import { setImmediate } from "node:timers";
import { setTimeout as sleep } from "node:timers/promises";
import { VerimuxError } from "../errors.js";
import type { Logger } from "../log.js";
import { FailureLog } from "../poller.js";
import type { Account } from "./account.js";
import { accountsOf, addDelta, type Claim, type Deltas, type Refusal } from "./grant.js";
import { WaitClock } from "./patience.js";
import type { CounterWriter } from "./writer.js";

/** How long a call waits for the database, so that it has failed within 1 s. */
export const PATIENCE_MS = 850;
/** Failures are retried unseen for this long, which covers a dropped connection. */
const GRACE_MS = 250;
const RETRY_MS = 100;
/** How long picks avoid a provider that was found full. */
const AVOID_MS = 250;

/** Nothing if the units are held; else why not. */
export type Verdict = Refusal | VerimuxError | undefined;

interface Waiter extends Claim {
  readonly since: number;
  /** Cleared once the caller has its verdict. */
  tell: ((verdict: Verdict) => void) | undefined;
}

const isLimited = ({ source, provider }: Claim) => provider.limited || source?.limited === true;

/** Group commit: whatever is reserved or refunded while one batch is being written goes into the next. */
export class Quota {
  readonly #writer: CounterWriter;
  readonly #logger: Logger;
  readonly #failures: FailureLog;
  readonly #clock = new WaitClock(() => this.#dismissOverdue());
  #queue: Waiter[] = [];
  #writing: Waiter[] = [];
  #owed: Deltas = new Map();
  #flushes: (() => void)[] = [];
  #running = false;
  #closed = false;
  /** Set while the database counts as away. */
  #away: VerimuxError | undefined;
  #failingSince: number | undefined;

  constructor(writer: CounterWriter, logger: Logger) {
    this.#writer = writer;
    this.#logger = logger;
    this.#failures = new FailureLog(logger, "count calls");
  }

  get away(): boolean {
    return this.#away !== undefined;
  }

  /** Stores one unit for the provider and, if given, the source. `waitedMs` is patience already used up. */
  reserve(source: Account | undefined, provider: Account, waitedMs = 0): Promise<Verdict> {
    return new Promise((tell) => {
      const waiter = { source, provider, since: this.#clock.now - waitedMs, tell };
      // From a later turn of the event loop, or a caller's loop would leave no time to reconnect.
      if (this.#away && !isLimited(waiter)) setImmediate(() => this.#dismiss(waiter));
      else this.#queue.push(waiter);
      this.#clock.start();
      this.#wake();
    });
  }

  /** Gives a unit back to the period that it came from. */
  refund(account: Account): void {
    account.avoidUntil = 0;
    this.#owe(account, -1);
  }

  /** Resolves once everything up to now has been written, or an attempt to has failed. */
  flush(): Promise<void> {
    return this.#running ? new Promise((resolve) => this.#flushes.push(resolve)) : Promise.resolve();
  }

  /** Resolves once nothing is left to write. */
  async drain(): Promise<void> {
    while (this.#running) await this.flush();
    if (!this.#closed) await this.#writer.close();
  }

  stop(): void {
    this.#closed = true;
    if (!this.#running) return;
    this.#logger.error(
      { unwritten: Object.fromEntries(this.#owed) },
      "closed while the database was away, so some counts and refunds were not stored",
    );
  }

  #owe(account: Account, units: number): void {
    for (const { id } of account.counters) addDelta(this.#owed, id, units);
    this.#wake();
  }

  #wake(): void {
    if (this.#running || this.#closed) return;
    this.#running = true;
    // A turn of the event loop gathers the batch, and lets timers run between SQLite's statements.
    setImmediate(this.#step);
  }

  readonly #step = async (): Promise<void> => {
    const flushes = this.#flushes;
    if (flushes.length > 0) this.#flushes = [];
    let pauseMs = 0;
    try {
      if (this.#writer.inDoubt)
        for (const [id, units] of await this.#writer.settleDoubt()) addDelta(this.#owed, id, units);
      if (this.#queue.length > 0 || this.#owed.size > 0) await this.#writeBatch();
      this.#away = this.#failingSince = undefined;
      this.#failures.worked();
    } catch (error) {
      pauseMs = this.#failed(error);
    }
    if (pauseMs > 0) await sleep(pauseMs, undefined, { ref: false });
    const more = this.#queue.length + this.#owed.size + this.#flushes.length > 0 || this.#writer.inDoubt;
    this.#running = false;
    if (more) this.#wake();
    for (const done of flushes) done();
  };

  async #writeBatch(): Promise<void> {
    const batch = this.#queue;
    const owed = this.#owed;
    this.#writing = batch;
    this.#queue = [];
    this.#owed = new Map();
    try {
      const refusals = await this.#writer.write(batch, owed);
      batch.forEach((waiter, index) => {
        const refusal = refusals?.[index];
        if (refusal) refusal.account.avoidUntil = performance.now() + AVOID_MS;
        if (waiter.tell) waiter.tell(refusal);
        else if (!refusal) for (const account of accountsOf(waiter)) this.#owe(account, -1);
      });
    } catch (error) {
      this.#queue = batch.filter(({ tell }) => tell).concat(this.#queue);
      for (const [id, units] of owed) addDelta(this.#owed, id, units);
      throw error;
    } finally {
      this.#writing = [];
    }
  }

  /** Returns how long to wait before the next try. */
  #failed(error: unknown): number {
    const first = this.#failingSince === undefined;
    this.#failingSince ??= performance.now();
    if (performance.now() - this.#failingSince < GRACE_MS && !this.#away) return first ? 0 : RETRY_MS / 4;
    this.#failures.failed(error);
    this.#away = error instanceof VerimuxError ? error : new VerimuxError("STORE_UNAVAILABLE", String(error));
    // A long timeout says nothing about now, so those who joined during it get the next try.
    const since = this.#clock.now - RETRY_MS;
    this.#queue = this.#queue.filter((waiter) => first || waiter.since > since || this.#dismiss(waiter));
    return RETRY_MS;
  }

  #dismissOverdue(): boolean {
    const since = this.#clock.now - PATIENCE_MS;
    const overdue = (waiter: Waiter) => waiter.tell !== undefined && waiter.since <= since;
    if (this.#writing.some(overdue) || this.#queue.some(overdue)) {
      this.#away ??= new VerimuxError("STORE_UNAVAILABLE", `The database did not answer within ${PATIENCE_MS} ms`);
      for (const waiter of this.#writing) if (overdue(waiter)) this.#dismiss(waiter);
      this.#queue = this.#queue.filter((waiter) => !overdue(waiter) || this.#dismiss(waiter));
    }
    return this.#queue.length + this.#writing.length > 0;
  }

  /** Answers without the database: a limited claim fails, and any other goes on and is counted later. */
  #dismiss(waiter: Waiter): false {
    const limited = isLimited(waiter);
    if (!limited) for (const account of accountsOf(waiter)) this.#owe(account, 1);
    waiter.tell?.(limited ? this.#away : undefined);
    waiter.tell = undefined;
    return false;
  }
}
