import { atMost } from "../poller.js";

const TICK_MS = 1000;
const PAUSE_MS = 2000;
const MAX_WAIT_MS = 1000;

/**
 * Notices that this process has not been running, as when it was stopped or its platform froze it. It goes by a timer
 * and not by the last read, so that a database that is away is not taken for a pause.
 */
export class PauseDetector {
  readonly #catchUp: () => Promise<void>;
  readonly #timer = setInterval(() => this.check(performance.now()), TICK_MS).unref();
  #awakeAt = performance.now();
  #catchingUp: Promise<void> | undefined;

  constructor(catchUp: () => Promise<void>) {
    this.#catchUp = catchUp;
  }

  /** After a pause: resolves once the process has caught up, or has tried for long enough. Never rejects. */
  check(now: number): Promise<void> | undefined {
    if (now - this.#awakeAt > PAUSE_MS) {
      const waiting = atMost(MAX_WAIT_MS, this.#catchUp()).then(() => {
        if (this.#catchingUp === waiting) this.#catchingUp = undefined;
      });
      this.#catchingUp = waiting;
    }
    if (now > this.#awakeAt) this.#awakeAt = now;
    return this.#catchingUp;
  }

  stop(): void {
    clearInterval(this.#timer);
  }
}
