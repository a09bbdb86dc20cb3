import type { AttemptResult } from "../../errors.js";
import { AnswerDetector } from "../detection/answers.js";
import { type AttemptWatcher, WatchedAttempt } from "../detection/attempt.js";
import { Detector } from "../detection/detector.js";
import type { FleetOpinion } from "../sharing/opinion.js";
import {
  type HealthKey,
  type HealthReport,
  NEVER,
  type ProviderHealth,
  type Standing,
  type TrackedAttempt,
} from "../types.js";
import type { ProviderView } from "../view.js";
import { Episode } from "./episode.js";
import type { ProcessHealth } from "./process.js";
import { Sickness } from "./sickness.js";
import { Suspension } from "./suspension.js";

/** What one answer weighs in the recent latency. */
const RECENT_WEIGHT = 0.1;

/** One product of one provider: healthy, sick or recovering, with a rest or parking laid over any of them. */
export class Tracker implements ProviderHealth, AttemptWatcher {
  latencyMs: number | undefined;
  /** When a call last considered it, and when the latest attempt was sent that went well while it was healthy. */
  wantedAt = NEVER;
  wellAt = NEVER;
  inFlight = 0;
  readonly #detector: Detector;
  readonly #episode: Episode;
  readonly #sickness: Sickness;
  readonly #suspension: Suspension;
  readonly #answers: AnswerDetector;
  #matchedAt = NEVER;
  #isIdentity = false;

