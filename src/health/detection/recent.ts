import type { Sample } from "../view.js";

export const SAMPLE_SIZE = 16;
/** The counts of earlier events are halved here, so that they follow a slow change. */
const MEMORY = 2000;

/** The latest few attempts or answers, which other processes add to their own evidence. */
export class Recent {
  readonly #times = new Float64Array(SAMPLE_SIZE);
  readonly #bad = new Uint8Array(SAMPLE_SIZE);
  #first = 1;
  #last = 0;
  #earlier = 0;
  #earlierBad = 0;

  /** Gives the event's position, counted from 1. */
  add(at: number): number {
    const index = ++this.#last % SAMPLE_SIZE;
    if (this.#last - this.#first === SAMPLE_SIZE) {
      this.#first++;
      this.#earlierBad += this.#bad[index] as number;
      if (++this.#earlier === MEMORY) {
        this.#earlier /= 2;
        this.#earlierBad /= 2;
      }
    }
    this.#times[index] = at;
    this.#bad[index] = 0;
    return this.#last;
  }

  setBad(position: number): void {
    if (position >= this.#first) this.#bad[position % SAMPLE_SIZE] = 1;
  }

  /** Whether events come so slowly that this process needs the others' evidence, and they its. */
  isQuiet(now: number): boolean {
    const oldestAt = this.#times[this.#first % SAMPLE_SIZE] as number;
    return this.#last - this.#first < SAMPLE_SIZE - 1 || now - oldestAt > 500;
  }

  clear(): void {
    this.#first = this.#last + 1;
  }

  sample(): Sample {
    const sample: Sample = { allAt: [], badAt: [], earlier: this.#earlier, earlierBad: this.#earlierBad };
    for (let position = this.#first; position <= this.#last; position++) {
      const at = this.#times[position % SAMPLE_SIZE] as number;
      sample.allAt.push(at);
      if (this.#bad[position % SAMPLE_SIZE]) sample.badAt.push(at);
    }
    return sample;
  }
}
