import type { HealthChange, SicknessReason, SuspensionReason } from "../types.js";

/** How long a provider must stay well before it is said to have recovered. */
const FIRST_WAIT_MS = 2000;
/** Each time that it falls again within the longest wait, it must stay well this many times longer. */
const WAIT_GROWTH = 5;
const MAX_WAIT_MS = 600_000;

/** Turns one provider's ups and downs into one event at each end of an episode. */
export class Episode {
  /** `followed` is an episode that only other processes have seen, and that this one may have to end. */
  #open: "followed" | "down" | "wrong_answers" | SuspensionReason | undefined;
  #waitMs = 0;
  #closedAt = Number.NEGATIVE_INFINITY;

  constructor(private readonly onChange: (change: HealthChange) => void) {}

  down(reason: SicknessReason, now: number): void {
    const kind = reason === "wrong_answers" ? reason : "down";
    if (this.#open === kind || (kind === "down" && this.#open && this.#open !== "followed")) return;
    this.#begin(kind, FIRST_WAIT_MS, now);
    this.onChange({ type: "down", reason });
  }

  parked(reason: SuspensionReason, now: number): void {
    if (this.#open === reason) return;
    this.#begin(reason, 0, now);
    this.onChange({ type: "parked", reason });
  }

  follow(now: number): void {
    if (!this.#open) this.#begin("followed", FIRST_WAIT_MS, now);
  }

  /** It has just answered, and has been healthy since `since`. */
  well(since: number, now: number): void {
    if (!this.#open || now - since < this.#waitMs) return;
    this.#closedAt = now;
    this.#open = undefined;
    this.onChange({ type: "recovered" });
  }

  #begin(kind: "followed" | "down" | "wrong_answers" | SuspensionReason, waitMs: number, now: number): void {
    const isFlapping = now - this.#closedAt < MAX_WAIT_MS;
    if (!isFlapping) this.#waitMs = waitMs;
    else if (!this.#open) this.#waitMs = Math.min(Math.max(this.#waitMs * WAIT_GROWTH, FIRST_WAIT_MS), MAX_WAIT_MS);
    this.#open = kind;
  }
}
