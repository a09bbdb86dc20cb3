import type { AttemptResult } from "../errors.js";
import type { AwakeClock } from "./clock.js";
import { Evidence } from "./evidence.js";
import type { Flight } from "./flight.js";
import { Latency } from "./latency.js";
import { Witness, type Witnesses } from "./witnesses.js";

/** Four failures in a row prove a clean provider sick, as do five or six among twenty. */
const FAILURE_RATES = { sick: 0.3, least: 0.01, most: 0.1 };
/** Seven late attempts in a row do. Lateness is weaker evidence, because every vendor has a tail. */
const LATE_RATES = { sick: 0.8, least: 0.1, most: 0.3 };
/** With no other provider to compare with, it takes this many more. */
const LATE_UNWITNESSED = 24;
/** Witnesses are heard from the sending of the oldest of this many late attempts. */
const LATE_REMEMBERED = 6;
/** This many bad attempts with no good one after them look like a full stop, not a partial fault. */
const STOPPED_RUN = 4;
/** A pause of ours may have caused a timeout if it took up this much of the attempt. */
const PAUSED_SHARE = 0.1;
/** A provider that has yet to give its first answer is held to this many attempts, */
const UNTRIED_ATTEMPTS = 32;
/** once it has kept the oldest waiting this many times as long as any other provider would. */
const UNTRIED_PATIENCE = 4;

/** What an attempt's end says of the provider. */
export type Finding = "good" | "late" | "failed" | "nothing";

/** What is wrong with an attempt. */
export type Sign = "late" | "failed";

/** Told of each attempt that is overdue or has failed, and whether it completes the proof that the provider is sick. */
type OnBad = (flight: Flight, sign: Sign, proven: boolean, now: number) => void;

/** Watches one provider's attempts, and finds out when it is sick. */
export class Detector {
  readonly latency = new Latency();
  /** While false, its attempts neither teach what is usual nor speak for other providers. */
  trusted = true;
  readonly #witness = new Witness(this.latency);
  readonly #failures = new Evidence(FAILURE_RATES);
  readonly #lateness = new Evidence(LATE_RATES);
  readonly #lateSentAt: number[] = [];
  /** While lateness is proven but not yet known to be this provider's alone. */
  #suspicion: { since: number; unwitnessed: number } | undefined;
  /** The highest positions of a good answer, and of a failed or late attempt. */
  #lastGood = 0;
  #lastBad = 0;
  #sent = 0;
  #answered = false;
  /** Attempts not yet judged on time or late, oldest first. */
  #oldest: Flight | undefined;
  #newest: Flight | undefined;
  /** When an attempt first came back late out of a possible pause, if none has been on time since. */
  #doubtedAt: number | undefined;

  constructor(
    private readonly clock: AwakeClock,
    private readonly witnesses: Witnesses,
    private readonly onBad: OnBad,
  ) {}

  sent(flight: Flight, now: number): void {
    flight.position = ++this.#sent;
    flight.sentAwake = this.clock.read(now);
    if (this.#newest) this.#newest.next = flight;
    else this.#oldest = flight;
    this.#newest = flight;
    this.#failures.count(flight.position);
    this.#lateness.count(flight.position);
    if (this.trusted) this.witnesses.observe(this.#witness, flight);
  }

  /** Counts attempts that are overdue by now. Each attempt is passed once, so the cost is constant per attempt. */
  sweep(now: number): void {
    const awake = this.clock.read(now);
    for (let flight = this.#oldest; flight; flight = this.#oldest) {
      if (flight.result === undefined && awake - flight.sentAwake <= this.latency.lateMs) return;
      this.#oldest = flight.next;
      flight.next = undefined;
      if (!this.#oldest) this.#newest = undefined;
      if (flight.result === undefined) {
        flight.overdue = true;
        this.#late(flight, now);
      } else {
        // Here and not as they end, or the first lesson would come from the quickest answers alone.
        this.#learn(flight, now);
      }
    }
  }

  ended(flight: Flight, result: AttemptResult, now: number): Finding {
    this.sweep(now);
    flight.result = result;
    flight.durationMs = now - flight.sentAt;
    if (flight.overdue) this.#learn(flight, now);
    if (result === "ok") return this.#answer(flight, now);
    if (result !== "unavailable" && result !== "timeout") return "nothing";
    if (result === "timeout" && !flight.overdue) {
      const pausedMs = flight.durationMs - (this.clock.read(now) - flight.sentAwake);
      if (pausedMs > flight.durationMs * PAUSED_SHARE && this.#excuse(flight, now)) return "nothing";
    }
    this.#bad(flight, "failed", this.#failures.add(flight.position), now);
    return "failed";
  }

  /** Whether calls are piling up on a provider that may never answer, and has no usual latency to be judged by. */
  isSwamped(now: number): boolean {
    if (this.#answered || !this.#oldest || this.#sent - this.#oldest.position < UNTRIED_ATTEMPTS) return false;
    const { promptMs } = this.witnesses;
    const waitedMs = this.clock.read(now) - this.#oldest.sentAwake;
    return promptMs !== undefined && waitedMs > promptMs * UNTRIED_PATIENCE;
  }

  /** Whether its latest attempts have all been bad. */
  get hasStopped(): boolean {
    return this.#lastBad - this.#lastGood >= STOPPED_RUN;
  }

  /** Sets aside the evidence of all attempts sent so far. */
  restart(): void {
    this.#failures.restart(this.#sent + 1);
    this.#lateness.restart(this.#sent + 1);
  }

  #answer(flight: Flight, now: number): Finding {
    this.#answered = true;
    if (flight.overdue) return "late";
    if (flight.durationMs <= this.latency.lateMs) {
      this.#doubtedAt = undefined;
      this.#lastGood = Math.max(this.#lastGood, flight.position);
      return "good";
    }
    if (!this.#excuse(flight, now)) this.#late(flight, now);
    return "late";
  }

  /**
   * When all is quiet, a pause of ours looks just like every caller waiting on the vendor. So the attempts caught in
   * one such silence count as one. If the next ones fare no better, the doubt is over and they count in full.
   */
  #excuse(flight: Flight, now: number): boolean {
    if (this.#doubtedAt !== undefined) return flight.sentAt < this.#doubtedAt;
    this.#doubtedAt = now;
    return false;
  }

  #late(flight: Flight, now: number): void {
    if (this.#lateSentAt.push(flight.sentAt) > LATE_REMEMBERED) this.#lateSentAt.shift();
    const suspect = this.#lateness.add(flight.position);
    if (!suspect) this.#suspicion = undefined;
    this.#bad(flight, "late", suspect && this.trusted && this.#isLateAlone(flight, now), now);
  }

  #bad(flight: Flight, sign: Sign, proven: boolean, now: number): void {
    this.#lastBad = Math.max(this.#lastBad, flight.position);
    this.onBad(flight, sign, proven, now);
  }

  #isLateAlone(flight: Flight, now: number): boolean {
    this.#suspicion ??= { since: Math.min(...this.#lateSentAt), unwitnessed: 0 };
    const verdict = this.witnesses.judge(this.#witness, this.#suspicion.since, now);
    if (verdict === "common") this.#lateness.restart(flight.position + 1);
    return verdict === "alone" || (verdict === "unseen" && ++this.#suspicion.unwitnessed >= LATE_UNWITNESSED);
  }

  #learn(flight: Flight, now: number): void {
    if (flight.result === "ok" && this.trusted) this.latency.learn(flight.durationMs, now);
  }
}
