import type { AccountFault, HealthChange, Sickness } from "./types.js";

/** How long a provider must stay well before it is said to have recovered. */
const FIRST_HOLD_MS = 2000;
/** Each time that it falls again within the longest hold, it must stay well this many times longer. */
const HOLD_GROWTH = 5;
const MAX_HOLD_MS = 600_000;

/** Turns one provider's ups and downs into one event at each end of an episode. */
export class Episode {
  #open: "down" | AccountFault | undefined;
  #holdMs = FIRST_HOLD_MS;
  #closedAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly provider: string,
    private readonly onChange: (change: HealthChange) => void,
  ) {}

  down(reason: Sickness, now: number): void {
    if (this.#open) return;
    this.#open = "down";
    const flapping = now - this.#closedAt < MAX_HOLD_MS;
    this.#holdMs = flapping ? Math.min(this.#holdMs * HOLD_GROWTH, MAX_HOLD_MS) : FIRST_HOLD_MS;
    this.onChange({ provider: this.provider, type: "down", reason });
  }

  parked(reason: AccountFault): void {
    if (this.#open === reason) return;
    this.#open = reason;
    this.onChange({ provider: this.provider, type: "parked", reason });
  }

  /** It has just answered, and has been healthy since `since`. */
  well(since: number, now: number): void {
    if (!this.#open) return;
    if (this.#open === "down") {
      if (now - since < this.#holdMs) return;
      this.#closedAt = now;
    }
    this.#open = undefined;
    this.onChange({ provider: this.provider, type: "recovered" });
  }
}
