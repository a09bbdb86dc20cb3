import type { ProviderFields } from "../config/fields.js";

/** A little over a second, so that jitter on the way cannot crowd the vendor's own second. */
const WINDOW_MS = 1020;

type Caps = Pick<ProviderFields, "maxConcurrent" | "maxPerSecond">;

/** One provider's `max_concurrent` and `max_per_second` in this process, and the calls that wait for room. */
export class Gate {
  #caps: Caps = { maxConcurrent: null, maxPerSecond: null };
  #inside = 0;
  /** Admitted, but not sent yet. */
  #unsent = 0;
  /** When the requests of the last window left, oldest first from `#head`. */
  #sentAt: number[] = [];
  #head = 0;
  readonly #waiters = new Set<() => void>();
  #admitting = false;
  #timer: NodeJS.Timeout | undefined;

  /** Waiters look again whatever the change, since it may have closed the provider. */
  configure(caps: Caps): void {
    this.#caps = caps;
    this.#admit(true);
  }

  /** Newcomers do not pass those who wait. */
  hasRoom(now: number): boolean {
    return (this.#waiters.size === 0 || this.#admitting) && this.#isFree(now);
  }

  enter(): void {
    this.#inside++;
    this.#unsent++;
  }

  sent(now: number): void {
    this.#unsent--;
    if (this.#caps.maxPerSecond !== null) this.#sentAt.push(now);
    this.#watchWindow();
  }

  leave(wasSent: boolean): void {
    this.#inside--;
    if (!wasSent) this.#unsent--;
    if (this.#waiters.size > 0) this.#admit(false);
  }

  /** `retry` is called, in order of arrival, whenever there may be room, until `unwait`. */
  wait(retry: () => void): void {
    this.#waiters.add(retry);
    this.#watchWindow();
  }

  unwait(retry: () => void): void {
    this.#waiters.delete(retry);
  }

  #isFree(now: number): boolean {
    const { maxConcurrent, maxPerSecond } = this.#caps;
    if (maxConcurrent !== null && this.#inside >= maxConcurrent) return false;
    return maxPerSecond === null || this.#sentWithin(now) + this.#unsent < maxPerSecond;
  }

  #sentWithin(now: number): number {
    while ((this.#sentAt[this.#head] ?? now) <= now - WINDOW_MS) this.#head++;
    if (this.#head > 64 && this.#head * 2 > this.#sentAt.length) {
      this.#sentAt = this.#sentAt.slice(this.#head);
      this.#head = 0;
    }
    return this.#sentAt.length - this.#head;
  }

  #admit(everyone: boolean): void {
    this.#admitting = true;
    for (const retry of this.#waiters) {
      if (!everyone && !this.#isFree(performance.now())) break;
      retry();
    }
    this.#admitting = false;
    this.#watchWindow();
  }

  /** Nothing else happens when a request leaves the window, so a timer has to. */
  #watchWindow(): void {
    const oldest = this.#sentAt[this.#head];
    if (this.#timer || this.#waiters.size === 0 || oldest === undefined) return;
    const look = () => {
      this.#timer = undefined;
      this.#sentWithin(performance.now());
      this.#admit(false);
    };
    this.#timer = setTimeout(look, Math.max(1, oldest + WINDOW_MS - performance.now())).unref();
  }
}
