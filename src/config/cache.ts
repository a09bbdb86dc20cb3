import { isDeepStrictEqual } from "node:util";
import { VerimuxError } from "../errors.js";
import { ROW_SCOPES, type RowScope } from "../fields/field.js";
import { offerName, perScope } from "../fields/rows.js";
import type { Logger } from "../log.js";
import { FailureLog, keptAlive, Poller } from "../poller.js";
import { type Balanced, readBalances } from "../store/balance.js";
import { type Notices, readFingerprints, type Scope } from "../store/config.js";
import { BACKGROUND, type Database } from "../store/database.js";
import type { Session } from "../store/session.js";
import type { WaitOptions } from "../store/timeout.js";
import { storeAdapterRows } from "./adapters.js";
import { type RowUpdate, readUpdates } from "./changes.js";
import { lockEntries } from "./history.js";
import { PauseDetector } from "./pause.js";
import type { Entries, Entry } from "./row.js";
import { unpricedProviders, withWarnings } from "./warnings.js";

/** An edit must reach every process within 2 s. */
const POLL_MS = 1150;

/** `entry` is undefined for a row that is gone. */
type RowListener<S extends RowScope> = (
  scope: S,
  name: string,
  entry: Entry<S> | undefined,
  before: Entry<S> | undefined,
) => void;

/** `notices` is undefined if the database could not be read. */
type PollListener = (notices: Notices | undefined) => void;

/** What the rows' meaning depends on in this process. */
export interface LocalSetup {
  /** The providers that it has adapters for. */
  adapterNames: ReadonlySet<string>;
  /** It makes calls, but has no secret. */
  lacksSecret: boolean;
}

/** The configuration rows in memory, following the database however it is edited. */
export class ConfigCache {
  readonly rows: Entries = { source: new Map(), provider: new Map(), offer: new Map() };
  #balances = new Map<string, Balanced>();
  #unpriced = new Set<string>();
  #setup: LocalSetup = { adapterNames: new Set(), lacksSecret: false };
  readonly #database: Database;
  readonly #now: () => number;
  readonly #listeners = perScope<RowListener<RowScope>[]>(() => []);
  readonly #pollListeners: PollListener[] = [];
  readonly #readFailures: FailureLog;
  readonly #recordFailures: FailureLog;
  #poller: Poller | undefined;
  #pauses: PauseDetector | undefined;
  #fingerprint: string | undefined;
  #adaptersStored = false;
  /** Edits by SQL that are not in the history yet. */
  readonly #unrecorded = perScope(() => new Map<string, RowUpdate>());
  /** Rows set by this process since the read under way began, which that read must not undo. */
  #setMeanwhile = new Set<string>();
  #reading = Promise.resolve();
  #queued: Promise<void> | undefined;

  constructor(database: Database, now: () => number, logger: Logger) {
    this.#database = database;
    this.#now = now;
    this.#readFailures = new FailureLog(logger, "follow the configuration");
    this.#recordFailures = new FailureLog(logger, "record changes to the configuration");
  }

  /** The first read. It needs no write to succeed. */
  async load({ adapterNames, lacksSecret }: LocalSetup): Promise<void> {
    this.#setup = { adapterNames, lacksSecret };
    await this.record();
    await this.refresh();
    await this.record();
  }

