import { clearInterval, clearTimeout, setInterval, setTimeout } from "node:timers";
import type { Logger } from "./log.js";

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** Logs the start and the end of a run of failures, not each one. */
export class FailureLog {
  readonly #logger: Logger;
  readonly #task: string;
  #failing = false;

  /** `task` completes "cannot ...". */
  constructor(logger: Logger, task: string) {
    this.#logger = logger;
    this.#task = task;
  }

  get failing(): boolean {
    return this.#failing;
  }

  failed(error: unknown): void {
    if (!this.#failing) this.#logger.error({ err: error }, `cannot ${this.#task}: ${messageOf(error)}`);
    this.#failing = true;
  }

  worked(): void {
    if (this.#failing) this.#logger.info({}, `can ${this.#task} again`);
    this.#failing = false;
  }
}

/** Repeats background work, one run at a time, without keeping the process alive. */
export class Poller {
  readonly #work: () => Promise<void>;
  readonly #failures: FailureLog;
  readonly #timer: NodeJS.Timeout;
  #running: Promise<void> | undefined;
  #again = false;
  #stopped = false;

  constructor(everyMs: number, failures: FailureLog, work: () => Promise<void>) {
    this.#work = work;
    this.#failures = failures;
    this.#timer = setTimeout(() => void this.run(), everyMs).unref();
  }

  /** Runs now, or once more after the run under way. Never rejects. */
  run(): Promise<void> {
    if (this.#stopped) return Promise.resolve();
    this.#again = true;
    this.#running ??= this.#loop();
    return this.#running;
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  async #loop(): Promise<void> {
    do {
      this.#again = false;
      await this.#work().then(
        () => this.#failures.worked(),
        (error) => this.#stopped || this.#failures.failed(error),
      );
    } while (this.#again && !this.#stopped);
    this.#running = undefined;
    if (!this.#stopped) this.#timer.refresh();
  }
}

/** Waits for `work`, but no longer than `ms`. Its failure is ignored. */
export function atMost(ms: number, work: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms);
    const done = () => {
      clearTimeout(timer);
      resolve();
    };
    work.then(done, done);
  });
}

/** Keeps the process alive for a caller that waits on background work, which would not do so itself. */
export function keptAlive<T>(work: Promise<T>): Promise<T> {
  const timer = setInterval(() => {}, 60_000);
  return work.finally(() => clearInterval(timer));
}
