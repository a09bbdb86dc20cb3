import { randomUUID } from "node:crypto";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { Batcher } from "../batcher.js";
import type { Logger } from "../log.js";
import { FailureLog } from "../poller.js";
import type { Database } from "../store/database.js";
import { appendRows, deleteReceipt, lockReceipt, writeReceipt } from "../store/ledger.js";
import type { Session } from "../store/session.js";
import { appendSums, mergeSums } from "../store/sums.js";
import { BATCH_ROWS, type ClosedBatch, RecordBatch, rowCount } from "./batch.js";
import { splitByPeriod } from "./sums.js";

const DELAY_MS = 100;
/** Batches held while the database is away. Records past these are still in every sum, but get no row. */
const MAX_BATCHES = 100_000 / BATCH_ROWS;
/**
 * With this many batches unwritten while the database answers, new calls first wait: a little, since it may have just
 * gone silent, and when it is far behind, until it no longer is.
 */
const BEHIND = { batches: 15, farBatches: 30, waitMs: 50 };
/** A server takes several batches in one transaction, to catch up. On SQLite that would stall the event loop. */
const BATCHES_FOR_A_SERVER = 5;
/** A shard is merged once it has about this many new rows, or new lines. */
const MERGE_AFTER = { rows: 128, lines: 2000 };
const WRITING = { timeoutMs: 3000, transactionIdleMs: 2000 };

/** Stores batches of records behind the calls, each exactly once. */
export class RecordWriter {
  readonly #database: Database;
  readonly #now: () => number;
  readonly #logger: Logger;
  readonly #failures: FailureLog;
  readonly #mergeFailures: FailureLog;
  readonly #batcher: Batcher;
  readonly #id = randomUUID();
  /** For each shard, the fraction of a merge's worth of sums that was written since its last one. */
  readonly #unmerged = new Map<string, number>();
  readonly #closed: ClosedBatch[] = [];
  #open: RecordBatch | undefined;
  #catchingUp: Promise<void> | undefined;
  #batches = 0;
  #lastTried = 0;

  constructor(database: Database, now: () => number, logger: Logger) {
    this.#database = database;
    this.#now = now;
    this.#logger = logger;
    this.#failures = new FailureLog(logger, "write the ledger");
    this.#mergeFailures = new FailureLog(logger, "merge the sums of reports");
    this.#batcher = new Batcher(() => this.#writeAll(), this.#failures);
  }

  /** The batch to add a record to, which is then sure to be written. */
  batch(): RecordBatch {
    if (this.#open?.isFull && (this.#closed.length < MAX_BATCHES || !this.#failures.failing)) {
      this.#closeBatch();
      this.#batcher.schedule();
    }
    if (!this.#open) {
      this.#open = new RecordBatch(++this.#batches);
      this.#batcher.schedule(DELAY_MS);
    }
    return this.#open;
  }

  /** Whether the rows of this batch can still be changed. */
  isOpen(batch: RecordBatch): boolean {
    return batch === this.#open;
  }

  catchUp(): Promise<void> | undefined {
    if (this.#isBehind(BEHIND.batches)) this.#catchingUp ??= this.#waitWhileFarBehind();
    return this.#catchingUp;
  }

  flush(): Promise<void> {
    return this.#batcher.flush();
  }

  async drain(): Promise<void> {
    await this.#batcher.drain();
    if (this.#batches === 0 || this.#closed.length > 0 || !this.#database.dialect.remote) return;
    await this.#database.write((session) => deleteReceipt(session, this.#id), WRITING);
  }

  stop(): void {
    this.#batcher.stop();
    this.#closeBatch();
    if (this.#closed.length === 0) return;
    const lost = this.#closed.reduce((sum, batch) => sum + rowCount(batch), 0);
    this.#logger.error({ lost }, `closed while the database was away, so ${lost} ledger rows were not stored`);
  }

  #isBehind(batches: number): boolean {
    return this.#closed.length >= batches && !this.#failures.failing && this.#batcher.busy;
  }

  async #waitWhileFarBehind(): Promise<void> {
    do await sleep(BEHIND.waitMs);
    while (this.#isBehind(BEHIND.farBatches));
    this.#catchingUp = undefined;
  }

  #closeBatch(): void {
    if (this.#open) this.#closed.push(this.#open.close());
    this.#open = undefined;
  }

  async #writeAll(): Promise<void> {
    const last = this.#batches;
    const atOnce = this.#database.dialect.remote ? BATCHES_FOR_A_SERVER : 1;
    while ((this.#closed[0] ?? this.#open ?? { number: last + 1 }).number <= last) {
      // Through an outage the open batch stays open, so that retries do not pile up small ones.
      if (this.#closed.length === 0) this.#closeBatch();
      const batches = this.#closed.slice(0, atOnce);
      const background = this.#failures.failing;
      await this.#database.write((session) => this.#store(session, batches), { ...WRITING, background });
      this.#closed.splice(0, batches.length);
      for (const batch of batches) await this.#stored(batch);
      if (this.#closed.length > 0) await nextTurn();
    }
  }

  /** A server's commit can succeed while its reply is lost. The receipt tells a retry what is already there. */
  async #store(session: Session, given: ClosedBatch[]): Promise<void> {
    let batches = given;
    if (session.dialect.remote) {
      const at = this.#now();
      const isRetry = given.some(({ number }) => number <= this.#lastTried);
      this.#lastTried = given.at(-1)?.number ?? 0;
      const stored = isRetry ? await lockReceipt(session, this.#id, at) : 0;
      batches = given.filter(({ number }) => number > stored);
      await writeReceipt(session, this.#id, at, batches.at(-1)?.number ?? stored);
    }
    for (const table of ["ledger", "call"] as const) {
      const rows = batches.flatMap((batch) => batch.rows[table]);
      await appendRows(session, table, rows);
    }
    const bodies = new Map<string, string>();
    for (const { shards } of batches) {
      for (const [shard, { body }] of shards) bodies.set(shard, (bodies.get(shard) ?? "") + body);
    }
    await appendSums(session, randomUUID(), bodies);
  }

  /**
   * Merges the shards that are due. Each count starts at random, so any number of processes, however short their
   * lives, merge a shard as often as a single one would. A merge that fails leaves its rows to the next.
   */
  async #stored({ shards, dropped }: ClosedBatch): Promise<void> {
    if (dropped > 0) this.#logger.error({ dropped }, `${dropped} records are in the reports but have no row`);
    let canMerge = true;
    for (const [shard, { lines }] of shards) {
      const share = Math.max(1 / MERGE_AFTER.rows, lines / MERGE_AFTER.lines);
      const unmerged = (this.#unmerged.get(shard) ?? Math.random()) + share;
      this.#unmerged.set(shard, unmerged % 1);
      if (unmerged < 1 || !canMerge) continue;
      try {
        await nextTurn();
        await this.#database.write((session) => mergeSums(session, shard, splitByPeriod), WRITING);
        this.#mergeFailures.worked();
      } catch (error) {
        this.#mergeFailures.failed(error);
        canMerge = false;
      }
    }
  }
}
