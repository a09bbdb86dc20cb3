import type { Entry } from "../config/row.js";
import type { Scope } from "../store/config.js";
import { counterId } from "../store/counters.js";
import { type Day, dayAt } from "./calendar.js";

export type Period = "day" | "month" | "total";

/** Far above any limit, and still exact in a double. */
export const NO_CAP = 1e15;

export interface Counter {
  readonly id: string;
  readonly period: Period;
  readonly limit: number | null;
  /** The count at which the threshold alert is owed. */
  readonly warnAt: number | null;
  readonly resetsAt: number | null;
  /** How far the one-statement path may count: to just short of the next alert not known to be recorded. */
  cap: number;
  /** Last seen at its limit. Only a hint: the database is asked before a call is refused. */
  full: boolean;
}

/** The counters that one row's calls go into on one day. */
export class Account {
  readonly scope: Scope;
  readonly entry: Entry<Scope>;
  readonly day: Day;
  /** The day's comes first. */
  readonly counters: readonly Counter[];
  readonly limited: boolean;
  /** Has a limit of 0, so it is full without asking. */
  readonly barred: boolean;
  /** Until this monotonic time a pick prefers other providers, since this one was just found full. */
  avoidUntil = 0;

  constructor(scope: Scope, entry: Entry<Scope>, day: Day) {
    const { fields } = entry;
    const counter = (period: Period, key: string, limit: number | null, resetsAt: number | null): Counter => {
      const warnAt = limit && fields.warnThreshold ? Math.ceil((limit * fields.warnThreshold) / 100) : null;
      const cap = limit === null ? NO_CAP : (warnAt ?? limit) - 1;
      return { id: counterId(key, scope, entry.name), period, limit, warnAt, resetsAt, cap, full: false };
    };
    const counters = [
      counter("day", day.date, fields.dailyLimit, day.end),
      counter("month", day.month, fields.monthlyLimit, day.monthEnd),
    ];
    if ("totalLimit" in fields) counters.push(counter("total", "total", fields.totalLimit, null));
    this.scope = scope;
    this.entry = entry;
    this.day = day;
    this.counters = counters;
    this.limited = counters.some(({ limit }) => limit !== null);
    this.barred = counters.some(({ limit }) => limit === 0);
  }

  /** The counter that keeps this account full the longest, if any is at its limit. */
  blocker(used: (id: string) => number): Counter | undefined {
    return this.counters.findLast(({ id, limit }) => limit !== null && used(id) >= limit);
  }
}

const accounts = new WeakMap<Entry<Scope>, Account>();

/** The same object until the row is edited or its day ends. */
export function accountOf(scope: Scope, entry: Entry<Scope>, now: number): Account {
  let account = accounts.get(entry);
  if (!account || now < account.day.start || now >= account.day.end) {
    account = new Account(scope, entry, dayAt(now, entry.fields.timeZone));
    accounts.set(entry, account);
  }
  return account;
}
