import type { Day } from "./calendar.js";
import { type Counter, countersOf } from "./counter.js";
import type { LimitedRow } from "./rows.js";
import type { RowTraffic } from "./traffic.js";

const NEVER = Number.POSITIVE_INFINITY;

/**
 * One row on one day, as this process counts it. A unit goes into each of its counters at once. Every unit that the
 * process has stored is `available`, `inFlight`, spent, or on its way back through `owed`.
 */
export class Account {
  row: LimitedRow;
  day: Day;
  /** The one that `day` was worked out in. */
  zone: string;
  /** The shortest period's comes first. */
  counters: readonly Counter[] = [];
  limited = false;
  /** Has a limit of 0, so it is full without asking. */
  barred = false;
  /** Counts the edits that have left the row less room. */
  tightenings = 0;
  /** The row's, which outlasts the day. */
  readonly traffic: RowTraffic;
  /** For a budget: whether its counter is known to exist. */
  opened = false;
  /** The units that the last attempt took: 1, or a price. */
  amount = 1;
  /** Until this monotonic time a pick prefers other providers, since this one was just found full. */
  avoidUntil = 0;

  /** The allowance: stored units that calls may take from memory. */
  available = 0;
  /** Refunds raise `available` no further, so that the database never knows of less than is held. */
  ceiling = 0;
  inFlight = 0;
  /** All that calls have ever spent here. */
  spent = 0;
  /** What to add to the counters: refunds, units handed back, and calls that went on without the database. */
  owed = 0;
  /** The allowance's row as last written, if there is one. */
  stored: { held: number; wanted: number } | undefined;

  /** The allowance that the traffic calls for, and what the cap left of that when it was last topped up. */
  wanted = 0;
  share = NEVER;
  toppedUpAt = Number.NEGATIVE_INFINITY;
  /** How many allowances its row had then. */
  holders = 0;
  /** When `spent` gets this far, the allowance is running low, or an alert is probably owed. */
  topUpAtSpent = 0;
  alertAtSpent = NEVER;

  constructor(row: LimitedRow, day: Day, traffic: RowTraffic) {
    this.row = row;
    this.day = day;
    this.zone = row.owner.fields.timeZone;
    this.traffic = traffic;
    this.#makeCounters();
  }

  /** Whether there is nothing left to store or to hand back. */
  get idle(): boolean {
    return !this.stored && this.wanted === 0 && this.inFlight === 0 && this.owed === 0;
  }

  /** Follows an edit. An allowance that was taken under a higher limit or cap is not spent any further. */
  update(row: LimitedRow): void {
    const before = this.row;
    this.row = row;
    if (`${row.limits} ${row.thresholds}` !== `${before.limits} ${before.thresholds}`) this.#makeCounters();
    const lowered = row.limits.some(([, limit], index) => (limit ?? NEVER) < (before.limits[index]?.[1] ?? NEVER));
    if (lowered || row.allowancePercent < before.allowancePercent) {
      this.tightenings++;
      this.keepAtMost(0);
    }
    this.share = NEVER;
    this.avoidUntil = 0;
  }

  /** The same date has other bounds in the row's new zone. */
  moveTo(day: Day): void {
    this.day = day;
    this.zone = this.row.owner.fields.timeZone;
    this.#makeCounters();
  }

  /** Takes back units that no call has spent. */
  putBack(units: number): void {
    const kept = Math.max(0, Math.min(units, this.ceiling - this.available));
    this.available += kept;
    this.owed -= units - kept;
  }

  /** Hands back the rest of the allowance, with the next write. */
  keepAtMost(units: number): void {
    const excess = Math.max(0, this.available - units);
    this.available -= excess;
    this.owed -= excess;
    this.ceiling = Math.min(this.ceiling, units);
  }

  #makeCounters(): void {
    this.counters = countersOf(this.row, this.day);
    this.limited = this.counters.some(({ limit }) => limit !== null);
    this.barred = this.counters.some(({ limit }) => limit === 0);
  }
}
