import type { AttemptResult } from "../errors.js";
import type { TrackedAttempt } from "./types.js";

/** Whoever follows an attempt. */
export interface FlightOwner {
  onSent(flight: Flight, now: number): void;
  onEnd(flight: Flight, result: AttemptResult, now: number, retryAfterMs: number | undefined): void;
}

/** One attempt: the router's ticket, and all that health remembers of it. */
export class Flight implements TrackedAttempt {
  /** Its place among the provider's attempts in the order of sending, from 1; 0 until it is sent. */
  position = 0;
  sentAt = 0;
  /** The same moment on the awake clock. */
  sentAwake = 0;
  result: AttemptResult | undefined;
  durationMs = 0;
  /** It was still out past the provider's late line. */
  overdue = false;
  /** It was let through to see whether the provider is back. */
  probe = false;
  /** The attempt sent after it, while both are watched. */
  next: Flight | undefined;

  constructor(
    private readonly owner: FlightOwner,
    /** Counts the provider's claims, so that an attempt from before a change of state is told from a later one. */
    readonly claim: number,
  ) {}

  sent(now: number): void {
    this.sentAt = now;
    this.owner.onSent(this, now);
  }

  end(result: AttemptResult, now: number, retryAfterMs?: number): void {
    this.owner.onEnd(this, result, now, retryAfterMs);
  }
}
