import type { Finding } from "./detector.js";
import type { Sickness } from "./types.js";

/** From healing to a probe's answer at worst. With the ramp, a provider has its share back within 2 s. */
const NOTICE_MS = 1400;
/** Where calls are few, each failed probe puts two more calls before the next, up to this many, */
const MAX_CALLS_BETWEEN_PROBES = 10;
/** though never more than this much time. */
const MAX_PROBE_GAP_MS = 10_000;
/** The ramp lets this many attempts be out at once, and as many more for each good answer. */
const RAMP_STEP = 4;
/** It ends after this many good answers, which a provider that fails 30% of calls gives one time in 150, */
const RAMP_ANSWERS = 20;
/** before this many failures. */
const RAMP_FAILURES = 2;
/** A provider that had stopped altogether proves more by one answer, so its ramp also ends after this long. */
const SHORT_RAMP_MS = 200;
/** A provider that answers every probe late for this long, and at least this often, has a new usual latency. */
const NEW_NORMAL_MS = 15_000;
const NEW_NORMAL_PROBES = 8;

/** When a sick provider may next be probed. */
class Probes {
  #dueAt = 0;
  #dueAtClaims = 0;
  #latestAt = 0;
  #made = 0;

  /** `claims` counts the calls to all providers. */
  isDue(now: number, claims: number): boolean {
    return now >= this.#dueAt && (claims >= this.#dueAtClaims || now >= this.#latestAt);
  }

  waitMs(now: number): number {
    return Math.max(0, this.#dueAt - now);
  }

  /** Times the next probe from now, whether or not the last one ever comes back. */
  schedule(now: number, claims: number, usualMs = 0): void {
    this.#dueAt = now + Math.max(NOTICE_MS - usualMs, usualMs);
    this.#dueAtClaims = claims + Math.min(2 * this.#made++, MAX_CALLS_BETWEEN_PROBES);
    this.#latestAt = now + MAX_PROBE_GAP_MS;
  }

  hasten(): void {
    this.#dueAt = this.#dueAtClaims = 0;
  }
}

/** A provider's return to its share after a good probe, paced by its own answers. */
export class Ramp {
  #out = 0;
  #answers = 0;
  #failures = 0;
  readonly #endsAt: number;

  constructor(now: number, hadStopped: boolean) {
    this.#endsAt = hadStopped ? now + SHORT_RAMP_MS : Number.POSITIVE_INFINITY;
  }

  get hasRoom(): boolean {
    return this.#out < RAMP_STEP * (1 + this.#answers);
  }

  get hasFailed(): boolean {
    return this.#failures >= RAMP_FAILURES;
  }

  isDone(now: number): boolean {
    return this.#answers >= RAMP_ANSWERS || (now >= this.#endsAt && this.#failures === 0);
  }

  admit(): void {
    this.#out++;
  }

  ended(finding: Finding): void {
    this.#out--;
    if (finding === "good") this.#answers++;
    if (finding === "failed") this.#failures++;
  }
}

/** One spell of sickness, from the proof until the provider has its share back. */
export class Illness {
  readonly probes = new Probes();
  /** Set while it is ramping back up. */
  ramp: Ramp | undefined;
  #slowSince = 0;
  #slowProbes = 0;

  constructor(
    public reason: Sickness,
    /** The position of the attempt that proved it sick. */
    readonly position: number,
    /** It stopped altogether, and has given no good answer to anything sent since. */
    public stopped: boolean,
  ) {}

  /** Notes how a probe ended. True once it has been slow, and no worse, for long enough to be let off. */
  isSlowForGood(finding: Finding, now: number): boolean {
    if (finding === "failed") this.#slowProbes = 0;
    if (finding !== "late") return false;
    if (this.#slowProbes++ === 0) this.#slowSince = now;
    return this.#slowProbes >= NEW_NORMAL_PROBES && now - this.#slowSince >= NEW_NORMAL_MS;
  }
}
