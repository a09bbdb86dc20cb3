import type { CounterNotice, CounterState, StoredAllowance } from "../store/allowances.js";
import { addToWindow } from "../store/guards.js";
import type { Account } from "./account.js";
import { type AlertStanding, alertStanding, limitAlerts, noticeFor, storedNotice } from "./alerts.js";
import { type AccountChange, type Batch, touchesCounters } from "./batch.js";
import { allowanceCap, breakdownOf, type Counter } from "./counter.js";
import { refundedWindow } from "./local-guards.js";
import { type Shortage, shortageOf } from "./refusal.js";
import type { LimitState, StateChanges } from "./store.js";

/** What a transaction has decided for one account. */
export interface AccountOutcome {
  readonly change: AccountChange;
  /** Its allowance's row. */
  readonly allowance: StoredAllowance;
  /** What was drawn from the allowance and no claim has taken. */
  inHand: number;
  /** What claims have taken. */
  granted: number;
  /** Set if it was reviewed: how much the cap and the limit let it hold, and how many hold units of its row. */
  topUp?: { share: number; holders: number };
  readonly standings: Map<Counter, AlertStanding>;
}

export interface Grants {
  /** For each claim: nothing if it is granted. */
  shortages: (Shortage | undefined)[];
  outcomes: Map<Account, AccountOutcome>;
  changes: StateChanges;
}

/** This process's row in `state`, which is added if need be. */
export function ownAllowance(state: CounterState, holder: string, { row, day }: Account): StoredAllowance {
  const rows = state.allowances.get(row.key) ?? [];
  const known = rows.find((allowance) => allowance.holder === holder && allowance.day === day.date);
  if (known) return known;
  const added = { rowKey: row.key, holder, day: day.date, held: 0, wanted: 0, isVoid: false };
  state.allowances.set(row.key, [...rows, added]);
  return added;
}

function charge(state: CounterState, { counters }: Account, units: number): void {
  if (units !== 0) for (const { id } of counters) state.used.set(id, (state.used.get(id) ?? 0) + units);
}

/**
 * All allowances together stay within the cap, and within half of what is left, so they shrink as a limit nears. That
 * is shared in proportion to what each holder wants.
 */
function topUp({ change: { account }, allowance }: AccountOutcome, state: CounterState): number {
  let share = Number.POSITIVE_INFINITY;
  let units = allowance.wanted - allowance.held;
  for (const counter of account.counters) {
    if (counter.limit === null) continue;
    const { charged, held, stranded, wanted } = breakdownOf(counter, state);
    const room = counter.limit - charged;
    const forAll = Math.min(allowanceCap(counter.limit, account.row) - stranded, Math.floor((room + held) / 2));
    const isAsked = storedNotice(counter, state) === "ask";
    share = Math.min(share, isAsked || forAll <= 0 ? 0 : Math.floor(forAll * (allowance.wanted / wanted)));
    units = Math.min(units, share - allowance.held, forAll - held, room);
  }
  if (units > 0) {
    allowance.held += units;
    charge(state, account, units);
  }
  return share;
}

/** Grants claims in their order of arrival. */
function grantClaims({ claims, now }: Batch, state: LimitState, outcomeOf: (account: Account) => AccountOutcome) {
  return claims.map(({ charges }) => {
    const shortage = shortageOf(charges, state, (account) => outcomeOf(account).inHand, now);
    for (const owed of shortage ? [] : charges) {
      if (!owed.account) {
        state.guards.set(owed.id, addToWindow(state.guards.get(owed.id), 1, owed.windowMs, now));
        continue;
      }
      const outcome = outcomeOf(owed.account);
      const fromHand = Math.min(outcome.inHand, owed.amount);
      outcome.inHand -= fromHand;
      outcome.granted += owed.amount;
      charge(state, owed.account, owed.amount - fromHand);
    }
    return shortage;
  });
}

/** Decides a batch against the state that was read under lock. It changes nothing but `state`. */
export function grant(batch: Batch, state: LimitState, holder: string): Grants {
  const before = { used: new Map(state.used), guards: new Map(state.guards), askedMs: new Map(state.askedMs) };
  const outcomes = new Map<Account, AccountOutcome>();
  const outcomeOf = (account: Account) => outcomes.get(account) as AccountOutcome;

  for (const change of batch.changes.values()) {
    const { account, held, drawn, owed, wanted, reviewed } = change;
    const allowance = ownAllowance(state, holder, account);
    // What an operator has released of this allowance is charged again, and `owed` gives back the part not spent.
    const released = reviewed && account.stored ? account.stored.held - allowance.held : 0;
    charge(state, account, owed + released);
    Object.assign(allowance, { held, wanted: reviewed ? wanted : (account.stored?.wanted ?? 0) });
    outcomes.set(account, { change, allowance, inHand: drawn, granted: 0, standings: new Map() });
  }
  for (const [id, used] of state.used) if (used < 0) state.used.set(id, 0);
  for (const { guard, takenAt } of batch.refunds) {
    const window = refundedWindow(state.guards.get(guard.id), guard, takenAt);
    if (window) state.guards.set(guard.id, window);
  }

  const shortages = grantClaims(batch, state, outcomeOf);
  for (const shortage of shortages)
    if (shortage?.mayPass) state.askedMs.set(shortage.counter.id, state.askedMs.get(shortage.counter.id) ?? 0);

  const inFlight = [...batch.inFlight];
  state.inFlight.set(holder, inFlight);
  for (const { allowance, inHand, granted } of outcomes.values()) {
    allowance.held += inHand;
    if (granted > 0) inFlight.push([allowance.rowKey, allowance.day, granted]);
  }
  const locked = [...outcomes.values()].filter(({ change }) => touchesCounters(change));
  for (const outcome of locked) {
    if (!outcome.change.reviewed || outcome.allowance.wanted === 0) continue;
    const holders = state.allowances.get(outcome.allowance.rowKey)?.filter(({ isVoid }) => !isVoid).length ?? 1;
    outcome.topUp = { share: topUp(outcome, state), holders };
  }

  const drafts: StateChanges["drafts"] = [];
  const notices = new Map<string, CounterNotice | undefined>();
  for (const { change, standings } of locked) {
    const { account } = change;
    for (const counter of account.counters) {
      const { id, rowKey } = counter;
      standings.set(counter, alertStanding(account, counter, state));
      drafts.push(...limitAlerts(account, counter, state, batch.now));
      const needed = noticeFor(account, counter, state);
      if (needed === storedNotice(counter, before)) continue;
      const notice = {
        id,
        rowKey,
        at: account.day.start,
        amount: account.amount,
        askedMs: needed === "ask" ? 0 : null,
      };
      notices.set(id, needed === "none" ? undefined : notice);
    }
  }

  const changes = {
    counters: [...state.used].filter(([id, used]) => used !== before.used.get(id)),
    guards: [...state.guards].filter(([id, window]) => window !== before.guards.get(id)),
    allowances: [...outcomes.values()]
      .filter(({ change, allowance }) => change.account.stored || allowance.wanted > 0)
      .map(({ allowance }) => allowance),
    notices: [...notices.values()].filter((notice) => notice !== undefined),
    removedNotices: [...notices].filter(([, notice]) => !notice).map(([id]) => id),
    drafts,
  };
  return { shortages, outcomes, changes };
}
