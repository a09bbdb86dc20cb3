import { RecentMap } from "../collections.js";
import { addToWindow, type GuardWindow } from "../store/guards.js";
import type { Charge, GuardCharge } from "./charges.js";
import { fullGuard, type LimitRefusal, refusalFor } from "./refusal.js";

/** About 15 MB. Past it, the windows that were used longest ago are forgotten. */
const MAX_WINDOWS = 100_000;

/** Takes one call out of a window, unless that has begun since. */
export function refundedWindow(window: GuardWindow | undefined, { windowMs }: GuardCharge, takenAt: number) {
  if (!window || window.used === 0 || window.expiresAt > takenAt + windowMs) return undefined;
  return window.used === 1 ? { used: 0, expiresAt: 0 } : { ...window, used: window.used - 1 };
}

/** Counts subjects and persons in this process alone: with no secret, or while the database is away. */
export class LocalGuards {
  readonly #windows = new RecentMap<GuardWindow>(MAX_WINDOWS);

  /** Counts all of the guards among these charges, or none. */
  take(charges: readonly Charge[], now: number): LimitRefusal | undefined {
    const guards = charges.filter(
      (charge): charge is GuardCharge => !charge.account && charge.fallback === "count_alone",
    );
    const full = fullGuard(guards, (id) => this.#windows.get(id), now);
    if (full) return refusalFor(full);
    for (const guard of guards) {
      this.#windows.set(guard.id, addToWindow(this.#windows.get(guard.id), 1, guard.windowMs, now));
      guard.counted = { in: "memory", at: now };
    }
    return undefined;
  }

  /** One that the database has refused stays refused through an outage. */
  noteFull({ id, calls, fallback }: GuardCharge, resetsAt: number): void {
    if (fallback === "count_alone") this.#windows.set(id, { used: calls, expiresAt: resetsAt });
  }

  refund(guard: GuardCharge, takenAt: number): void {
    const window = refundedWindow(this.#windows.get(guard.id), guard, takenAt);
    if (window) this.#windows.set(guard.id, window);
  }
}
