import type { AttemptResult } from "../errors.js";

/** Where a provider comes in the router's order. Resting and parked providers are skipped. */
export type Standing = "healthy" | "sick" | "resting" | "parked";

/** Why a provider is sick. */
export type Sickness = "hanging" | "slow" | "failing";

/** Why a provider is parked. */
export type AccountFault = "out_of_credit" | "unauthorized";

/** The start or the end of an episode. `recovered` also follows `parked`. */
export type HealthChange =
  | { provider: string; type: "down"; reason: Sickness }
  | { provider: string; type: "recovered" }
  | { provider: string; type: "parked"; reason: AccountFault };

/** What this process has learnt about one provider. */
export interface HealthReport {
  provider: string;
  state: "healthy" | "recovering" | "sick" | "resting" | "parked";
  /** Why it is not healthy. */
  reason: string | null;
  usualLatencyMs: number | null;
  inFlight: number;
  /** Until the next probe or the rest's end. */
  retryInMs: number | null;
}

/** One provider's health. Every `now` is a monotonic time in ms. */
export interface ProviderHealth {
  /** Also `"healthy"` when a probe is due and unclaimed. */
  standing(now: number): Standing;
  /** Call at once after a pick. While ramping up it may turn the call away, but never a last resort. */
  claim(now: number, lastResort: boolean): TrackedAttempt | undefined;
  /** Its row was edited: un-park it. */
  free(): void;
  /** Recent typical latency. */
  readonly latencyMs: number | undefined;
  report(now: number): HealthReport;
}

/** One attempt, from the pick to its end. */
export interface TrackedAttempt {
  /** The request leaves now. */
  sent(now: number): void;
  /** Call exactly once; with `"cancelled"` if it was never sent. */
  end(result: AttemptResult, now: number, retryAfterMs?: number): void;
}
