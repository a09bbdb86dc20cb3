import type { Finding } from "../detection/detector.js";
import { NEVER } from "../types.js";

/** From healing to a probe's answer at worst. With the ramp, a provider has its share back within 2 s. */
const NOTICE_MS = 1400;
/** Where calls are few, each failed probe puts two more calls before the next, up to this many, */
const MAX_CALLS_BETWEEN_PROBES = 10;
/** though never more than this much time: in a process that probes alone, and in a fleet that takes turns. */
const MAX_PROBE_GAP_MS = { alone: 10_000, fleet: 3500 };
/** The ramp lets this many attempts be out at once, and as many more for each good answer. */
const RAMP_STEP = 4;
/** It ends after this many good answers, which a provider that fails 30% of calls gives one time in 150, */
const RAMP_ANSWERS = 20;
/** before this many failures. */
const RAMP_FAILURES = 2;
/** A provider that had stopped altogether proves more by one answer, so its ramp also ends after this long. */
const SHORT_RAMP_MS = 200;

/** When a sick provider may next be probed. */
export class Probes {
  /** The latest probe by any process that this one takes turns with. */
  lastAt = NEVER;
  /** Set while it takes turns with others: how long it leaves a probe that is due to them. */
  turnMs: number | undefined;
  #earliestAt = NEVER;
  #dueAtAttempts = 0;
  #dueAt: number | undefined;
  #made = 0;

  /** `attempts` counts this process's attempts to all providers. */
  isDue(now: number, attempts: number): boolean {
    if (now < this.#earliestAt) return false;
    const latestAt = this.lastAt + (this.turnMs === undefined ? MAX_PROBE_GAP_MS.alone : MAX_PROBE_GAP_MS.fleet);
    if (attempts >= this.#dueAtAttempts || now >= latestAt) this.#dueAt ??= Math.min(now, latestAt);
    return this.#dueAt !== undefined && now >= this.#dueAt + (this.turnMs ?? 0);
  }

  waitMs(now: number): number {
    return Math.max(0, this.#earliestAt + (this.turnMs ?? 0) - now);
  }

  /** Times the next probe from one sent at `at`, whether or not that ever comes back. */
  schedule(at: number, attempts: number, usualMs = 0): void {
    this.lastAt = at;
    this.#earliestAt = at + Math.max(NOTICE_MS - usualMs, usualMs);
    this.#dueAtAttempts = attempts + Math.min(2 * this.#made++, MAX_CALLS_BETWEEN_PROBES);
    this.#dueAt = undefined;
  }

  hasten(now: number): void {
    this.#earliestAt = Math.min(this.#earliestAt, now);
    this.#dueAt ??= now;
  }
}

/** A provider's return to its share after a good probe, paced by its own answers. */
export class Ramp {
  /** Attempts that it has admitted and that have not ended. */
  out = 0;
  answers = 0;
  #failures = 0;
  /** Those of the processes that ramp up together with this one. */
  #elsewhere = { answers: 0, failures: 0 };
  readonly #endsAt: number;

  constructor(now: number, hadStopped: boolean) {
    this.#endsAt = hadStopped ? now + SHORT_RAMP_MS : Number.POSITIVE_INFINITY;
  }

  get hasRoom(): boolean {
    return this.out < RAMP_STEP * (1 + this.answers);
  }

  get hasFailed(): boolean {
    return this.#failures + this.#elsewhere.failures >= RAMP_FAILURES;
  }

  isDone(now: number): boolean {
    return this.answers + this.#elsewhere.answers >= RAMP_ANSWERS || (now >= this.#endsAt && this.isClean);
  }

  get isClean(): boolean {
    return this.#failures === 0;
  }

  /** Each other process counts for one failure at most, so that no single one ends the ramp. */
  follow(answers: number, failures: number): void {
    this.#elsewhere = { answers, failures };
  }

  count(finding: Finding): void {
    if (finding === "good") this.answers++;
    if (finding === "failed") this.#failures++;
  }
}
