import type { WatchedAttempt } from "../detection/attempt.js";
import type { Detector, Finding } from "../detection/detector.js";
import type { FleetOpinion } from "../sharing/opinion.js";
import { OWN_WORD_MS } from "../sharing/verdict.js";
import { NEVER, type SicknessReason } from "../types.js";
import type { SicknessView } from "../view.js";
import type { Episode } from "./episode.js";
import type { ProcessHealth } from "./process.js";
import { Probes, Ramp } from "./recovery.js";

/** A provider that answers every probe late for this long, and at least this often, has a new usual latency. */
const NEW_NORMAL_MS = 15_000;
const NEW_NORMAL_PROBES = 8;
/** Two processes' clocks agree only roughly, so times this close are taken for the same event. */
const SAME_MS = 100;
/** For this long after its own probe has disproved the others, a process waits for evidence of its own. */
const SPARED_MS = 30_000;

type SicknessProof = Pick<SicknessView, "reason" | "sinceAt" | "seenAt" | "stopped"> & Partial<SicknessView>;

const reasonOf = ({ result }: WatchedAttempt): SicknessReason => (result === "timeout" ? "hanging" : "failing");

/** One provider's way from healthy to sick, through probes and a ramp, and back. */
export class Sickness {
  /** Undefined while it is healthy. */
  view: SicknessView | undefined;
  healthySince = NEVER;
  relearntAt = NEVER;
  #probes = new Probes();
  #ramp: Ramp | undefined;
  /** Attempts up to this number say nothing of the present stage. */
  #stageFrom = 0;
  /** When its probe was last answered in a sickness that only other processes had seen. */
  #sparedAt = NEVER;
  #slowElsewhere: FleetOpinion["slow"] | undefined;

  constructor(
    private readonly detector: Detector,
    private readonly episode: Episode,
    private readonly process: ProcessHealth,
  ) {}

  get isWrong(): boolean {
    return this.view?.reason === "wrong_answers";
  }

  get hasRoom(): boolean {
    return this.#ramp?.hasRoom !== false;
  }

  /** Sick, with no probe due. */
  isOut(now: number): boolean {
    return this.#isSick && !this.#probes.isDue(now, this.process.attempts);
  }

  waitMs(now: number): number | undefined {
    return this.#isSick ? this.#probes.waitMs(now) : undefined;
  }

