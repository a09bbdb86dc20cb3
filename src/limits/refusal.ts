import { type GuardWindow, usedIn } from "../store/guards.js";
import type { Account } from "./account.js";
import type { AccountCharge, Charge, GuardCharge } from "./charges.js";
import { breakdownOf, type Counter } from "./counter.js";
import { toMoney } from "./money.js";
import type { LimitState } from "./store.js";

/** How long holders get to hand back their allowances, so that a call is refused within 2 s. */
export const ASK_MS = 1800;

/** Why charges were not granted. */
export interface LimitRefusal {
  /** The first that was refused. If it is one of the call's own, no other provider can help. */
  readonly charge: Charge;
  /** What to tell the caller if no other provider takes the call. None if it is only that the provider is full. */
  readonly error?: { code: "QUOTA_EXCEEDED" | "RATE_LIMITED" | "STORE_UNAVAILABLE"; message: string; resetsAt?: Date };
}

/** A charge that has no room. It `mayPass` if the room is in allowances that can still be asked back. */
export type Shortage =
  | { charge: AccountCharge; counter: Counter; mayPass: boolean }
  | { charge: GuardCharge; counter?: undefined; mayPass?: undefined; resetsAt: number };

/** Of the guards that are full, the one that stays so the longest. An idempotency key's comes before all. */
export function fullGuard(charges: readonly Charge[], windowOf: (id: string) => GuardWindow | undefined, now: number) {
  let found: { charge: GuardCharge; resetsAt: number } | undefined;
  for (const charge of charges) {
    if (charge.account || usedIn(windowOf(charge.id), now) < charge.calls) continue;
    const resetsAt = (charge.calls > 0 && windowOf(charge.id)?.expiresAt) || now + charge.windowMs;
    if (charge.per === "idempotency key") return { charge, resetsAt };
    if (!found || resetsAt > found.resetsAt) found = { charge, resetsAt };
  }
  return found;
}

/** What stops these charges, if anything. `inHand` gives the units that this process has on an account already. */
export function shortageOf(
  charges: readonly Charge[],
  state: LimitState,
  inHand: (account: Account) => number,
  now: number,
): Shortage | undefined {
  const guard = fullGuard(charges, (id) => state.guards.get(id), now);
  if (guard) return guard;
  let passing: Shortage | undefined;
  for (const charge of charges) {
    if (!charge.account) continue;
    const needed = charge.amount - inHand(charge.account);
    // The longest period first, since it says when calls can go on.
    for (const counter of needed > 0 ? charge.account.counters.toReversed() : []) {
      const over = counter.limit === null ? 0 : (state.used.get(counter.id) ?? 0) + needed - counter.limit;
      if (over <= 0) continue;
      const mayPass = breakdownOf(counter, state).held >= over && (state.askedMs.get(counter.id) ?? 0) < ASK_MS;
      if (!mayPass) return { charge, counter, mayPass };
      passing ??= { charge, counter, mayPass };
    }
  }
  return passing;
}

export function refusalFor(shortage: Shortage): LimitRefusal {
  if (!shortage.counter) {
    const { charge } = shortage;
    const resetsAt = new Date(shortage.resetsAt);
    const message = `This ${charge.per} has reached its limit of ${charge.calls} calls, which resets at ${resetsAt.toISOString()}.`;
    return { charge, error: { code: "RATE_LIMITED", message, resetsAt } };
  }
  const { charge, counter } = shortage;
  const { scope, owner, isBudget } = charge.account.row;
  if (scope !== "source") return { charge };
  const resetsAt = new Date(Number(counter.resetsAt));
  const limit = isBudget ? `budget of ${toMoney(Number(counter.limit))}` : `limit of ${counter.limit}`;
  const reached = `The source "${owner.name}" has reached its ${counter.period === "day" ? "daily" : "monthly"} ${limit}`;
  const message = `${reached}, which resets at ${resetsAt.toISOString()}.`;
  return { charge, error: { code: "QUOTA_EXCEEDED", message, resetsAt } };
}
