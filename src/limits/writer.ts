import type { Alert } from "../alerts/alert.js";
import type { AlertRecorder } from "../alerts/recorder.js";
import {
  deleteCounters,
  lockCounters,
  MAX_STEPS,
  newMark,
  readCounters,
  setCounters,
  takeSteps,
} from "../store/counters.js";
import type { Database } from "../store/database.js";
import type { Step } from "../store/dialect.js";
import type { WorkOptions } from "../store/pool.js";
import type { Session } from "../store/session.js";
import type { Account } from "./account.js";
import { accountsOf, type Claim, type Deltas, grantInOrder, type Refusal, refusalOf, stepsOf } from "./grant.js";

/** Long enough for a busy server, and short enough that service resumes within 2 s of a silent outage. */
const STATEMENT: WorkOptions = { timeoutMs: 1300 };
/** A process that is cut off or frozen holds the counters' locks for no longer than this. */
const TRANSACTION: WorkOptions = { ...STATEMENT, transactionIdleMs: 1000 };
/** Added to a mark, this puts it over its cap, so that a statement still on its way can no longer apply. */
const FENCE = 2 ** 40;

const isFull = (account: Account | undefined) => account?.counters.some(({ full }) => full);

/** Writes batches of claims to the counters, one batch at a time. */
export class CounterWriter {
  readonly #database: Database;
  readonly #recorder: AlertRecorder;
  readonly #now: () => number;
  /** SQLite needs none, since its commits cannot go unconfirmed. */
  #mark: string | undefined;
  /** The mark's stored value; 0 until its row exists. */
  #commits = 0;
  /** A commit that has not been confirmed. */
  #doubt: { changes: readonly Pick<Step, "id" | "add">[]; alerts?: readonly Alert[] } | undefined;

  constructor(database: Database, recorder: AlertRecorder, now: () => number) {
    this.#database = database;
    this.#recorder = recorder;
    this.#now = now;
    this.#mark = database.dialect.remote ? newMark() : undefined;
  }

  get inDoubt(): boolean {
    return this.#doubt !== undefined;
  }

  /**
   * Finds out what became of the last failed write, and makes sure that it cannot land later. If it had gone
   * through, this returns the changes that undo it: a failed write always counts as not having happened.
   */
  async settleDoubt(): Promise<Deltas> {
    const mark = String(this.#mark);
    const commits = await this.#database.counting.use(async (session) => {
      const value = (await lockCounters(session, [mark])).get(mark) ?? 0;
      if (value < FENCE) await setCounters(session, [[mark, value + FENCE]]);
      return value % FENCE;
    }, TRANSACTION);
    const landed = commits > this.#commits ? this.#doubt : undefined;
    this.#doubt = undefined;
    this.#mark = newMark();
    this.#commits = 0;
    this.#recorder.announce(landed?.alerts ?? []);
    return new Map(landed?.changes.map(({ id, add }) => [id, -add]));
  }

  /** Resolves to each claim's refusal, or to nothing at all if every claim was granted. */
  async write(claims: readonly Claim[], owed: Deltas): Promise<readonly (Refusal | undefined)[] | undefined> {
    if (!claims.some(({ source, provider }) => isFull(source) || isFull(provider))) return this.#commit(claims, owed);
    const early = await this.#refuseStillFull(claims, owed);
    const rest = claims.filter((_, index) => !early[index]);
    const late = (rest.length > 0 || owed.size > 0) && (await this.#commit(rest, owed));
    let next = 0;
    return early.map((refusal) => refusal ?? (late ? late[next++] : undefined));
  }

  async close(): Promise<void> {
    const mark = this.#mark;
    if (!mark || this.#commits === 0 || this.#doubt) return;
    await this.#database.counting.use((session) => deleteCounters(session, [mark]), STATEMENT);
  }

  /** A plain read refuses claims on full counters, which would otherwise send every batch through the locks. */
  async #refuseStillFull(claims: readonly Claim[], owed: Deltas): Promise<(Refusal | undefined)[]> {
    const suspects = new Set(claims.filter(({ source, provider }) => isFull(source) || isFull(provider)));
    const counters = [...new Set([...suspects].flatMap(accountsOf))].flatMap((account) => account.counters);
    const ids = counters.map(({ id }) => id);
    const stored = await this.#database.counting.use((session) => readCounters(session, ids), STATEMENT);
    const used = (id: string) => (stored.get(id) ?? 0) + (owed.get(id) ?? 0);
    for (const counter of counters) counter.full &&= used(counter.id) >= Number(counter.limit);
    return claims.map((claim) => {
      const refusal = suspects.has(claim) ? refusalOf(claim, used) : undefined;
      // A counter found full for the first time may owe an alert, which takes the locks.
      return refusal?.counter.full ? refusal : undefined;
    });
  }

  async #commit(claims: readonly Claim[], owed: Deltas): Promise<(Refusal | undefined)[] | undefined> {
    const steps = stepsOf(claims, owed);
    const mark = this.#mark;
    if (steps.length <= MAX_STEPS && (!mark || this.#commits > 0)) {
      const all = mark ? [...steps, { id: mark, add: 1, cap: FENCE - 1 }] : steps;
      const take = (session: Session) => {
        if (mark) this.#doubt = { changes: steps };
        return takeSteps(session, all);
      };
      // SQLite may only wait for the write lock at the start of a transaction.
      const taken = await this.#database.counting.use(take, mark ? STATEMENT : TRANSACTION);
      this.#doubt = undefined;
      if (taken) {
        this.#commits++;
        return undefined;
      }
    }
    return this.#commitUnderLock(claims, owed, steps);
  }

  /** For a batch that creates a counter, crosses a threshold or meets a limit. Its alerts share its commit. */
  async #commitUnderLock(claims: readonly Claim[], owed: Deltas, steps: readonly Step[]) {
    const mark = this.#mark;
    const ids = steps.map(({ id }) => id);
    const done = await this.#database.counting.use(async (session) => {
      const stored = await lockCounters(session, mark ? [...ids, mark] : ids);
      const granted = grantInOrder(claims, owed, stored, this.#now());
      if (mark) {
        this.#commits = stored.get(mark) ?? 0;
        granted.counts.set(mark, this.#commits + 1);
      }
      const changed = [...granted.counts].filter(([id, used]) => used !== stored.get(id));
      await setCounters(session, changed);
      const alerts = await this.#recorder.insert(session, granted.drafts);
      const changes = changed.map(([id, used]) => ({ id, add: used - (stored.get(id) ?? 0) }));
      if (mark) this.#doubt = { changes: changes.filter(({ id }) => id !== mark), alerts };
      return { ...granted, alerts };
    }, TRANSACTION);
    this.#doubt = undefined;
    this.#commits++;
    for (const [counter, cap] of done.caps) counter.cap = cap;
    for (const refusal of done.refusals) if (refusal) refusal.counter.full = true;
    this.#recorder.announce(done.alerts);
    return done.refusals;
  }
}
