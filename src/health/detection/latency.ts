/** Late means at least this many times the usual latency, */
const LATE_FACTOR = 3;
/** and this many standard deviations above it on a log scale, which leaves room for a long tail, */
const LATE_DEVIATIONS = 2;
/** and this much longer, so that noise never makes a very quick adapter late. */
const LATE_MARGIN_MS = 50;
/** Nothing is late until this many answers have shown what is usual. */
export const FIRST_ANSWERS = 8;
/** Memory fades by time and not by count, so that busy and quiet providers get used to a change at the same pace. */
const MEMORY_MS = 60_000;
/** The most that one answer weighs, however long the quiet before it. */
const MAX_WEIGHT = 0.1;
/** An answer counts as at most four times the usual, so that one freak teaches little. */
const MAX_STEP = Math.log(4);
/** A prompt answer takes at most this many times the usual, plus a margin for timers' noise. */
const PROMPT_FACTOR = 1.6;
const PROMPT_MARGIN_MS = 5;

/** The fewer the answers, the less sure the mean: the line starts twice as far out. */
export function lateMsOf(usualMs: number, answers = FIRST_ANSWERS, factor = LATE_FACTOR): number {
  return Math.max(usualMs * factor, usualMs + LATE_MARGIN_MS) * (1 + FIRST_ANSWERS / answers);
}

/** What is usual for one provider: the mean and variance of the logarithm of its latency. */
export class Latency {
  /** The geometric mean, which is near the median. */
  usualMs: number | undefined;
  /** An attempt that takes longer is late. */
  lateMs = Number.POSITIVE_INFINITY;
  answers = 0;
  #mean = 0;
  #variance = 0;
  #learntAt = 0;

  get isSettled(): boolean {
    return this.answers > FIRST_ANSWERS;
  }

  get promptMs(): number {
    return (this.usualMs ?? Number.POSITIVE_INFINITY) * PROMPT_FACTOR + PROMPT_MARGIN_MS;
  }

  learn(durationMs: number, now: number): void {
    const settled = ++this.answers > FIRST_ANSWERS;
    const weight = Math.max(1 / this.answers, Math.min((now - this.#learntAt) / MEMORY_MS, MAX_WEIGHT));
    const distance = Math.log1p(durationMs) - this.#mean;
    const step = settled ? Math.min(distance, MAX_STEP) : distance;
    this.#learntAt = now;
    this.#mean += weight * step;
    this.#variance = (1 - weight) * (this.#variance + weight * Math.min(step * step, MAX_STEP * MAX_STEP));
    this.usualMs = Math.expm1(this.#mean);
    if (!settled) return;
    const factor = Math.max(LATE_FACTOR, Math.exp(LATE_DEVIATIONS * Math.sqrt(this.#variance)));
    this.lateMs = lateMsOf(this.usualMs, this.answers, factor);
  }

  /** Starts again from the next answer. */
  forget(): void {
    this.answers = 0;
    this.lateMs = Number.POSITIVE_INFINITY;
  }
}
