import { clearInterval, setImmediate, setInterval } from "node:timers";
import { setTimeout as sleep } from "node:timers/promises";
import type { Entry } from "../config/row.js";
import { PATIENCE_MS } from "../limits/quota.js";
import type { Logger } from "../log.js";
import { atMost, FailureLog } from "../poller.js";
import { type CacheRow, lockCache, readCache, writeCache } from "../store/cache.js";
import type { Database } from "../store/database.js";
import { Seal } from "./seal.js";

export interface Answer {
  value: unknown;
  provider: string;
}

/** One call's use of the cache. */
export interface Slot {
  /** Gives the stored answer, waiting for an identical call under way in any process; or else claims the entry. */
  enter(signal: AbortSignal): Promise<{ answer?: Answer; stalledMs: number }>;
  /** Takes a copy of the answer. */
  keep(answer: Answer): void;
  /** Stores that or, after a failure, lets the next caller try. */
  leave(): Promise<void>;
}

interface Visit {
  id: string;
  /** The row to put in this one's place, if any. */
  change(row: CacheRow): CacheRow | undefined;
  done(row: CacheRow | undefined): void;
}

const EMPTY: CacheRow = { storedAt: 0, expiresAt: 0, sealed: null, holder: "" };
/** A claim lapses this long after its process has died, and is renewed while its call lasts. */
const CLAIM_MS = 5000;
const QUICK = { timeoutMs: 1300, transactionIdleMs: 1000 };

/** Answers shared by all processes through the database. It only ever saves a call: its failure fails none. */
export class Cache {
  readonly #database: Database;
  readonly #secret: string | undefined;
  readonly #now: () => number;
  readonly #failures: FailureLog;
  readonly #unusable: FailureLog;
  #visits: Visit[] = [];
  #running = false;

  constructor(database: Database, secret: string | undefined, now: () => number, logger: Logger) {
    this.#database = database;
    this.#secret = secret;
    this.#now = now;
    this.#failures = new FailureLog(logger, "reach the cache");
    this.#unusable = new FailureLog(logger, "cache answers");
  }

  slot(source: Entry<"source">, input: unknown, holder: string): Slot | undefined {
    const seal = this.#sealFor(source.name, input);
    if (!seal) return undefined;
    const keepMs = Number(source.fields.cacheSeconds) * 1000;
    const answerIn = ({ sealed, storedAt, expiresAt }: CacheRow) =>
      sealed && this.#now() < Math.min(expiresAt, storedAt + keepMs)
        ? (seal.open(sealed) as Answer | undefined)
        : undefined;

    const claim = (): CacheRow => ({ storedAt: 0, expiresAt: Date.now() + CLAIM_MS, sealed: null, holder });
    const isOurs = (stored: CacheRow) => stored.holder === holder && stored.sealed === null;
    let renewing: NodeJS.Timeout | undefined;
    let sealed: string | undefined;

    return {
      enter: async (signal) => {
        for (let pauseMs = 2; !signal.aborted; pauseMs = Math.min(2 * pauseMs, 50)) {
          const start = performance.now();
          let answer: Answer | undefined;
          const row = await this.#visit(seal.id, (stored) => {
            answer = answerIn(stored);
            return answer || (stored.sealed === null && stored.expiresAt > Date.now()) ? undefined : claim();
          });
          if (!row) return { stalledMs: performance.now() - start };
          if (answer) return { answer, stalledMs: 0 };
          if (isOurs(row)) {
            const renew = () => this.#visit(seal.id, (stored) => (isOurs(stored) ? claim() : undefined));
            renewing = setInterval(renew, CLAIM_MS / 4).unref();
            break;
          }
          await sleep(pauseMs);
        }
        return { stalledMs: 0 };
      },

      keep(answer) {
        sealed = seal.close(answer);
      },

      leave: async () => {
        clearInterval(renewing);
        const now = Math.floor(this.#now());
        await this.#visit(seal.id, (stored) => {
          if (sealed) return { storedAt: now, expiresAt: now + keepMs, sealed, holder };
          return isOurs(stored) ? EMPTY : undefined;
        });
      },
    };
  }

  #sealFor(source: string, input: unknown): Seal | undefined {
    try {
      if (this.#secret) return new Seal(this.#secret, source, input);
      this.#unusable.failed("cache_seconds needs the secret option, or VERIMUX_SECRET");
    } catch {
      this.#unusable.failed("the input is not plain data");
    }
    return undefined;
  }

  /** Resolves to the row as the visit left it, or to undefined if the database did not answer in time. */
  async #visit(id: string, change: Visit["change"]): Promise<CacheRow | undefined> {
    let row: CacheRow | undefined;
    const visited = new Promise<void>((resolve) => {
      const done = (left: CacheRow | undefined) => {
        row = left;
        resolve();
      };
      this.#visits.push({ id, change, done });
    });
    if (!this.#running) setImmediate(() => void this.#work());
    this.#running = true;
    await atMost(PATIENCE_MS, visited);
    return row;
  }

  /** The visits of one moment share one read and, if any of them changes its row, one transaction. */
  async #work(): Promise<void> {
    while (this.#visits.length > 0) {
      const visits = this.#visits;
      this.#visits = [];
      try {
        const ids = [...new Set(visits.map(({ id }) => id))];
        const seen = await this.#database.read((session) => readCache(session, ids), { timeoutMs: QUICK.timeoutMs });
        const changing = new Set(visits.filter(({ id, change }) => change(seen.get(id) ?? EMPTY)).map(({ id }) => id));
        for (const { id, done } of visits) if (!changing.has(id)) done(seen.get(id) ?? EMPTY);
        if (changing.size > 0)
          await this.#change(
            visits.filter(({ id }) => changing.has(id)),
            [...changing],
          );
        this.#failures.worked();
      } catch (error) {
        this.#failures.failed(error);
        for (const { done } of visits) done(undefined);
      }
    }
    this.#running = false;
  }

  async #change(visits: Visit[], ids: string[]): Promise<void> {
    const left = await this.#database.write(async (session) => {
      const rows = await lockCache(session, ids);
      const left = visits.map(({ id, change }) => {
        const stored = rows.get(id) ?? EMPTY;
        const row = change(stored) ?? stored;
        rows.set(id, row);
        return row;
      });
      await writeCache(session, rows);
      return left;
    }, QUICK);
    for (const [index, { done }] of visits.entries()) done(left[index]);
  }
}
