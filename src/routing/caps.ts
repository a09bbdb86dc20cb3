import type { SharedRate } from "./shared-rate.js";

/** A little over a second, so that jitter on the way cannot crowd the vendor's own second. */
const WINDOW_MS = 1020;

/** Holds one row's requests from this process to its `max_concurrent`, `max_per_second` and share of `shared_per_second`. */
export class Caps {
  maxConcurrent = Number.POSITIVE_INFINITY;
  maxPerSecond = Number.POSITIVE_INFINITY;
  shared: SharedRate | undefined;
  #acquired = 0;
  /** Acquired, but not sent yet. */
  #unsent = 0;
  /** When the requests of the last window left, oldest first from `#head`. */
  #sentAt: number[] = [];
  #head = 0;

  /** No waiting would help. */
  get isShut(): boolean {
    return (
      this.maxConcurrent === 0 || this.maxPerSecond === 0 || this.shared?.rate === 0 || this.shared?.isCutOff === true
    );
  }

  /** The requests of the last second, and those about to leave. */
  used(now: number): number {
    while (this.#head < this.#sentAt.length && Number(this.#sentAt[this.#head]) <= now - WINDOW_MS) this.#head++;
    if (this.#head > 64 && this.#head * 2 > this.#sentAt.length) {
      this.#sentAt = this.#sentAt.slice(this.#head);
      this.#head = 0;
    }
    return this.#sentAt.length - this.#head + this.#unsent;
  }

  /** Whether less than this part of each cap is in use. A `call` that the shared rate turns away counts as demand. */
  hasRoom(now: number, part = 1, call?: object): boolean {
    const used = this.used(now);
    if (this.#acquired >= part * this.maxConcurrent || used >= part * this.maxPerSecond) return false;
    if (!this.shared || used < part * this.shared.share) return true;
    if (call) this.shared.turnedAway(call);
    return false;
  }

  acquire(): void {
    this.#acquired++;
    this.#unsent++;
  }

  /** False if the share has shrunk or lapsed since `acquire`. */
  maySend(now: number): boolean {
    return !this.shared || this.used(now) - this.#unsent < this.shared.share;
  }

  sent(now: number): void {
    this.#unsent--;
    if (this.shared || this.maxPerSecond < Number.POSITIVE_INFINITY) this.#sentAt.push(now);
  }

  release(wasSent: boolean): void {
    this.#acquired--;
    if (!wasSent) this.#unsent--;
  }
}
