import { clearInterval, setInterval } from "node:timers";

const TICK_MS = 25;

/**
 * A clock for how long the database has kept us waiting. It all but stops while our own event loop is blocked,
 * so a pause of this process is not taken for an outage.
 */
export class WaitClock {
  /** In milliseconds. It only moves while the clock is running. */
  now = 0;
  #timer: NodeJS.Timeout | undefined;
  readonly #onTick: () => boolean;

  /** `onTick` says whether anybody is still waiting. */
  constructor(onTick: () => boolean) {
    this.#onTick = onTick;
  }

  start(): void {
    if (this.#timer) return;
    let last = performance.now();
    this.#timer = setInterval(() => {
      const time = performance.now();
      this.now += Math.min(time - last, 4 * TICK_MS);
      last = time;
      if (this.#onTick()) return;
      clearInterval(this.#timer);
      this.#timer = undefined;
    }, TICK_MS).unref();
  }
}
