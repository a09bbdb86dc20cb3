import type { CounterState } from "../store/allowances.js";
import { counterId } from "../store/counters.js";
import type { Day } from "./calendar.js";
import type { LimitedRow, Period } from "./rows.js";

/** One period of one row, and what this process has learnt about it. */
export interface Counter {
  readonly id: string;
  readonly rowKey: string;
  readonly period: Period;
  /** How the dates of its days start. */
  readonly days: string;
  readonly limit: number | null;
  readonly resetsAt: number | null;
  /** How many of its alerts are known to be recorded: the thresholds in rising order, and then `exhausted`. */
  alerted: number;
  /** Whether this process has seen it short of its next alert. */
  seenShort: boolean;
  /** Last seen with no room. Only a hint: the database is asked before a call is refused. */
  full: boolean;
}

export function countersOf(row: LimitedRow, day: Day): Counter[] {
  return row.limits.map(([period, limit]) => {
    const days = { day: day.date, month: day.month, total: "" }[period];
    const resetsAt = { day: day.end, month: day.monthEnd, total: null }[period];
    const id = counterId(days || period, row.key);
    return { id, rowKey: row.key, period, days, limit, resetsAt, alerted: 0, seenShort: false, full: false };
  });
}

/** What a counter's stored count is made of. */
export interface Breakdown {
  /** Everything that counts against the limit. */
  charged: number;
  held: number;
  stranded: number;
  /** What the holders of `held` would like to hold. */
  wanted: number;
}

export type CounterCounts = Pick<CounterState, "used" | "allowances">;

export function breakdownOf({ id, rowKey, days }: Counter, state: CounterCounts): Breakdown {
  const parts = { charged: state.used.get(id) ?? 0, held: 0, stranded: 0, wanted: 0 };
  for (const { day, held, wanted, isVoid } of state.allowances.get(rowKey) ?? []) {
    if (!day.startsWith(days)) continue;
    parts[isVoid ? "stranded" : "held"] += held;
    if (!isVoid) parts.wanted += wanted;
  }
  return parts;
}

/** The units of calls under way, in all processes. */
export function inFlightOn({ rowKey, days }: Counter, state: CounterState): number {
  let sum = 0;
  for (const entries of state.inFlight.values())
    for (const [key, day, units] of entries) if (key === rowKey && day.startsWith(days)) sum += units;
  return sum;
}

/** The most that may be held and stranded together. */
export const allowanceCap = (limit: number, { allowancePercent }: LimitedRow) =>
  Math.floor((limit / 100) * allowancePercent + 1e-9);
