import type { AccountFault, Standing } from "./types.js";

/** With no `Retry-After`. It is short, so that a call's later rounds find a sole provider open again. */
const DEFAULT_REST_MS = 100;
const MAX_REST_MS = 60_000;
/** How long a rested provider's probe may stay out before another is sent. */
const RESTED_PROBE_MS = 1500;
/** Between probes of a parked provider. An account takes a person to mend. */
const PARKED_PROBE_MS = 30_000;

/** The vendor itself has said to stay away: for a while, or until its account is mended. */
export class Hold {
  #probeAt = Number.NEGATIVE_INFINITY;
  #probing = false;

  constructor(readonly reason: "throttled" | AccountFault) {}

  get state(): "resting" | "parked" {
    return this.reason === "throttled" ? "resting" : "parked";
  }

  /** The vendor has said so, maybe again. */
  extend(now: number, retryAfterMs: number | undefined): void {
    const askedMs = retryAfterMs !== undefined && retryAfterMs >= 0 ? retryAfterMs : DEFAULT_REST_MS;
    const until = now + (this.state === "parked" ? PARKED_PROBE_MS : Math.min(askedMs, MAX_REST_MS));
    this.#probeAt = this.#probing ? until : Math.max(this.#probeAt, until);
    this.#probing = false;
  }

  waitMs(now: number): number {
    return Math.max(0, this.#probeAt - now);
  }

  standing(now: number): Standing {
    if (now >= this.#probeAt) return "healthy";
    // Its rest is over, so a call with nowhere else to go need not be refused while the probe is out.
    return this.#probing && this.state === "resting" ? "sick" : this.state;
  }

  probe(now: number): void {
    this.#probing = true;
    this.#probeAt = now + (this.state === "parked" ? PARKED_PROBE_MS : RESTED_PROBE_MS);
  }

  /** The probe never put the question, so the next call may. */
  returnProbe(now: number): void {
    if (this.#probing) this.#probeAt = now;
  }
}
