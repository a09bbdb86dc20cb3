import { clearInterval, setInterval } from "node:timers";
import type { Logger } from "../../log.js";
import { FailureLog, Poller } from "../../poller.js";
import type { SourceCounter } from "../reporting/sources.js";
import { NEVER } from "../types.js";
import type { ProviderView } from "../view.js";
import type { Exchange } from "./exchange.js";
import type { SyncSchedule } from "./schedule.js";

/** While calls are being made. It is below the gap that the awake clock takes for a pause. */
const TICK_MS = 20;
/** Between reviews with nothing read or written, and at least between those of sources, of which there may be many. */
export const REVIEW_MS = 1000;

export interface SyncContext {
  exchange: Exchange;
  schedule: SyncSchedule;
  sources: SourceCounter;
  logger: Logger;
  serverless: boolean;
  ownViews: (now: number) => ProviderView[];
  /** Says whether the process is still busy with attempts. */
  onTick: (now: number) => boolean;
  /** After each run, also one that failed or had nothing to do. */
  onSynced: (now: number) => void;
}

/** Writes this process's view and reads the others', whenever the schedule says so. */
export class SyncLoop {
  /** Set when a read fails, here or elsewhere. The next read that works clears it. */
  isAway = false;
  /** Makes the next run read, whatever the schedule says. */
  mustRead = false;
  readonly #context: SyncContext;
  readonly #poller: Poller;
  readonly #writeFailures: FailureLog;
  #ticker: NodeJS.Timeout | undefined;
  #isSyncing = false;
  #stopped = false;
  #sourcesWrittenAt = NEVER;

  constructor(context: SyncContext) {
    const { logger } = context;
    this.#context = context;
    this.#writeFailures = new FailureLog(logger, "share providers' health");
    this.#poller = new Poller(REVIEW_MS, new FailureLog(logger, "follow providers' health"), () => this.#sync());
  }

  get stopped(): boolean {
    return this.#stopped;
  }

  /** Follows the schedule closely, until the process is idle again. */
  wake(): void {
    if (!this.#stopped) this.#ticker ??= setInterval(() => this.#tick(performance.now()), TICK_MS).unref();
  }

  readNow(): Promise<void> {
    this.mustRead = true;
    return this.#poller.run();
  }

  async flush(): Promise<void> {
    const { schedule } = this.#context;
    if (schedule.hasNews) schedule.hurry();
    if (this.#isSyncing || schedule.due(performance.now())) await this.#poller.run();
  }

  stop(): void {
    this.#stopped = true;
    this.#poller.stop();
    clearInterval(this.#ticker);
  }

  #tick(now: number): void {
    const { schedule, serverless, onTick } = this.#context;
    const isBusy = onTick(now);
    if (isBusy) schedule.called(now);
    if (isBusy || (!serverless && schedule.isActive(now))) {
      if (!this.#isSyncing && !this.isAway && schedule.due(now)) void this.#poller.run();
      return;
    }
    clearInterval(this.#ticker);
    this.#ticker = undefined;
  }

  async #sync(): Promise<void> {
    const startedAt = performance.now();
    const due = this.isAway ? undefined : this.#context.schedule.due(startedAt);
    this.#isSyncing = true;
    try {
      if (due === "write") await this.#write(startedAt);
      if (due || this.mustRead) await this.#read();
    } finally {
      this.#isSyncing = false;
      this.#context.onSynced(performance.now());
    }
  }

  async #write(now: number): Promise<void> {
    const { exchange, schedule, sources, ownViews } = this.#context;
    const news = schedule.writing(now);
    const withSources = sources.isChanged && now - this.#sourcesWrittenAt >= REVIEW_MS;
    if (withSources) {
      sources.isChanged = false;
      this.#sourcesWrittenAt = now;
    }
    try {
      await exchange.write(ownViews(now), withSources ? sources.views() : undefined, news === "change");
      this.#writeFailures.worked();
    } catch (error) {
      sources.isChanged ||= withSources;
      schedule.failed(news, performance.now());
      if (!this.#stopped) this.#writeFailures.failed(error);
    }
  }

  async #read(): Promise<void> {
    const { exchange, schedule } = this.#context;
    this.mustRead = false;
    schedule.reading(performance.now());
    try {
      await exchange.read();
      this.isAway = false;
    } catch (error) {
      this.isAway = true;
      throw error;
    }
  }
}
