import type { AttemptResult } from "../../errors.js";
import type { WatchedAttempt } from "../detection/attempt.js";
import type { FleetOpinion } from "../sharing/opinion.js";
import { NEVER, type Standing, type SuspensionReason } from "../types.js";
import type { SuspensionView } from "../view.js";
import type { Episode } from "./episode.js";
import type { ProcessHealth } from "./process.js";

/** With no `Retry-After`. It is short, so that a call's later rounds find a sole provider open again. */
const DEFAULT_REST_MS = 100;
const MAX_REST_MS = 60_000;
/** A shorter rest is over before other processes hear of it. */
const SHARED_REST_MS = 500;
/** How long a rested provider's probe may stay out before another is sent. */
const RESTED_PROBE_MS = 1500;
/** Between probes of a parked provider. An account takes a person to mend. */
const PARKED_PROBE_MS = 30_000;
/** But keys that have worked may have met a firewall, so their probes start after 1 s, and slow down by this factor. */
const FIRST_KEY_PROBE_MS = 1000;
const KEY_PROBE_GROWTH = 3;

/** The vendor itself has said to stay away: for a rest, or parked until its account is mended. */
export class Suspension {
  /** Undefined while there is none. */
  view: SuspensionView | undefined;
  liftedAt = NEVER;
  /** Attempts up to this number say nothing of the present state. */
  from = 0;
  #hasAnswered = false;
  #turnMs = 0;
  /** The latest probe or refusal, here or elsewhere, that `endsAt` stems from. */
  #lastAt = NEVER;

  constructor(
    private readonly episode: Episode,
    private readonly process: ProcessHealth,
  ) {}

  get state(): "resting" | "parked" | undefined {
    return this.view && (this.view.reason === "throttled" ? "resting" : "parked");
  }

  /** The view, if it is worth telling others. */
  get shared(): SuspensionView | undefined {
    const { view } = this;
    const isBrief = view?.reason === "throttled" && !view.agreed && view.endsAt - view.seenAt < SHARED_REST_MS;
    return isBrief ? undefined : view;
  }

  waitMs(now: number): number | undefined {
    return this.view && Math.max(0, this.view.endsAt - now);
  }

  standing(now: number): Standing {
    const { view } = this;
    if (!view || now >= view.endsAt + this.#turnMs) return "healthy";
    if (view.reason !== "throttled") return "parked";
    // Its rest is over, so a call with nowhere else to go need not be refused while a probe is out.
    return view.probing || now >= view.endsAt ? "sick" : "resting";
  }

  admit(attempt: WatchedAttempt, now: number): void {
    const { view } = this;
    if (!view || now < view.endsAt) return;
    const isShared = this.shared !== undefined;
    attempt.probe = view.probing = true;
    view.probedAt = this.#lastAt = now;
    view.endsAt = now + (view.reason === "throttled" ? RESTED_PROBE_MS : this.#parkedMs(view, now));
    if (isShared) this.process.listener.onNews("change");
  }

  /** The probe never put the question, so the next call may. */
  returnProbe(now: number): void {
    if (this.view?.probing) this.view.endsAt = now;
  }

  ended(attempt: WatchedAttempt, result: AttemptResult, now: number, retryAfterMs: number | undefined): void {
    const { state } = this;
    const isCurrent = attempt.number > this.from;
    if (result === "ok") this.#hasAnswered = true;
    if (result === "out_of_credit" || result === "unauthorized") {
      if (!isCurrent && state !== "resting") return;
      this.#refused(result, now, (view) => this.#parkedMs(view, now));
      this.episode.parked(result, now);
    } else if (result === "throttled") {
      const askedMs = retryAfterMs !== undefined && retryAfterMs >= 0 ? retryAfterMs : DEFAULT_REST_MS;
      if (state !== "parked") this.#refused(result, now, () => Math.min(askedMs, MAX_REST_MS));
    } else if (state && isCurrent) {
      // A rested provider that fails in some other way is no longer throttling, and is judged like any other.
      const failed = result === "unavailable" || result === "timeout";
      if (result === "ok" || (failed && state === "resting")) this.#lift(now);
    }
  }

  /** Its row was edited. */
  free(): void {
    if (this.state !== "parked") return;
    this.view = undefined;
    this.from = this.process.attempts;
  }

  follow(verdict: FleetOpinion["suspension"], now: number): void {
    const reason = verdict?.trouble.reason;
    // Keys are a process's own. Rests and credit are the account's, so one process's word is enough for them.
    const applies = reason !== "unauthorized" || (verdict?.agreed && (this.#hasAnswered || this.state === "parked"));
    if (!verdict || !applies) {
      this.#leave(now);
      return;
    }
    const { trouble, probed, sinceAt, agreed, turnMs } = verdict;
    if (!this.view || (this.state === "resting" && reason !== "throttled")) {
      if (trouble.seenAt <= this.liftedAt) return;
      this.view = { ...trouble, sinceAt, seenAt: NEVER, probedAt: NEVER, repeated: false };
      this.from = this.process.attempts;
      this.#lastAt = NEVER;
    }
    const { view } = this;
    if (view.reason !== "throttled") this.episode.follow(now);
    view.agreed = agreed;
    view.repeated &&= !agreed;
    this.#turnMs = turnMs;
    if (probed.reason !== view.reason || probed.probedAt < this.#lastAt) return;
    const keepsLonger = view.reason === "throttled" && !view.probing && view.endsAt > probed.endsAt;
    this.#lastAt = probed.probedAt;
    if (!keepsLonger) Object.assign(view, { endsAt: probed.endsAt, probing: probed.probing });
    // The few that were refused may have the key of another account, so one whose key has worked soon tries it.
    if (view.reason === "out_of_credit" && !agreed && view.seenAt === NEVER && this.#hasAnswered)
      view.endsAt = Math.min(view.endsAt, probed.probedAt + FIRST_KEY_PROBE_MS);
  }

  /** Another process has had an answer, or the others cannot be heard. */
  #leave(now: number): void {
    const { view } = this;
    this.#turnMs = 0;
    if (view?.seenAt === NEVER) this.view = undefined;
    else if (view?.agreed) Object.assign(view, { agreed: false, endsAt: Math.min(view.endsAt, now) });
  }

  #parkedMs({ reason, sinceAt }: SuspensionView, now: number): number {
    if (reason !== "unauthorized" || !this.#hasAnswered) return PARKED_PROBE_MS;
    return Math.min(Math.max(KEY_PROBE_GROWTH * (now - sinceAt), FIRST_KEY_PROBE_MS), PARKED_PROBE_MS);
  }

  #refused(reason: SuspensionReason, now: number, waitMs: (view: SuspensionView) => number): void {
    const known = this.view?.reason === reason ? this.view : undefined;
    const fresh = { reason, sinceAt: now, provedAt: now, agreed: false, probing: false, endsAt: now };
    const { agreed } = known ?? fresh;
    const view = { ...(known ?? fresh), seenAt: now, probedAt: now, repeated: known !== undefined && !agreed };
    view.endsAt = Math.max(view.probing ? now : view.endsAt, now + waitMs(view));
    view.probing = false;
    this.view = view;
    this.from = this.process.attempts;
    this.#lastAt = now;
    if (this.shared) this.process.listener.onNews("change");
  }

  #lift(now: number): void {
    if (this.state === "parked" || this.#turnMs > 0 || now - (this.view?.sinceAt ?? now) >= SHARED_REST_MS)
      this.process.listener.onNews("change");
    this.view = undefined;
    this.liftedAt = now;
    this.#turnMs = 0;
  }
}
