import type { Logger } from "../log.js";
import { FailureLog, keptAlive, Poller } from "../poller.js";
import { type Balanced, readBalances } from "../store/balance.js";
import { configFingerprint, lockConfig, readRowTexts, readSnapshots, type Scope } from "../store/config.js";
import { BACKGROUND, type Database } from "../store/database.js";
import type { Session, WaitOptions } from "../store/session.js";
import { catchUp, readProviderNames } from "./journal.js";
import { type Entry, resolveRow } from "./row.js";

const POLL_MS = 1000;
const SCOPES = ["provider", "source"] as const;

type Tables = { [S in Scope]: Map<string, Entry<S>> };

/** `entry` is undefined for a row that is gone. */
type RowListener = (
  scope: Scope,
  name: string,
  entry: Entry<Scope> | undefined,
  before: Entry<Scope> | undefined,
) => void;

/** The configuration rows in memory, following the database however it is edited. */
export class ConfigCache {
  readonly rows: Tables = { source: new Map(), provider: new Map() };
  #balances = new Map<string, Balanced>();
  readonly #database: Database;
  readonly #now: () => number;
  readonly #listeners: RowListener[] = [];
  readonly #failures: FailureLog;
  #poller: Poller | undefined;
  #fingerprint: string | undefined;
  #providerCount = 0;
  /** Rows whose edit by SQL is not in the history yet. */
  readonly #unrecorded = { source: new Set<string>(), provider: new Set<string>() };
  /** Rows set by this process since the read under way began, which that read must not undo. */
  #setMeanwhile = new Set<string>();
  #reading = Promise.resolve();
  #queued: Promise<void> | undefined;

  constructor(database: Database, now: () => number, logger: Logger) {
    this.#database = database;
    this.#now = now;
    this.#failures = new FailureLog(logger, "follow the configuration");
  }

  start(): void {
    this.#poller = new Poller(POLL_MS, this.#failures, async () => {
      await this.refresh(BACKGROUND);
      await this.record(BACKGROUND);
    });
  }

  onRow(listener: RowListener): void {
    this.#listeners.push(listener);
  }

  /** The weights in force for a source's first tier: the balanced ones, while they stem from the operator's. */
  weightsInForce({ name, fields }: Entry<"source">): string {
    const balanced = fields.autoBalance ? this.#balances.get(name) : undefined;
    return balanced?.basis === fields.weights ? balanced.weights : fields.weights;
  }

  /** Follows a change that this process has just committed. */
  accept<S extends Scope>(scope: S, name: string, entry: Entry<S> | undefined): void {
    this.#setMeanwhile.add(`${scope}/${name}`);
    this.#fingerprint = undefined;
    this.#put(scope, name, entry);
  }

  /** Reads what has changed. While nothing has, that is one small query. */
  refresh(patience?: WaitOptions): Promise<void> {
    // Callers share a read that has not begun yet, so that they cannot pile up behind a slow one.
    const begin = () => {
      this.#queued = undefined;
      return this.#database.read((session) => this.#read(session), patience);
    };
    this.#queued ??= this.#reading.then(begin, begin);
    this.#reading = this.#queued;
    return patience?.background ? this.#queued : keptAlive(this.#queued);
  }

  /** Writes the edits by SQL that `refresh` has seen into the history, and keeps their good values. */
  async record(patience?: WaitOptions): Promise<void> {
    for (const scope of SCOPES) {
      const names = [...this.#unrecorded[scope]];
      if (names.length === 0) continue;
      await this.#database.write(async (session) => {
        await lockConfig(session);
        const { ever } = await readProviderNames(session);
        await catchUp(session, scope, names, (name) => ever.has(name), this.#now());
      }, patience);
      for (const name of names) this.#unrecorded[scope].delete(name);
    }
  }

  stop(): void {
    this.#poller?.stop();
  }

  async #read(session: Session): Promise<void> {
    this.#setMeanwhile = new Set();
    const fingerprint = await configFingerprint(session);
    if (fingerprint === this.#fingerprint) return;
    // Sources are read first, so that none can name a provider that was made a moment later.
    const sources = await readRowTexts(session, "source");
    const providers = await readRowTexts(session, "provider");
    const balances = await readBalances(session);
    const { ever } = await readProviderNames(session);
    await this.#follow(session, "provider", providers, ever);
    await this.#follow(session, "source", sources, ever);
    this.#providerCount = ever.size;
    this.#followBalances(balances);
    if (this.#setMeanwhile.size === 0) this.#fingerprint = fingerprint;
  }

  async #follow<S extends Scope>(session: Session, scope: S, texts: string[], providers: Set<string>): Promise<void> {
    const rows: Map<string, Entry<S>> = this.rows[scope];
    // A new provider may mend a row that named it.
    const retryInvalid = providers.size !== this.#providerCount;
    const stale = new Map<string, string>();
    for (const { text, name, issues } of rows.values()) stale.set(retryInvalid && issues.length ? name : text, name);
    const changed = texts.filter((text) => !stale.delete(text));
    if (changed.length === 0 && stale.size === 0 && rows.size > 0) return;

    const few = rows.size > 0 && changed.length < 1000;
    const names = few ? [...stale.values(), ...changed.map((text) => String(JSON.parse(text)[0]))] : undefined;
    const snapshots = await readSnapshots(session, scope, names);
    const lastGood = (name: string) => snapshots.get(name) ?? rows.get(name)?.snapshot;
    const next = new Map<string, Entry<S> | undefined>();
    // At the start, a snapshot with no row is a row that was deleted while no process was running.
    for (const name of rows.size > 0 ? stale.values() : snapshots.keys()) next.set(name, undefined);
    for (const text of changed) {
      const entry = resolveRow(scope, text, lastGood, (name) => providers.has(name));
      next.set(entry.name, entry);
    }
    for (const [name, entry] of next) {
      if ((entry?.snapshot ?? null) !== (snapshots.get(name) ?? null)) this.#unrecorded[scope].add(name);
      if (!this.#setMeanwhile.has(`${scope}/${name}`)) this.#put(scope, name, entry);
    }
  }

  #followBalances(balances: Map<string, Balanced>): void {
    const before = this.#balances;
    this.#balances = balances;
    for (const name of new Set([...before.keys(), ...balances.keys()])) {
      const entry = this.rows.source.get(name);
      if (entry && JSON.stringify(before.get(name)) !== JSON.stringify(balances.get(name)))
        this.#tell("source", name, entry, entry);
    }
  }

  #put<S extends Scope>(scope: S, name: string, entry: Entry<S> | undefined): void {
    const rows: Map<string, Entry<S>> = this.rows[scope];
    const before = rows.get(name);
    if (entry) rows.set(name, entry);
    else if (!rows.delete(name)) return;
    this.#tell(scope, name, entry, before);
  }

  #tell(...change: Parameters<RowListener>): void {
    for (const listener of this.#listeners) listener(...change);
  }
}
