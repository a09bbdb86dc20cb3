import type { AwakeClock } from "../detection/clock.js";
import type { Peers } from "../detection/peers.js";
import type { HealthChange, HealthKey, News } from "../types.js";

/** How health reaches the rest of the process. It has no timers and does no I/O of its own. */
export interface HealthListener {
  onChange(key: HealthKey, change: HealthChange): void;
  onNews(news: News): void;
  /** An attempt has been admitted. */
  onAttempt(): void;
}

/** What all providers of a process have in common. */
export interface ProcessHealth {
  readonly clock: AwakeClock;
  readonly peers: Peers;
  readonly listener: HealthListener;
  readonly random: () => number;
  /** Admitted so far, to any provider. */
  attempts: number;
}
