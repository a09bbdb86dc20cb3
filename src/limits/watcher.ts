import type { FailureLog } from "../poller.js";
import { DAY_MS } from "../time.js";
import type { Account } from "./account.js";
import type { Accounts } from "./accounts.js";
import { alertStanding, noticeFor, storedNotice, strandedAlert } from "./alerts.js";
import type { Allowances } from "./allowances.js";
import { keysOf } from "./batch.js";
import type { LimitClock } from "./clock.js";
import type { Holder } from "./holder.js";
import type { LimitStore } from "./store.js";
import type { CounterWriter } from "./writer.js";

/** While a process has calls or allowances, or any counter has a notice. */
const BUSY_TICK_MS = 500;
const REPORT_MS = 950;
/** Keeps allowances from becoming void while nothing is spent. */
const HEARTBEAT_MS = 15_000;
/** How often it looks for stranded units, which is all that an idle process does. */
const STRANDED_MS = 15_000;

export interface WatcherContext {
  store: LimitStore;
  clock: LimitClock;
  holder: Holder;
  accounts: Accounts;
  allowances: Allowances;
  writer: CounterWriter;
  failures: FailureLog;
}

/** The background work: sizes allowances, reports what was spent, and acts on what other processes have noted. */
export class Watcher {
  readonly #context: WatcherContext;
  #cancel: (() => void) | undefined;
  #isBusy = false;
  #isPolling = false;
  #hasNotices = false;
  #stopped = false;
  #reportedAt = Number.NEGATIVE_INFINITY;
  #strandedAt = Number.NEGATIVE_INFINITY;

  constructor(context: WatcherContext) {
    this.#context = context;
  }

  /** Whether the database has yet to hear of calls that have begun or ended. */
  get hasUnreported(): boolean {
    const { holder, accounts } = this.#context;
    if (holder.listsInFlight) return true;
    for (const { stored, available } of accounts.active) if (stored && stored.held !== available) return true;
    return false;
  }

  wake(): void {
    if (!this.#isBusy) this.#arm(true);
  }

  readNotices(): void {
    this.#hasNotices = true;
    this.wake();
  }

  stop(): void {
    this.#stopped = this.#isBusy = true;
    this.#cancel?.();
  }

  #arm(isBusy: boolean): void {
    if (this.#stopped) return;
    this.#cancel?.();
    this.#isBusy = isBusy;
    this.#cancel = this.#context.clock.after(isBusy ? BUSY_TICK_MS : STRANDED_MS, () => this.#tick());
  }

  #tick(): void {
    const { clock, holder, accounts, allowances, writer, failures } = this.#context;
    const time = clock.monotonic();
    allowances.sizeAll();
    const holds = [...accounts.active].some(({ stored }) => stored);
    const reports =
      time - this.#reportedAt >= REPORT_MS && (this.hasUnreported || (holds && holder.silentMs >= HEARTBEAT_MS));
    if (reports) this.#reportedAt = time;
    if (reports) writer.report();
    if (accounts.toWrite.size > 0) writer.loop.schedule();

    const watches = holds || this.#hasNotices || accounts.nearAlert.size > 0;
    this.#arm(watches || accounts.active.size > 0 || holder.listsInFlight);
    if (this.#isPolling || !(watches || this.#isStrandedDue(time))) return;
    this.#isPolling = true;
    // After the report, so that the last process to report sees everybody's.
    (reports ? writer.loop.flush() : Promise.resolve())
      .then(() => this.#poll(time, watches))
      .then(
        () => failures.worked(),
        (error) => this.#stopped || failures.failed(error),
      )
      .finally(() => {
        this.#isPolling = false;
      });
  }

  #isStrandedDue(time: number): boolean {
    return time - this.#strandedAt > STRANDED_MS - BUSY_TICK_MS;
  }

  async #poll(time: number, watches: boolean): Promise<void> {
    if (watches) await this.#followNotices();
    if (!this.#isStrandedDue(time)) return;
    await this.#alertStranded(Math.min(time - this.#strandedAt + STRANDED_MS, 31 * DAY_MS));
    this.#strandedAt = time;
  }

  async #followNotices(): Promise<void> {
    const { store, accounts, allowances, writer } = this.#context;
    // Cleared first, since more may be announced during the read.
    this.#hasNotices = false;
    const notices = await store.readNotices().catch((error) => {
      this.readNotices();
      throw error;
    });
    const asked = new Set(notices.filter(({ askedMs }) => askedMs !== null).map(({ id }) => id));
    for (const account of asked.size > 0 ? accounts.active : [])
      if (account.stored?.held && account.counters.some(({ id }) => asked.has(id))) allowances.handBack(account);
    if (accounts.toWrite.size > 0) writer.loop.schedule();

    const watched = new Set(accounts.nearAlert);
    for (const { id, rowKey, at, amount } of notices) {
      const account = accounts.at(rowKey, at);
      if (!account?.counters.some((counter) => counter.id === id)) continue;
      if (account.spent === 0) account.amount = amount;
      watched.add(account);
    }
    if (watched.size === 0) return;
    this.readNotices();
    await this.#lockIfDue([...watched]);
  }

  /** Most looks find nothing to do, so they take no lock. */
  async #lockIfDue(watched: readonly Account[]): Promise<void> {
    const { store, accounts, writer } = this.#context;
    const state = await store.read(keysOf(watched), "background");
    for (const account of watched) {
      const standings = account.counters.map((counter) => ({ counter, ...alertStanding(account, counter, state) }));
      if (standings.every(({ gap }) => gap === undefined)) accounts.nearAlert.delete(account);
      const isDue = standings.some(
        ({ counter, reached }) =>
          reached > counter.alerted || noticeFor(account, counter, state) !== storedNotice(counter, state),
      );
      if (isDue) accounts.lock(account);
    }
    if (accounts.toWrite.size > 0) writer.loop.schedule();
  }

  async #alertStranded(withinMs: number): Promise<void> {
    const { store, clock, accounts } = this.#context;
    const rowKeys = await store.readStrandedRows(withinMs);
    const limited = rowKeys.flatMap((key) => accounts.at(key, clock.now()) ?? []).filter((account) => account.limited);
    if (limited.length === 0) return;
    const state = await store.read(keysOf(limited), "background");
    for (const draft of limited.flatMap((account) => strandedAlert(account, state) ?? [])) store.raise(draft);
  }
}
