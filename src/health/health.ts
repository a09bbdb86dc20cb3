import type { AttemptResult } from "../errors.js";

/** Where a provider comes in the router's order. Resting and parked providers are skipped. */
export type Standing = "healthy" | "sick" | "resting" | "parked";

/** The start or the end of an episode. `recovered` also follows `parked`. */
export type HealthChange =
  | { provider: string; type: "down"; reason: "hanging" | "slow" | "failing" }
  | { provider: string; type: "recovered" }
  | { provider: string; type: "parked"; reason: "out_of_credit" | "unauthorized" };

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
  claim(now: number, lastResort: boolean): Ticket | undefined;
  /** Its row was edited: un-park it. */
  free(): void;
  /** Recent typical latency. */
  readonly latencyMs: number | undefined;
  report(now: number): HealthReport;
}

/** One attempt, from the pick to its end. */
export interface Ticket {
  /** The request leaves now. */
  sent(now: number): void;
  /** Call exactly once; with `"cancelled"` if it was never sent. */
  end(result: AttemptResult, now: number, retryAfterMs?: number): void;
}

class Tracker implements ProviderHealth {
  latencyMs: number | undefined;
  #state: Standing = "healthy";
  #reason: string | null = null;
  #retryAt = 0;
  #failures = 0;
  #inFlight = 0;
  #probing = false;

  constructor(
    readonly provider: string,
    readonly onChange: (change: HealthChange) => void,
  ) {}

  standing(now: number): Standing {
    return now >= this.#retryAt && !this.#probing ? "healthy" : this.#state;
  }

  claim(now: number): Ticket {
    const { provider } = this;
    const probe = this.#state !== "healthy" && this.standing(now) === "healthy";
    if (probe) this.#probing = true;
    let sentAt = now;
    this.#inFlight++;
    return {
      sent: (at) => {
        sentAt = at;
      },
      end: (result, at, retryAfterMs = 100) => {
        this.#inFlight--;
        if (probe) this.#probing = false;
        const before = this.#state;
        if (result === "ok") {
          this.latencyMs = at - sentAt;
          this.#failures = 0;
          if (!probe) return;
          this.#enter("healthy", null, 0);
          if (before !== "resting") this.onChange({ provider, type: "recovered" });
        } else if (result === "throttled") {
          this.#enter("resting", result, at + Math.min(retryAfterMs, 60_000));
        } else if (result === "out_of_credit" || result === "unauthorized") {
          this.#enter("parked", result, at + 30_000);
          if (before !== "parked") this.onChange({ provider, type: "parked", reason: result });
        } else if ((result === "unavailable" || result === "timeout") && ++this.#failures >= 5) {
          this.#enter("sick", "failing", at + 500);
          if (before !== "sick") this.onChange({ provider, type: "down", reason: "failing" });
        }
      },
    };
  }

  free(): void {
    if (this.#state === "parked") this.#retryAt = 0;
  }

  report(now: number): HealthReport {
    return {
      provider: this.provider,
      state: this.#state,
      reason: this.#reason,
      usualLatencyMs: this.latencyMs ?? null,
      inFlight: this.#inFlight,
      retryInMs: this.#state === "healthy" ? null : Math.max(0, this.#retryAt - now),
    };
  }

  #enter(state: Standing, reason: string | null, retryAt: number): void {
    this.#state = state;
    this.#reason = reason;
    this.#retryAt = retryAt;
  }
}

/** The health of every provider in this process, learnt from real traffic alone. */
export class Health {
  readonly #providers = new Map<string, ProviderHealth>();

  constructor(private readonly onChange: (change: HealthChange) => void) {}

  /** The same object for a name every time. */
  of(provider: string): ProviderHealth {
    let health = this.#providers.get(provider);
    if (!health) {
      health = new Tracker(provider, this.onChange);
      this.#providers.set(provider, health);
    }
    return health;
  }
}