  start(): void {
    this.#pauses = new PauseDetector(() => this.refresh(BACKGROUND));
    this.#poller = new Poller(POLL_MS, this.#readFailures, async () => {
      await this.refresh(BACKGROUND);
      await this.record(BACKGROUND);
    });
  }

  stop(): void {
    this.#poller?.stop();
    this.#pauses?.stop();
    this.#pauses = undefined;
  }

  onRow<S extends RowScope = Scope>(listener: RowListener<NoInfer<S>>, scopes?: readonly S[]): void {
    for (const scope of scopes ?? (["source", "provider"] as const)) {
      this.#listeners[scope].push(listener as RowListener<RowScope>);
    }
  }

  /** Lets others learn from each read, so that an idle process needs no second poll. */
  onPoll(listener: PollListener): void {
    this.#pollListeners.push(listener);
  }

  offer(provider: string, product: string): Entry<"offer"> | undefined {
    const { offer } = this.rows;
    return offer.size === 0 ? undefined : offer.get(offerName(provider, product));
  }

  /** The weights in force for a source's first tier: the balanced ones, while they stem from the operator's. */
  weightsInForce({ name, fields }: Entry<"source">): string {
    const balanced = fields.autoBalance ? this.#balances.get(name) : undefined;
    return balanced?.basis === fields.weights ? balanced.weights : fields.weights;
  }

  /** An entry that was read from the database, with the warnings that the rows in memory give it. */
  withWarnings<S extends RowScope>(scope: S, entry: Entry<S>): Entry<S> {
    return withWarnings(scope, entry, { unpriced: this.#unpriced, lacksSecret: this.#setup.lacksSecret });
  }

  /** What a call must wait for, 1 s at most, because this process was paused. `now` is `performance.now()`. */
  catchUp(now: number): Promise<void> | undefined {
    return this.#pauses?.check(now);
  }

  /** Follows changes that this process has just committed. */
  accept(updates: readonly RowUpdate[]): void {
    for (const { scope, name } of updates) this.#setMeanwhile.add(`${scope}/${name}`);
    this.#fingerprint = undefined;
    this.#apply(updates);
  }

  /** Reads what has changed. While nothing has, that is one small query. */
  refresh(wait?: WaitOptions): Promise<void> {
    // Callers share a read that has not begun yet, so that they cannot pile up behind a slow one.
    const begin = () => {
      this.#queued = undefined;
      return this.#database
        .read((session) => this.#read(session), wait)
        .catch((error) => {
          for (const listener of this.#pollListeners) listener(undefined);
          throw error;
        });
    };
    this.#queued ??= this.#reading.then(begin, begin);
    this.#reading = this.#queued;
    return wait?.background ? this.#queued : keptAlive(this.#queued);
  }

  /**
   * Stores new adapters' rows, and the history and good values of the edits by SQL that `refresh` has seen.
   * What the database will not take is left for the next poll.
   */
  async record(wait?: WaitOptions): Promise<void> {
    try {
      if (!this.#adaptersStored) await storeAdapterRows(this.#database, this.#setup.adapterNames, this.#now(), wait);
      this.#adaptersStored = true;
      for (const scope of ROW_SCOPES) {
        const unrecorded = this.#unrecorded[scope];
        const updates = [...unrecorded.values()];
        if (updates.length === 0) continue;
        const names = updates.map(({ name }) => name);
        await this.#database.write((session) => lockEntries(session, scope, names, this.#now()), wait);
        for (const update of updates) if (unrecorded.get(update.name) === update) unrecorded.delete(update.name);
      }
      this.#recordFailures.worked();
    } catch (error) {
      if (!(error instanceof VerimuxError && error.code === "STORE_UNAVAILABLE")) throw error;
      this.#recordFailures.failed(error);
    }
  }

  async #read(session: Session): Promise<void> {
    this.#setMeanwhile = new Set();
    const { rows: fingerprint, notices } = await readFingerprints(session);
    for (const listener of this.#pollListeners) listener(notices);
    if (fingerprint === this.#fingerprint) return;
    const updates = await readUpdates(session, this.rows, this.#setup.adapterNames);
    for (const update of updates) if (update.unrecorded) this.#unrecorded[update.scope].set(update.name, update);
    this.#apply(updates.filter(({ scope, name }) => !this.#setMeanwhile.has(`${scope}/${name}`)));
    this.#followBalances(await readBalances(session));
    if (this.#setMeanwhile.size === 0) this.#fingerprint = fingerprint;
  }

  /** Listeners are told once all the rows are in place, since one row's warnings depend on others. */
  #apply(updates: readonly RowUpdate[]): void {
    const rows: Record<RowScope, Map<string, Entry<RowScope>>> = this.rows;
    const touched = perScope(() => new Map<string, Entry<RowScope> | undefined>());
    for (const [name, entry] of rows.provider) touched.provider.set(name, entry);
    for (const { scope, name, entry } of updates) {
      touched[scope].set(name, rows[scope].get(name));
      if (entry) rows[scope].set(name, entry);
      else rows[scope].delete(name);
    }
    this.#unpriced = unpricedProviders(this.rows);
    const changes: Parameters<RowListener<RowScope>>[] = [];
    for (const scope of ROW_SCOPES) {
      for (const [name, before] of touched[scope]) {
        const stored = rows[scope].get(name);
        const entry = stored && this.withWarnings(scope, stored);
        const same =
          entry?.text === before?.text &&
          isDeepStrictEqual([entry?.fields, entry?.issues], [before?.fields, before?.issues]);
        if (entry) rows[scope].set(name, same && before ? before : entry);
        if (!same) changes.push([scope, name, entry, before]);
      }
    }
    for (const change of changes) this.#tell(...change);
  }

  #followBalances(balances: Map<string, Balanced>): void {
    const before = this.#balances;
    this.#balances = balances;
    for (const name of new Set([...before.keys(), ...balances.keys()])) {
      const entry = this.rows.source.get(name);
      if (entry && !isDeepStrictEqual(before.get(name), balances.get(name))) this.#tell("source", name, entry, entry);
    }
  }

  #tell(...change: Parameters<RowListener<RowScope>>): void {
    for (const listener of this.#listeners[change[0]]) listener(...change);
  }
}