  constructor(
    readonly key: HealthKey,
    private readonly process: ProcessHealth,
  ) {
    const { clock, peers, listener, random } = process;
    this.#detector = new Detector(key.provider, clock, peers, (attempt, sign, proven, now) => {
      this.#sickness.onBad(attempt, sign, proven, now);
      if (this.#detector.failures.recent.isQuiet(now)) listener.onNews("evidence");
    });
    this.#episode = new Episode((change) => listener.onChange(key, change));
    this.#sickness = new Sickness(this.#detector, this.#episode, process);
    this.#suspension = new Suspension(this.#episode, process);
    this.#answers = new AnswerDetector(random);
  }

  standing(now: number): Standing {
    this.wantedAt = now;
    this.catchUp(now);
    const suspended = this.#suspension.standing(now);
    if (suspended !== "healthy") return suspended;
    return this.#sickness.isOut(now) ? "sick" : "healthy";
  }

  restMs(now: number): number {
    return this.#suspension.state === "resting" ? (this.#suspension.waitMs(now) ?? 0) : 0;
  }

  admit(now: number, lastResort: boolean): TrackedAttempt | undefined {
    if (!lastResort && (!this.#sickness.hasRoom || this.#detector.isSwamped(now))) return undefined;
    const attempt = new WatchedAttempt(this, ++this.process.attempts);
    this.inFlight++;
    this.#suspension.admit(attempt, now);
    this.#sickness.admit(attempt, now);
    this.process.listener.onAttempt();
    return attempt;
  }

  free(): void {
    this.#suspension.free();
  }

  onSent(attempt: WatchedAttempt, now: number): void {
    this.#detector.sent(attempt, now);
  }

  onEnd(attempt: WatchedAttempt, result: AttemptResult, now: number, retryAfterMs: number | undefined): void {
    const sickness = this.#sickness;
    const suspension = this.#suspension;
    this.inFlight--;
    const wasSent = attempt.position > 0;
    const finding = wasSent ? this.#detector.ended(attempt, result, now) : "nothing";
    if (attempt.probe && (!wasSent || result === "unsupported" || result === "rejected")) {
      suspension.returnProbe(now);
      sickness.returnProbe(now);
    }
    suspension.ended(attempt, result, now, retryAfterMs);
    sickness.ended(attempt, finding, now);
    this.catchUp(now);
    if (result !== "ok") return;
    this.latencyMs ??= attempt.durationMs;
    this.latencyMs += (attempt.durationMs - this.latencyMs) * RECENT_WEIGHT;
    if (sickness.view || suspension.view || attempt.number <= suspension.from) return;
    this.#episode.well(Math.max(sickness.healthySince, suspension.liftedAt), now);
  }

  /** Notes a call's first answer, and says whether to put it to a second provider. */
  answered(source: string, negative: boolean, now: number): boolean {
    const answers = this.#answers;
    const sickness = this.#sickness;
    this.#isIdentity = true;
    if (!negative) {
      if (sickness.isWrong) sickness.count("good", "wrong_answers", now, now);
      else answers.matched(source, now);
      this.catchUp(now);
      if (!sickness.isWrong) this.#matchedAt = now;
      return false;
    }
    if (sickness.isWrong) return true;
    if (answers.sendsBadData(source, now)) return answers.isSampled();
    if (answers.recent.isQuiet(now)) this.process.listener.onNews("evidence");
    return answers.refused(now);
  }

  /** Notes what a second provider said of one of its negative answers. */
  checked(source: string, outcome: Parameters<AnswerDetector["checked"]>[1], now: number): void {
    const answers = this.#answers;
    const sickness = this.#sickness;
    if (sickness.isWrong) {
      answers.restart();
      if (outcome === "contradicted") sickness.count("failed", "wrong_answers", now, now);
      return;
    }
    if (outcome !== "unchecked" && answers.isSuspect(now)) this.process.listener.onNews("evidence");
    answers.checked(source, outcome, now);
    if (!answers.isProven) return;
    sickness.fall({ reason: "wrong_answers", sinceAt: answers.jumpAt, seenAt: now, stopped: false }, now);
    answers.restart();
  }

  /** As the second provider, it has confirmed a negative answer. False if its word is worth nothing. */
  confirms(source: string, now: number): boolean {
    if (this.#sickness.isWrong) return false;
    this.#answers.confirm(source, now);
    return true;
  }

  /** Finds attempts that have become late, and ends a ramp whose time is up. */
  catchUp(now: number): void {
    this.#detector.sweep(now);
    this.#sickness.catchUp(now);
    if (!this.#sickness.view) this.wellAt = this.#detector.latest.goodAt;
  }

  /** Acts on what the other processes have seen. With no opinion, it goes on by its own view. */
  follow(opinion: FleetOpinion | undefined, now: number): void {
    const isWrong = opinion?.sickness?.trouble.reason === "wrong_answers";
    this.#detector.fleetLateMs = opinion?.lateMs ?? Number.POSITIVE_INFINITY;
    this.#answers.follow(opinion?.answers);
    this.#suspension.follow(opinion?.suspension, now);
    this.#sickness.follow(opinion, isWrong ? this.#matchedAt : this.#detector.latest.goodAt, now);
    if (this.#sickness.isWrong) this.#answers.restart();
  }

  view(now: number): ProviderView {
    const { latest, latency, failures, lateness } = this.#detector;
    const sickness = this.#sickness.view;
    const suspension = this.#suspension.shared;
    return {
      provider: this.key.provider,
      product: this.key.product,
      viewAt: now,
      wantedAt: this.wantedAt,
      answeredAt: latest.answeredAt,
      promptAt: latest.promptAt,
      wellAt: this.wellAt,
      matchedAt: this.#matchedAt,
      relearntAt: this.#sickness.relearntAt,
      latency: { usualMs: latency.usualMs ?? 0, answers: Math.min(latency.answers, 100) },
      failed: failures.recent.sample(),
      late: lateness.recent.sample(),
      answers: this.#isIdentity ? this.#answers.view(now) : undefined,
      sickness: sickness && { ...sickness },
      suspension: suspension && { ...suspension },
    };
  }

  report(now: number): HealthReport {
    this.catchUp(now);
    const sickness = this.#sickness.view;
    return {
      ...this.key,
      state: this.#suspension.state ?? (sickness ? (sickness.recovering ? "recovering" : "sick") : "healthy"),
      reason: (this.#suspension.view ?? sickness)?.reason ?? null,
      usualLatencyMs: this.#detector.latency.usualMs ?? null,
      inFlight: this.inFlight,
      retryInMs: this.#suspension.waitMs(now) ?? this.#sickness.waitMs(now) ?? null,
    };
  }
}
