import type { AttemptResult } from "../errors.js";

/** A time that is before all others, and that JSON can carry. */
export const NEVER = -1e15;

export const SICKNESS_REASONS = ["hanging", "slow", "failing", "wrong_answers"] as const;
export type SicknessReason = (typeof SICKNESS_REASONS)[number];

/** Why a provider is resting (`throttled`) or parked. */
export const SUSPENSION_REASONS = ["throttled", "out_of_credit", "unauthorized"] as const;
export type SuspensionReason = (typeof SUSPENSION_REASONS)[number];

/** Where a provider comes in the router's order. Resting and parked providers are skipped. */
export type Standing = "healthy" | "sick" | "resting" | "parked";

export type HealthState = Standing | "recovering";

/** Health is kept apart for each product of a provider. */
export interface HealthKey {
  readonly provider: string;
  readonly product: string;
}

export const keyOf = ({ provider, product }: HealthKey) => `${provider}\t${product}`;

/** The start or the end of an episode. `recovered` also follows `parked`. */
export type HealthChange =
  { type: "down"; reason: SicknessReason } | { type: "parked"; reason: SuspensionReason } | { type: "recovered" };

/** How this process treats one product of one provider. */
export interface HealthReport extends HealthKey {
  state: HealthState;
  /** Why it is not healthy. */
  reason: string | null;
  usualLatencyMs: number | null;
  inFlight: number;
  /** Until the next probe or the rest's end. */
  retryInMs: number | null;
}

/** The health of one product of one provider. Every `now` is a monotonic time in ms. */
export interface ProviderHealth {
  /** Also `"healthy"` when a probe is due and nobody has taken it. */
  standing(now: number): Standing;
  /** Call at once after a pick. While ramping up it may turn the call away, but never a last resort. */
  admit(now: number, lastResort: boolean): TrackedAttempt | undefined;
  /** Its row was edited: un-park it. */
  free(): void;
  /** Recent typical latency. */
  readonly latencyMs: number | undefined;
  /** What is left of its rest; 0 if it is not resting. */
  restMs(now: number): number;
  report(now: number): HealthReport;
}

/** One attempt, from the pick to its end. */
export interface TrackedAttempt {
  /** The request leaves now. */
  sent(now: number): void;
  /** Call exactly once; with `"cancelled"` if it was never sent. */
  end(result: AttemptResult, now: number, retryAfterMs?: number): void;
}

/** What a process has seen that others may want to hear of. Idle processes are woken for a `change`. */
export type News = "evidence" | "change";
