import { AwakeClock } from "./clock.js";
import { Tracker } from "./tracker.js";
import type { HealthChange, ProviderHealth } from "./types.js";
import { Witnesses } from "./witnesses.js";

export type { HealthChange, HealthReport, ProviderHealth, Standing, TrackedAttempt } from "./types.js";

/** The health of every provider in this process, learnt from real traffic alone. It has no timers and does no I/O. */
export class Health {
  readonly #providers = new Map<string, ProviderHealth>();
  readonly #shared = { clock: new AwakeClock(), witnesses: new Witnesses(), claims: 0 };
  readonly #onChange: (change: HealthChange) => void;

  constructor(onChange: (change: HealthChange) => void) {
    this.#onChange = onChange;
  }

  /** The same object for a name every time. */
  of(provider: string): ProviderHealth {
    let health = this.#providers.get(provider);
    if (!health) {
      health = new Tracker(provider, this.#shared, this.#onChange);
      this.#providers.set(provider, health);
    }
    return health;
  }
}
