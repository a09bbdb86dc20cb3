import { clearInterval, setInterval } from "node:timers";
import { Batcher } from "../batcher.js";
import type { Logger } from "../log.js";
import { atMost, FailureLog } from "../poller.js";
import { type CacheRow, lockCache, readCache, writeCache } from "../store/cache.js";
import type { Database } from "../store/database.js";
import type { Deadline } from "./deadline.js";

/** A lease lapses this long after its process has died, and is renewed while its call lasts. */
export const LEASE_MS = 5000;
const LONGEST_POLL_MS = 50;
/** Results that are kept in memory while the database is away. */
const MAX_KEPT = 10_000;
/** Keeps a transaction within its timeout, however many calls end at once. */
const RESULTS_PER_COMMIT = 10_000;
/** Results wait this long for others to share their commit, unless a call here is looking something up. */
const RESULT_DELAY_MS = 20;
const QUICK = { timeoutMs: 1300, transactionIdleMs: 1000 };
const EMPTY: CacheRow = { storedAt: 0, expiresAt: 0, encrypted: null, holder: "" };

/** One call's use of one stored entry. */
export interface CallEntry {
  readonly id: string;
  /** The call's request id. */
  readonly holder: string;
  renewal?: NodeJS.Timeout;
}

/** Gives the row to put in this one's place, if any. */
type EntryUpdate = (row: CacheRow) => CacheRow | undefined;

interface PendingUpdate {
  id: string;
  update: EntryUpdate;
  done(row: CacheRow | undefined): void;
}

export interface WaitForEntry {
  deadline: Deadline;
  /** How long each request to the database may take. */
  timeoutMs?: number;
  /** Whether a row holds a result that this call can use. */
  isReady(row: CacheRow): boolean;
  /** Whether a row with no result and no lease is free. Default: it is. */
  mayLease?(row: CacheRow): boolean;
}

const leaseFor = (holder: string): CacheRow => ({ ...EMPTY, expiresAt: Date.now() + LEASE_MS, holder });
const isLeased = ({ encrypted, expiresAt }: CacheRow) => encrypted === null && expiresAt > Date.now();
const isHeldBy = (row: CacheRow, holder: string) => row.holder === holder && row.encrypted === null;

/** Results shared through the database. Of the calls that want the same one, in any process, one fetches and the rest wait. */
export class CallEntries {
  readonly #database: Database;
  readonly #failures: FailureLog;
  readonly #batcher: Batcher;
  #pending: PendingUpdate[] = [];
  #results = new Map<string, CacheRow>();
  #writingSince = Number.POSITIVE_INFINITY;

  constructor(database: Database, logger: Logger) {
    this.#database = database;
    this.#failures = new FailureLog(logger, "reach the cache");
    this.#batcher = new Batcher(() => this.#write(), this.#failures);
  }

  /** Whether the database is failing, or has kept the batch under way waiting for this long. */
  isStalled(ms: number): boolean {
    return this.#failures.failing || performance.now() - this.#writingSince > ms;
  }

  /** Gives the row once it is ready, or takes its lease because nobody else is fetching it. */
  async wait(
    entry: CallEntry,
    { deadline, timeoutMs, isReady, mayLease = () => true }: WaitForEntry,
  ): Promise<CacheRow | "leased" | "away"> {
    const { id, holder } = entry;
    for (let pollMs = 2; ; pollMs = Math.min(2 * pollMs, LONGEST_POLL_MS)) {
      const updating = this.#update(id, (row) =>
        isReady(row) || isLeased(row) || !mayLease(row) ? undefined : leaseFor(holder),
      );
      const row = await deadline.race(updating, timeoutMs);
      if (!row) return "away";
      if (isReady(row)) return row;
      if (isHeldBy(row, holder)) break;
      await deadline.sleep(pollMs);
    }
    this.keepLeased(entry);
    return "leased";
  }

  /** Renews the lease until `release`, unless another call has taken it or stored a result meanwhile. */
  keepLeased(entry: CallEntry): void {
    const { id, holder } = entry;
    const since = Date.now();
    const isFree = (row: CacheRow) => (row.encrypted === null ? !isLeased(row) : row.storedAt < since - LEASE_MS);
    const renew = () =>
      this.#update(id, (row) => (isHeldBy(row, holder) || isFree(row) ? leaseFor(holder) : undefined));
    entry.renewal = setInterval(renew, LEASE_MS / 4).unref();
  }

  /** Stores a result behind the call or, with none, lets the next caller try. */
  release({ id, holder, renewal }: CallEntry, result?: Omit<CacheRow, "holder">): void {
    clearInterval(renewal);
    if (!result) return void this.#update(id, (row) => (isHeldBy(row, holder) ? EMPTY : undefined));
    this.#results.set(id, { ...result, holder });
    this.#batcher.schedule(RESULT_DELAY_MS);
  }

  flush(): Promise<void> {
    return atMost(QUICK.timeoutMs, this.#batcher.flush());
  }

  async close(): Promise<void> {
    await this.flush();
    this.#batcher.stop();
  }

  /** Resolves to the row as the update left it, or to undefined if the database failed. */
  #update(id: string, update: EntryUpdate): Promise<CacheRow | undefined> {
    this.#batcher.schedule();
    return new Promise((done) => this.#pending.push({ id, update, done }));
  }

  async #write(): Promise<void> {
    const [results, updates] = [[...this.#results], this.#pending];
    this.#results = new Map();
    this.#pending = [];
    this.#writingSince = performance.now();
    try {
      // With nothing to do, only an answer shows that a database which failed is back.
      if (results.length + updates.length === 0 && this.#failures.failing) await this.#read([""]);
      // A result replaces whatever is there, so it needs no read. It goes first, for the calls that wait for it.
      for (; results.length > 0; results.splice(0, RESULTS_PER_COMMIT))
        await this.#database.write((session) => writeCache(session, results.slice(0, RESULTS_PER_COMMIT)), QUICK);
      if (updates.length > 0) await this.#readAndApply(updates);
    } catch (error) {
      for (const { done } of updates) done(undefined);
      this.#results = new Map([...results, ...this.#results].slice(0, Math.max(results.length, MAX_KEPT)));
      throw error;
    } finally {
      this.#writingSince = Number.POSITIVE_INFINITY;
    }
  }

  #read(ids: string[]): Promise<Map<string, CacheRow>> {
    return this.#database.read((session) => readCache(session, ids), { timeoutMs: QUICK.timeoutMs });
  }

  /** The updates of one moment share one read and, if any of them changes its row, one transaction. */
  async #readAndApply(updates: PendingUpdate[]): Promise<void> {
    const ids = [...new Set(updates.map(({ id }) => id))];
    const seen = await this.#read(ids);
    const changing = new Set(updates.filter(({ id, update }) => update(seen.get(id) ?? EMPTY)).map(({ id }) => id));
    for (const { id, done } of updates) if (!changing.has(id)) done(seen.get(id) ?? EMPTY);
    if (changing.size > 0)
      await this.#apply(
        updates.filter(({ id }) => changing.has(id)),
        [...changing],
      );
  }

  async #apply(updates: PendingUpdate[], ids: string[]): Promise<void> {
    const results = await this.#database.write(async (session) => {
      const rows = await lockCache(session, ids);
      const results = updates.map(({ id, update }) => {
        const stored = rows.get(id) ?? EMPTY;
        const row = update(stored) ?? stored;
        rows.set(id, row);
        return row;
      });
      await writeCache(session, [...rows]);
      return results;
    }, QUICK);
    for (const [index, { done }] of updates.entries()) done(results[index]);
  }
}
