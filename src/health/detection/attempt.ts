import type { AttemptResult } from "../../errors.js";
import type { TrackedAttempt } from "../types.js";

export interface AttemptWatcher {
  onSent(attempt: WatchedAttempt, now: number): void;
  onEnd(attempt: WatchedAttempt, result: AttemptResult, now: number, retryAfterMs: number | undefined): void;
}

/** All that health remembers of one attempt. */
export class WatchedAttempt implements TrackedAttempt {
  /** Its place among the provider's attempts in the order of sending, from 1; 0 until it is sent. */
  position = 0;
  sentAt = 0;
  /** The same moment on the awake clock. */
  sentAwake = 0;
  result: AttemptResult | undefined;
  durationMs = 0;
  /** It was still out when it became late. */
  overdue = false;
  /** It was let through to see whether the provider is back. */
  probe = false;
  /** The attempt sent after it, while both are watched. */
  next: WatchedAttempt | undefined;

  constructor(
    private readonly watcher: AttemptWatcher,
    /** Counts the process's attempts, so that one from before a change of state is told from a later one. */
    readonly number: number,
  ) {}

  sent(now: number): void {
    this.sentAt = now;
    this.watcher.onSent(this, now);
  }

  end(result: AttemptResult, now: number, retryAfterMs?: number): void {
    this.watcher.onEnd(this, result, now, retryAfterMs);
  }
}