  catchUp(now: number): void {
    if (this.#ramp?.isDone(now)) this.#cure(now);
  }

  admit(attempt: WatchedAttempt, now: number): void {
    if (this.#ramp) this.#ramp.out++;
    else if (this.view && this.#probes.isDue(now, attempt.number)) {
      attempt.probe = true;
      this.view.probedAt = now;
      this.#scheduleProbe(now);
      this.process.listener.onNews("change");
    }
  }

  /** The probe never put the question, so the next call may. */
  returnProbe(now: number): void {
    this.#probes.hasten(now);
  }

  onBad(attempt: WatchedAttempt, sign: "late" | "failed", proven: boolean, now: number): void {
    if (proven && !this.#isSick) {
      const reason = sign === "late" ? "hanging" : reasonOf(attempt);
      const { sentAt } = attempt;
      this.fall({ reason, sinceAt: sentAt, seenAt: sentAt, stopped: this.detector.hasStopped }, now);
    }
    if (!this.view || this.#ramp || this.isWrong) return;
    const isProbe = attempt.number > this.#stageFrom;
    if (isProbe) this.#seen(this.view, attempt.sentAt);
    // Lateness moves traffic at once, but may be a hiccup. Nobody is told until a failure or a late probe bears it out.
    if (sign === "failed" || isProbe) this.episode.down(this.view.reason, now);
  }

  ended(attempt: WatchedAttempt, finding: Finding, now: number): void {
    const { view } = this;
    if (!view) return;
    if (attempt.number <= this.#stageFrom) {
      if (finding === "good" && attempt.sentAt > view.seenAt && view.seenAt > NEVER) view.stopped = false;
      if (finding !== "late" || view.reason !== "hanging") return;
      // What seemed to hang has come back: see at once whether the hiccup is over.
      view.reason = "slow";
      this.#probes.hasten(now);
      return;
    }
    if (this.#ramp) this.#ramp.out--;
    // That a provider with wrong answers has answered in time proves nothing.
    if (!this.isWrong || finding === "failed") this.count(finding, reasonOf(attempt), attempt.sentAt, now);
  }

  /** Counts a probe or an attempt of the ramp. `reason` is what it would be sick of, if that has failed. */
  count(finding: Finding, reason: SicknessReason, sentAt: number, now: number): void {
    const { view } = this;
    if (!view || finding === "nothing") return;
    if (this.#ramp) {
      this.#ramp.count(finding);
      view.ramp = { ...view.ramp, answers: this.#ramp.answers, ...(finding === "failed" && { failedAt: now }) };
      if (view.agreed) this.process.listener.onNews("evidence");
      if (!this.#ramp.hasFailed) return;
      this.fall({ reason, sinceAt: sentAt, seenAt: sentAt, stopped: false }, now);
      this.episode.down(view.reason, now);
    } else if (finding === "good") {
      if (view.seenAt === NEVER) this.#sparedAt = now;
      // One process's word was all that there was against it.
      if (view.seenAt === NEVER && !view.agreed) this.#cure(now);
      else this.#beginRamp(view, now, now);
    } else if (this.isWrong) {
      if (reason === "wrong_answers") this.#seen(view, sentAt);
    } else if (this.#isSlowForGood(view, finding, now)) {
      this.relearntAt = now;
      this.#acceptLatency(view, now);
    } else {
      view.reason = finding === "late" ? "slow" : reason;
    }
  }

  /** From healthy or from the ramp; or from any sickness to `wrong_answers`, which no other reason replaces. */
  fall(proof: SicknessProof, now: number): void {
    const { view } = this;
    const fresh = { provedAt: now, probedAt: NEVER, agreed: false, repeated: false, recovering: false };
    if (!view) this.#probes = new Probes();
    const isNewlyWrong = proof.reason === "wrong_answers" && !this.isWrong;
    const ramp = { startedAt: NEVER, answers: 0, failedAt: NEVER };
    const fallen = view ?? { ...fresh, ramp, slowProbes: 0, slowSinceAt: NEVER, ...proof };
    this.view = Object.assign(fallen, {
      ...proof,
      provedAt: proof.provedAt ?? now,
      reason: this.isWrong ? "wrong_answers" : proof.reason,
      sinceAt: isNewlyWrong ? proof.sinceAt : fallen.sinceAt,
      stopped: fallen.stopped && proof.reason !== "wrong_answers",
    });
    this.#enterStage(fallen, undefined);
    this.#scheduleProbe(fallen.provedAt);
    if (isNewlyWrong && proof.seenAt > NEVER) this.episode.down("wrong_answers", now);
  }

  /** `goodAt` is this process's latest attempt that speaks against the fleet's verdict. */
  follow(opinion: FleetOpinion | undefined, goodAt: number, now: number): void {
    const { proof, sickness: verdict, slow, relearntAt = NEVER } = opinion ?? {};
    this.#slowElsewhere = slow;
    if (proof && (!this.#isSick || (proof.reason === "wrong_answers" && !this.isWrong))) {
      const { reason, sinceAt, ownAt, stopped } = proof;
      this.fall({ reason, sinceAt, seenAt: ownAt, stopped, agreed: true }, now);
      return;
    }
    if (this.view?.agreed && this.#isSick && !this.isWrong && relearntAt > this.view.provedAt) {
      this.#acceptLatency(this.view, now);
      return;
    }
    if (verdict) this.#join(verdict, goodAt, now);
    else if (this.view) this.#leave(this.view, now);
    if (opinion && this.view?.agreed) this.#followRamp(this.view, opinion.ramp, now);
  }

  get #isSick(): boolean {
    return this.view !== undefined && !this.#ramp;
  }

  /** Where many processes share a broken route, one that has found its own to work does not follow them again. */
  #isSpared(now: number): boolean {
    return now - this.#sparedAt < SPARED_MS;
  }

  #join(verdict: NonNullable<FleetOpinion["sickness"]>, goodAt: number, now: number): void {
    const { trouble, probed, sinceAt, agreed, turnMs } = verdict;
    const { reason, stopped, provedAt } = trouble;
    const isWrong = reason === "wrong_answers";
    if (this.view ? isWrong && agreed && !this.isWrong : !trouble.recovering && provedAt > this.healthySince) {
      const { badAt } = this.detector.latest;
      const concurs = !isWrong && badAt > Math.max(goodAt, now - OWN_WORD_MS);
      if (!concurs && (!agreed || this.#isSpared(now)) && goodAt > now - OWN_WORD_MS) return;
      this.fall({ reason, sinceAt, provedAt, seenAt: concurs ? badAt : NEVER, stopped, agreed }, now);
      // One process may be alone with its trouble, so this one's next call finds out.
      if (!agreed && !concurs) this.#probes.hasten(now);
    }
    if (!this.view || !agreed) return;
    this.view.agreed = true;
    this.view.repeated = false;
    if (this.view.seenAt === NEVER && !this.isWrong) this.view.reason = reason;
    this.episode.follow(now);
    this.#probes.turnMs = turnMs;
    if (probed.probedAt > this.#probes.lastAt + SAME_MS) this.#scheduleProbe(probed.probedAt);
  }

  /** Another process has had a good answer, or the others cannot be heard. */
  #leave(view: SicknessView, now: number): void {
    if (this.#ramp ? view.agreed && this.#ramp.isClean : view.seenAt === NEVER) this.#cure(now);
    else if (view.agreed) this.#probes.hasten(now);
    view.agreed = false;
    this.#probes.turnMs = undefined;
  }

  #seen(view: SicknessView, at: number): void {
    view.seenAt = Math.max(view.seenAt, at);
    view.repeated = !view.agreed;
    this.process.listener.onNews("evidence");
  }

  #isSlowForGood(view: SicknessView, finding: Finding, now: number): boolean {
    if (finding === "failed") view.slowProbes = 0;
    if (finding !== "late") return false;
    if (view.slowProbes++ === 0) view.slowSinceAt = now;
    const { probes = 0, sinceAt = now } = this.#slowElsewhere ?? {};
    return view.slowProbes + probes >= NEW_NORMAL_PROBES && now - Math.min(view.slowSinceAt, sinceAt) >= NEW_NORMAL_MS;
  }

  #acceptLatency(view: SicknessView, now: number): void {
    this.detector.latency.forget();
    this.#beginRamp(view, now, now);
  }

  #beginRamp(view: SicknessView, startedAt: number, now: number): void {
    view.ramp = { ...view.ramp, startedAt, answers: 0 };
    this.#enterStage(view, new Ramp(now, view.stopped));
  }

  /** All processes ramp up after one's good probe, and count their answers and failures together. */
  #followRamp(view: SicknessView, { startedAt, answers, failedAt }: FleetOpinion["ramp"], now: number): void {
    if (!this.#ramp && startedAt > Math.max(view.provedAt, view.ramp.startedAt + SAME_MS))
      this.#beginRamp(view, startedAt, now);
    this.#ramp?.follow(answers, failedAt.filter((at) => at > view.ramp.startedAt).length);
    if (!this.#ramp?.hasFailed || (this.#ramp.isClean && this.#isSpared(now))) return;
    const seenAt = Math.max(view.seenAt, view.ramp.failedAt);
    this.fall({ reason: view.reason, sinceAt: now, seenAt, stopped: false }, now);
  }

  #enterStage(view: SicknessView, ramp: Ramp | undefined): void {
    this.#ramp = ramp;
    view.recovering = this.detector.trusted = ramp !== undefined;
    this.#stageFrom = this.process.attempts;
    this.detector.restart();
    if (Math.max(view.seenAt, view.probedAt) > NEVER) this.process.listener.onNews("change");
  }

  #cure(now: number): void {
    if (this.view && Math.max(this.view.seenAt, this.view.probedAt) > NEVER) this.process.listener.onNews("change");
    this.view = this.#ramp = undefined;
    this.detector.trusted = true;
    this.healthySince = now;
  }

  #scheduleProbe(at: number): void {
    this.#probes.schedule(at, this.process.attempts, this.detector.latency.usualMs);
  }
}
