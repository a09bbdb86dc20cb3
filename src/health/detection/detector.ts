import type { AttemptResult } from "../../errors.js";
import { NEVER } from "../types.js";
import type { WatchedAttempt } from "./attempt.js";
import type { AwakeClock } from "./clock.js";
import { Evidence, FAILURE_RATES, LATE_RATES } from "./evidence.js";
import { Latency, lateMsOf } from "./latency.js";
import { PeerSample, type Peers } from "./peers.js";

/** With no other provider to compare with, it takes this many more late attempts. */
const LATE_UNCOMPARED = 24;
/** Peers are compared from the sending of the oldest of this many late attempts. */
const LATE_REMEMBERED = 6;
/** This many bad attempts with no good one after them look like a full stop, not a partial fault. */
const STOPPED_RUN = 4;
/** A pause of ours may have caused a timeout if it took up this much of the attempt. */
const PAUSED_SHARE = 0.1;
/** A provider that has yet to give its first answer is held to this many attempts, */
const UNTRIED_ATTEMPTS = 32;
/** once it has kept the oldest waiting this many times as long as any other provider would. */
const UNTRIED_FACTOR = 4;
/**
 * The least that an attempt must have lasted for its cancellation to count as a timeout: if the provider's own latency
 * is known, if only that of others is, and if nobody has answered yet. Anything shorter may be a caller's haste.
 */
const HUNG_MS = { known: 1000, compared: 300, unknown: 1500 };

/** What an attempt's end says of the provider. */
export type Finding = "good" | "late" | "failed" | "nothing";

/** Told of each attempt that is overdue or has failed, and whether it completes the proof that the provider is sick. */
type BadListener = (attempt: WatchedAttempt, sign: "late" | "failed", proven: boolean, now: number) => void;

/** Watches one provider's attempts, and finds out when it is sick. */
export class Detector {
  readonly latency = new Latency();
  readonly failures = new Evidence(FAILURE_RATES);
  readonly lateness = new Evidence(LATE_RATES);
  /** While false, its attempts neither teach what is usual nor speak for other providers. */
  trusted = true;
  /** What is late by the other processes' answers, until this one has had enough of its own. */
  fleetLateMs = Number.POSITIVE_INFINITY;
  /** When the latest attempts were sent that were answered, answered promptly, answered in time, and bad. */
  readonly latest = { answeredAt: NEVER, promptAt: NEVER, goodAt: NEVER, badAt: NEVER };
  readonly #peer: PeerSample;
  readonly #lateSentAt: number[] = [];
  /** While lateness is proven but not yet known to be this provider's alone. */
  #suspicion: { since: number; uncompared: number } | undefined;
  /** The highest positions of a good answer, and of a failed or late attempt. */
  #lastGood = 0;
  #lastBad = 0;
  #sent = 0;
  /** Attempts not yet judged on time or late, oldest first. */
  #oldest: WatchedAttempt | undefined;
  #newest: WatchedAttempt | undefined;
  /** When an attempt first came back late out of a possible pause, if none has been on time since. */
  #pauseSuspectedAt: number | undefined;

  constructor(
    provider: string,
    private readonly clock: AwakeClock,
    private readonly peers: Peers,
    private readonly onBad: BadListener,
  ) {
    this.#peer = new PeerSample(provider, this.latency);
  }

