import { clearInterval, setInterval } from "node:timers";
import type { ProviderFields } from "../config/fields.js";

/** A little over a second, so that jitter on the way cannot crowd the vendor's own second. */
const WINDOW_MS = 1020;

/** How often a line is looked at unasked: nothing else happens when a request leaves the window, or a rest ends. */
const LOOK_MS = 10;

/** Called when there may be room. Says whether it has left this line. */
export type Waiter = () => boolean;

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
  readonly #waiters = new Set<Waiter>();
  #admitting = false;
  #timer: NodeJS.Timeout | undefined;

  configure(caps: Caps): void {
    this.#caps = caps;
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
  }

  leave(wasSent: boolean): void {
    this.#inside--;
    if (!wasSent) this.#unsent--;
    if (this.#waiters.size > 0) this.#admit();
  }

  wait(waiter: Waiter): void {
    this.#waiters.add(waiter);
    this.#timer ??= setInterval(() => this.#admit(), LOOK_MS).unref();
  }

  unwait(waiter: Waiter): void {
    this.#waiters.delete(waiter);
    if (this.#waiters.size > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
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

  /** In order of arrival. If the first stays although there is room, the provider is resting, and so would the rest. */
  #admit(): void {
    this.#admitting = true;
    for (const waiter of this.#waiters) if (!this.#isFree(performance.now()) || !waiter()) break;
    this.#admitting = false;
  }
}
