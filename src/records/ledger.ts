import { clearTimeout, setTimeout } from "node:timers";
import type { Attempt } from "../errors.js";
import type { Logger } from "../log.js";
import { FailureLog } from "../poller.js";
import { deleteCounters, lockCounters, newMark, setCounters } from "../store/counters.js";
import type { Database } from "../store/database.js";
import { addToSummaries, appendLedger, type LedgerRow, type SummaryKey, summaryId } from "../store/ledger.js";
import type { Session } from "../store/session.js";
import { Tally } from "./tally.js";

const DELAY_MS = 100;
const RETRY_MS = 250;
/** A batch of this size is written without waiting, which keeps each write short. */
const BATCH_ROWS = 2000;
/** Rows held while the database is away. Attempts past this are still in every sum, but get no row. */
const MAX_ROWS = 100_000;
const WRITING = { timeoutMs: 3000, transactionIdleMs: 2000 };

type Tallies = Map<string, { key: SummaryKey; tally: Tally }>;

interface Batch {
  readonly number: number;
  readonly rows: LedgerRow[];
  readonly tallies: Tallies;
  dropped: number;
}

const newBatch = (number: number): Batch => ({ number, rows: [], tallies: new Map(), dropped: 0 });

function tallyFor(tallies: Tallies, key: SummaryKey): Tally {
  const id = summaryId(key);
  let found = tallies.get(id);
  if (!found) {
    found = { key, tally: new Tally() };
    tallies.set(id, found);
  }
  return found.tally;
}

/** Writes a row for each attempt, behind the calls, together with the sums that reports read. */
export class Ledger {
  readonly #database: Database;
  readonly #logger: Logger;
  readonly #failures: FailureLog;
  /** Holds the number of the last batch stored, so that a batch whose commit went unconfirmed is not stored twice. */
  readonly #mark = newMark();
  #open = newBatch(1);
  #sealed: Batch | undefined;
  #timer: NodeJS.Timeout | undefined;
  #writing: Promise<void> | undefined;
  #closed = false;

  constructor(database: Database, logger: Logger) {
    this.#database = database;
    this.#logger = logger;
    this.#failures = new FailureLog(logger, "write the ledger");
  }

  /** `day` is the provider's day in which the attempt's unit was counted. */
  add(at: number, day: string, requestId: string, source: string, attempt: Attempt, price: string | null): void {
    const { provider, result, billed, durationMs, reference = null } = attempt;
    const { rows, tallies } = this.#open;
    tallyFor(tallies, { day, source, provider, price: price ?? "" }).count(attempt);
    if (rows.length >= MAX_ROWS) this.#open.dropped++;
    else
      rows.push([
        Math.floor(at),
        requestId,
        source,
        provider,
        result,
        billed,
        Math.round(durationMs),
        price,
        reference,
      ]);
    if (rows.length === BATCH_ROWS && !this.#sealed) this.#schedule(0);
    else if (!this.#timer && !this.#writing) this.#schedule(DELAY_MS);
  }

  /** Resolves once every attempt so far is stored, or a try has failed. */
  async flush(): Promise<void> {
    const last = this.#open.rows.length > 0 ? this.#open.number : this.#open.number - 1;
    do {
      if ((this.#sealed ?? this.#open).number > last) return;
      await this.#write();
    } while (!this.#failures.failing && !this.#closed);
  }

  /** Resolves once nothing is left to write. */
  async drain(): Promise<void> {
    await this.flush();
    while (this.#unwritten > 0 && !this.#closed) {
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      await this.flush();
    }
    if (this.#closed || this.#open.number === 1) return;
    await this.#database.write((session) => deleteCounters(session, [this.#mark]), WRITING);
  }

  stop(): void {
    this.#closed = true;
    clearTimeout(this.#timer);
    const lost = this.#unwritten;
    if (lost > 0)
      this.#logger.error({ lost }, `closed while the database was away, so ${lost} ledger rows were not stored`);
  }

  get #unwritten(): number {
    return this.#open.rows.length + (this.#sealed?.rows.length ?? 0);
  }

  #schedule(delayMs: number): void {
    if (this.#closed) return;
    clearTimeout(this.#timer);
    // This timer keeps a script alive until its rows are stored, but not for the length of an outage.
    this.#timer = setTimeout(() => void this.#write(), delayMs);
    if (this.#failures.failing) this.#timer.unref();
  }

  #write(): Promise<void> {
    this.#writing ??= this.#writeOnce().finally(() => {
      this.#writing = undefined;
      const soon = this.#open.rows.length >= BATCH_ROWS ? 0 : DELAY_MS;
      if (this.#unwritten > 0) this.#schedule(this.#sealed ? RETRY_MS : soon);
    });
    return this.#writing;
  }

  async #writeOnce(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (!this.#sealed) {
      this.#sealed = this.#open;
      this.#open = newBatch(this.#sealed.number + 1);
    }
    const batch = this.#sealed;
    try {
      const background = this.#failures.failing;
      await this.#database.write((session) => this.#store(session, batch), { ...WRITING, background });
      this.#sealed = undefined;
      this.#failures.worked();
      if (batch.dropped > 0) {
        this.#logger.error(
          { dropped: batch.dropped },
          `${batch.dropped} attempts are in the reports but have no ledger row`,
        );
      }
    } catch (error) {
      this.#failures.failed(error);
    }
  }

  async #store(session: Session, { number, rows, tallies }: Batch): Promise<void> {
    const stored = (await lockCounters(session, [this.#mark])).get(this.#mark) ?? 0;
    if (stored >= number) return;
    await setCounters(session, [[this.#mark, number]]);
    await appendLedger(session, rows);
    const overall: Tallies = new Map();
    for (const { key, tally } of tallies.values()) tallyFor(overall, { ...key, source: "" }).merge(tally);
    await addToSummaries(session, overall, tallies);
  }
}