  get #lateMs(): number {
    const { isSettled, lateMs, usualMs = 0 } = this.latency;
    return isSettled ? lateMs : Math.max(this.fleetLateMs, lateMsOf(usualMs));
  }

  /** Whether its latest attempts have all been bad. */
  get hasStopped(): boolean {
    return this.#lastBad - this.#lastGood >= STOPPED_RUN;
  }

  sent(attempt: WatchedAttempt, now: number): void {
    attempt.position = ++this.#sent;
    attempt.sentAwake = this.clock.read(now);
    if (this.#newest) this.#newest.next = attempt;
    else this.#oldest = attempt;
    this.#newest = attempt;
    this.failures.count(attempt.position, now);
    this.lateness.count(attempt.position, now);
    if (this.trusted) this.peers.observe(this.#peer, attempt);
  }

  /** Counts attempts that are overdue by now. Each attempt is passed once, so the cost is constant per attempt. */
  sweep(now: number): void {
    const awake = this.clock.read(now);
    for (let attempt = this.#oldest; attempt; attempt = this.#oldest) {
      if (attempt.result === undefined && awake - attempt.sentAwake <= this.#lateMs) return;
      this.#oldest = attempt.next;
      attempt.next = undefined;
      if (!this.#oldest) this.#newest = undefined;
      if (attempt.result === undefined) {
        attempt.overdue = true;
        this.lateness.recent.setBad(attempt.position);
        this.#late(attempt, now);
      } else {
        // Here and not as they end, or the first lesson would come from the quickest answers alone.
        this.#learn(attempt, now);
      }
    }
  }

  ended(attempt: WatchedAttempt, result: AttemptResult, now: number): Finding {
    this.sweep(now);
    attempt.durationMs = now - attempt.sentAt;
    // Where calls have deadlines shorter than the timeout, a provider that hangs never times out.
    attempt.result = result === "cancelled" && attempt.durationMs >= this.#hungMs ? "timeout" : result;
    if (attempt.overdue) this.#learn(attempt, now);
    switch (attempt.result) {
      case "ok":
        return this.#answered(attempt, now);
      case "unavailable":
      case "timeout":
        return this.#failed(attempt, now);
      case "cancelled":
        this.#countIfLate(attempt, now);
        return "nothing";
      default:
        return "nothing";
    }
  }

  /** Whether calls are piling up on a provider that may never answer, and has no usual latency to be judged by. */
  isSwamped(now: number): boolean {
    const oldest = this.latest.answeredAt === NEVER ? this.#oldest : undefined;
    if (!oldest || this.#sent - oldest.position < UNTRIED_ATTEMPTS) return false;
    const { promptMs } = this.peers;
    return promptMs !== undefined && this.clock.read(now) - oldest.sentAwake > promptMs * UNTRIED_FACTOR;
  }

  /** Sets aside the evidence of all attempts sent so far. */
  restart(): void {
    this.failures.restart(this.#sent + 1);
    this.lateness.restart(this.#sent + 1);
  }

  get #hungMs(): number {
    const { isSettled, lateMs, usualMs, promptMs } = this.latency;
    if (isSettled) return Math.max(HUNG_MS.known, 2 * lateMs);
    const expectedMs = usualMs === undefined ? this.peers.promptMs : promptMs;
    return expectedMs === undefined ? HUNG_MS.unknown : Math.max(HUNG_MS.compared, UNTRIED_FACTOR * expectedMs);
  }

  #answered(attempt: WatchedAttempt, now: number): Finding {
    const { latest } = this;
    latest.answeredAt = Math.max(latest.answeredAt, attempt.sentAt);
    if (this.#countIfLate(attempt, now)) return "late";
    this.#pauseSuspectedAt = undefined;
    this.#lastGood = Math.max(this.#lastGood, attempt.position);
    latest.goodAt = Math.max(latest.goodAt, attempt.sentAt);
    if (attempt.durationMs <= this.latency.promptMs) latest.promptAt = Math.max(latest.promptAt, attempt.sentAt);
    return "good";
  }

  #failed(attempt: WatchedAttempt, now: number): Finding {
    const pausedMs = attempt.durationMs - (this.clock.read(now) - attempt.sentAwake);
    const mayBePause = attempt.result === "timeout" && !attempt.overdue && pausedMs > attempt.durationMs * PAUSED_SHARE;
    if (mayBePause && this.#isExcused(attempt, now)) return "nothing";
    // A stalled host pauses all its processes at once, so they do not pool what a pause may have caused.
    if (!mayBePause) this.failures.recent.setBad(attempt.position);
    this.#bad(attempt, "failed", this.failures.add(attempt.position), now);
    return "failed";
  }

  /** For an attempt that has ended. True if it was late, whether or not that had been counted already. */
  #countIfLate(attempt: WatchedAttempt, now: number): boolean {
    if (attempt.overdue) return true;
    if (attempt.durationMs <= this.#lateMs) return false;
    if (!this.#isExcused(attempt, now)) this.#late(attempt, now);
    return true;
  }

  /** The attempts caught in one pause of ours count as one. If the next ones fare no better, they count in full. */
  #isExcused(attempt: WatchedAttempt, now: number): boolean {
    if (this.#pauseSuspectedAt !== undefined) return attempt.sentAt < this.#pauseSuspectedAt;
    this.#pauseSuspectedAt = now;
    return false;
  }

  #late(attempt: WatchedAttempt, now: number): void {
    if (this.#lateSentAt.push(attempt.sentAt) > LATE_REMEMBERED) this.#lateSentAt.shift();
    const suspect = this.lateness.add(attempt.position);
    if (!suspect) this.#suspicion = undefined;
    this.#bad(attempt, "late", suspect && this.trusted && this.#isLateAlone(attempt, now), now);
  }

  #bad(attempt: WatchedAttempt, sign: "late" | "failed", proven: boolean, now: number): void {
    this.#lastBad = Math.max(this.#lastBad, attempt.position);
    this.latest.badAt = Math.max(this.latest.badAt, attempt.sentAt);
    this.onBad(attempt, sign, proven, now);
  }

  #isLateAlone(attempt: WatchedAttempt, now: number): boolean {
    this.#suspicion ??= { since: Math.min(...this.#lateSentAt), uncompared: 0 };
    const lateness = this.peers.judge(this.#peer.provider, this.#suspicion.since, now);
    if (lateness === "common") this.lateness.restart(attempt.position + 1);
    return lateness === "alone" || (lateness === "unseen" && ++this.#suspicion.uncompared >= LATE_UNCOMPARED);
  }

  #learn({ result, durationMs }: WatchedAttempt, now: number): void {
    // Its very first answer is taken in any state: the fleet's latency may not be this process's.
    if (result === "ok" && (this.trusted || this.latency.answers === 0)) this.latency.learn(durationMs, now);
  }
}
