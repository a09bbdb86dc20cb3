/** A longer gap between two events may be a pause of this process, which is no vendor's fault. */
const LONGEST_GAP_MS = 25;

/** A clock that runs only while this process is seen to be running. */
export class AwakeClock {
  #last = Number.NEGATIVE_INFINITY;
  #awake = 0;

  /** Notes that the process runs at `now`, and gives the time for which it is known to have run. */
  read(now: number): number {
    if (now > this.#last) {
      this.#awake += Math.min(now - this.#last, LONGEST_GAP_MS);
      this.#last = now;
    }
    return this.#awake;
  }
}
