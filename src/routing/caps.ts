/** A little over a second, so that jitter on the way cannot crowd the vendor's own second. */
const WINDOW_MS = 1020;

/** Holds one row's requests from this process to its `max_concurrent` and `max_per_second`. */
export class Caps {
  maxConcurrent = Number.POSITIVE_INFINITY;
  maxPerSecond = Number.POSITIVE_INFINITY;
  #acquired = 0;
  /** Acquired, but not sent yet. */
  #unsent = 0;
  /** When the requests of the last window left, oldest first from `#head`. */
  #sentAt: number[] = [];
  #head = 0;

  configure(fields: { maxConcurrent: number | null; maxPerSecond: number | null } | undefined): void {
    this.maxConcurrent = fields?.maxConcurrent ?? Number.POSITIVE_INFINITY;
    this.maxPerSecond = fields?.maxPerSecond ?? Number.POSITIVE_INFINITY;
  }

  /** Whether less than this part of each cap is in use. */
  hasRoom(now: number, part = 1): boolean {
    return (
      this.#acquired < part * this.maxConcurrent && this.#sentWithin(now) + this.#unsent < part * this.maxPerSecond
    );
  }

  acquire(): void {
    this.#acquired++;
    this.#unsent++;
  }

  sent(now: number): void {
    this.#unsent--;
    if (this.maxPerSecond < Number.POSITIVE_INFINITY) this.#sentAt.push(now);
  }

  release(wasSent: boolean): void {
    this.#acquired--;
    if (!wasSent) this.#unsent--;
  }

  #sentWithin(now: number): number {
    while (this.#head < this.#sentAt.length && Number(this.#sentAt[this.#head]) <= now - WINDOW_MS) this.#head++;
    if (this.#head > 64 && this.#head * 2 > this.#sentAt.length) {
      this.#sentAt = this.#sentAt.slice(this.#head);
      this.#head = 0;
    }
    return this.#sentAt.length - this.#head;
  }
}
