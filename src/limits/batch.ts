import type { Increment, Increments } from "../store/add-if-room.js";
import type { InFlight } from "../store/holders.js";
import type { Account } from "./account.js";
import type { Accounts } from "./accounts.js";
import { alertAt } from "./alerts.js";
import type { GuardCharge } from "./charges.js";
import type { Claim } from "./claims.js";
import { MAX_UNITS } from "./money.js";
import type { StateKeys } from "./store.js";

/** Above this many counters or guards, one statement is slower than a transaction. */
const MAX_INCREMENTS = 400;

export interface GuardRefund {
  readonly guard: GuardCharge;
  readonly takenAt: number;
}

/** One account's part in a batch. Calls go on spending its allowance meanwhile, so this is as it stood beforehand. */
export interface AccountChange {
  readonly account: Account;
  /** What the batch's claims ask for, and how much of that has been set aside from the allowance. */
  readonly demand: number;
  readonly drawn: number;
  /** What is left of the allowance. */
  readonly held: number;
  readonly owed: number;
  readonly spent: number;
  readonly wanted: number;
  /** Whether its counters are to be looked at under lock, for a top-up or an alert. */
  readonly reviewed: boolean;
  readonly ceiling: number;
  readonly tightenings: number;
}

export const touchesCounters = ({ demand, drawn, owed, reviewed }: AccountChange) =>
  demand > drawn || owed !== 0 || reviewed;

export function keysOf(accounts: readonly Account[], guards: readonly GuardCharge[] = []): StateKeys {
  return {
    ids: [...new Set(accounts.flatMap(({ counters }) => counters.map(({ id }) => id)))],
    rowKeys: [...new Set(accounts.map(({ row }) => row.key))],
    guardIds: [...new Set(guards.map(({ id }) => id))],
  };
}

function addTo<T extends Increment>(increments: Map<string, T>, increment: T): void {
  const known = increments.get(increment.id);
  if (!known) return void increments.set(increment.id, increment);
  known.add += increment.add;
  known.cap = Math.min(known.cap, increment.cap);
}

export interface BatchContents {
  claims: readonly Claim[];
  refunds: readonly GuardRefund[];
  /** Whether it tells what has been spent of every allowance. */
  reports: boolean;
  /** False once the allowances are void. */
  mayDraw: boolean;
  now: number;
}

/** All that one commit stores. Making it takes that out of the accounts, and `undo` puts it back. */
export class Batch {
  readonly claims: readonly Claim[];
  readonly guards: GuardCharge[] = [];
  readonly refunds: readonly GuardRefund[];
  readonly reports: boolean;
  readonly now: number;
  readonly changes = new Map<Account, AccountChange>();
  /** The units of calls under way, without the claims'. */
  readonly inFlight: InFlight[] = [];
  readonly #accounts: Accounts;
  #needsLocks: boolean;

  constructor(accounts: Accounts, { claims, refunds, reports, mayDraw, now }: BatchContents) {
    this.#accounts = accounts;
    this.claims = claims;
    this.refunds = refunds;
    this.reports = reports;
    this.now = now;
    this.#needsLocks = refunds.length > 0;

    const demands = new Map<Account, number>();
    for (const account of accounts.toWrite) demands.set(account, 0);
    for (const account of reports ? accounts.active : []) {
      if (!account.stored || account.stored.held === account.available) continue;
      demands.set(account, 0);
      this.#needsLocks = true;
    }
    for (const { charges } of claims) {
      for (const charge of charges) {
        if (charge.account) demands.set(charge.account, (demands.get(charge.account) ?? 0) + charge.amount);
        else this.guards.push(charge);
      }
    }
    for (const [account, demand] of demands) this.#add(account, demand, mayDraw);
    accounts.toWrite.clear();
    accounts.toLock.clear();

    for (const account of accounts.inFlight) {
      if (account.inFlight > 0) this.inFlight.push([account.row.key, account.day.date, account.inFlight]);
      else accounts.inFlight.delete(account);
    }
  }

  /** As they will be if every claim is granted. Too many only delay an alert until the next commit. */
  inFlightAtMost(): InFlight[] {
    const entries = [...this.inFlight];
    for (const { account, demand } of this.changes.values())
      if (demand > 0 && account.limited) entries.push([account.row.key, account.day.date, demand]);
    return entries;
  }

  /** The batch as one statement, which stops short of any alert that is not known to be recorded. */
  asIncrements(): Pick<Increments, "counters" | "guards"> | undefined {
    if (this.#needsLocks) return undefined;
    const counters = new Map<string, Increment>();
    for (const change of this.changes.values()) {
      const { account, demand, drawn, owed } = change;
      for (const counter of touchesCounters(change) ? account.counters : []) {
        const cap = Math.min(counter.limit ?? MAX_UNITS, alertAt(account, counter, counter.alerted) - 1);
        addTo(counters, { id: counter.id, add: demand - drawn + owed, cap: demand > drawn ? cap : MAX_UNITS });
      }
    }
    const guards = new Map<string, Increments["guards"][number]>();
    for (const { id, calls, windowMs } of this.guards) addTo(guards, { id, add: 1, cap: calls, windowMs });
    if (counters.size > MAX_INCREMENTS || guards.size > MAX_INCREMENTS) return undefined;
    const increments = { counters: [...counters.values()], guards: [...guards.values()] };
    return increments.guards.some(({ add, cap }) => add > cap) ? undefined : increments;
  }

  /** What a transaction must lock. */
  keys(): StateKeys {
    const accounts = [...this.changes.values()].filter(touchesCounters).map(({ account }) => account);
    return keysOf(accounts, [...this.guards, ...this.refunds.map(({ guard }) => guard)]);
  }

  /** For a batch that was not stored. If that is not `certain`, it keeps what it may have given back. */
  undo(certain: boolean): void {
    for (const { account, drawn, owed, reviewed, ceiling, tightenings } of this.changes.values()) {
      account.owed += certain ? owed : Math.max(0, owed);
      if (account.tightenings === tightenings) account.ceiling = ceiling;
      account.putBack(drawn);
      if (reviewed) this.#accounts.lock(account);
      else if (account.owed !== 0) this.#accounts.toWrite.add(account);
    }
  }

  #add(account: Account, demand: number, mayDraw: boolean): void {
    const { owed, spent, wanted, ceiling, tightenings } = account;
    const drawn = mayDraw ? Math.min(account.available, demand) : 0;
    const held = account.available - drawn;
    const reviewed = this.#accounts.toLock.has(account);
    this.changes.set(account, { account, demand, drawn, held, owed, spent, wanted, reviewed, ceiling, tightenings });
    // Units that leave an allowance must leave its row in the same commit.
    if (reviewed || (account.stored && owed !== 0)) this.#needsLocks = true;
    account.available = held;
    account.ceiling = Math.min(ceiling, held);
    account.owed = 0;
  }
}
