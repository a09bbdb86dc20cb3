import type { Draft } from "../alerts/draft.js";
import type { CounterState } from "../store/allowances.js";
import { DAY_MS, dateOf } from "../time.js";
import type { Account } from "./account.js";
import { allowanceCap, breakdownOf, type Counter, inFlightOn } from "./counter.js";
import { toMoney } from "./money.js";
import { ASK_MS } from "./refusal.js";
import type { LimitedRow } from "./rows.js";

/** The count at which a counter's alert of this number is owed. A budget is exhausted when it cannot pay for a call. */
export function alertAt({ row, amount }: Account, { limit }: Counter, index: number): number {
  if (!limit || index > row.thresholds.length) return Number.POSITIVE_INFINITY;
  const exhaustedAt = Math.max(1, limit - amount + 1);
  return Math.min(exhaustedAt, Math.ceil((limit * (row.thresholds[index] ?? 100)) / 100));
}

/** How a counter stands towards its alerts. */
export interface AlertStanding {
  /** How many of them settled use has reached. */
  reached: number;
  settled: number;
  /** If the units that are held or in flight would reach one more: how many of them must be spent for that. */
  gap: number | undefined;
}

/** Units that a silent process had count as spent, since they may have been and nobody else can have them. */
export function alertStanding(account: Account, counter: Counter, state: CounterState): AlertStanding {
  const charged = state.used.get(counter.id) ?? 0;
  let reached = counter.alerted;
  if (charged < alertAt(account, counter, reached)) return { reached, settled: 0, gap: undefined };
  const isFull = charged + account.amount > Number(counter.limit);
  const unanswered = isFull && (state.askedMs.get(counter.id) ?? 0) >= ASK_MS;
  const settled = charged - inFlightOn(counter, state) - (unanswered ? 0 : breakdownOf(counter, state).held);
  while (settled >= alertAt(account, counter, reached)) reached++;
  const next = alertAt(account, counter, reached);
  return { reached, settled, gap: charged >= next ? next - settled : undefined };
}

const shown = (row: LimitedRow, units: number) => (row.isBudget ? Number(toMoney(units)) : units);

function draftOf(row: LimitedRow, counter: Counter, type: Draft["type"], percent: number | "", facts: Draft["facts"]) {
  const { id, period, limit, resetsAt } = counter;
  const unit = row.isBudget ? "money" : "calls";
  return {
    subject: [id, type, limit, percent].join("\t"),
    keepUntil: resetsAt ?? Number.MAX_SAFE_INTEGER,
    type,
    scope: row.scope,
    entry: row.owner,
    facts: {
      product: row.product,
      limit: shown(row, Number(limit)),
      unit,
      period,
      resetsAt: dateOf(resetsAt),
      ...facts,
    },
  } satisfies Draft;
}

/** The `threshold` and `exhausted` alerts that a counter has reached and may not have had yet. */
export function limitAlerts(account: Account, counter: Counter, state: CounterState, now: number): Draft[] {
  const { reached, settled } = alertStanding(account, counter, state);
  if (reached === counter.alerted) return [];
  const { row, day, counters } = account;
  const { limit, resetsAt } = counter;
  // The pace is that of the shortest period that is counted.
  const shortest = counters[0] ?? counter;
  const { charged, held } = breakdownOf(shortest, state);
  const usedEarlier = settled - (charged - held - inFlightOn(shortest, state));
  const paceMs = Math.max(now - day.start, 1000) + (row.isBudget ? (Number(day.date.slice(8)) - 1) * DAY_MS : 0);
  return Array.from({ length: reached - counter.alerted }, (_, offset) => {
    const index = counter.alerted + offset;
    const percent = row.thresholds[index];
    // Calls that go on while an alert is being recorded are not part of it.
    const used = counter.seenShort && !row.isBudget ? alertAt(account, counter, index) : settled;
    const runsOutAt = now + ((Number(limit) - used) * paceMs) / Math.max(1, used - usedEarlier);
    const runsOut = percent && used < Number(limit) && runsOutAt < (resetsAt ?? now + 3650 * DAY_MS);
    return draftOf(row, counter, percent ? "threshold" : "exhausted", percent ?? "", {
      used: shown(row, used),
      threshold: percent ?? row.warnThreshold,
      runsOutAt: runsOut ? new Date(runsOutAt) : null,
    });
  });
}

/** For the shortest period in which stranded units take up half of the cap on allowances. */
export function strandedAlert({ row, counters }: Account, state: CounterState): Draft | undefined {
  for (const counter of counters) {
    const { charged, held, stranded } = breakdownOf(counter, state);
    if (!counter.limit || stranded === 0 || 2 * stranded < allowanceCap(counter.limit, row)) continue;
    const facts = { used: shown(row, charged - held - stranded), stranded: shown(row, stranded) };
    return draftOf(row, counter, "units_stranded", "", facts);
  }
  return undefined;
}

/** Whether a counter needs a notice, and whether that should go on asking for allowances. */
export function noticeFor(account: Account, counter: Counter, state: CounterState): "none" | "watch" | "ask" {
  const askedMs = state.askedMs.get(counter.id) ?? null;
  if (askedMs !== null && counter.limit !== null) {
    const { charged, held } = breakdownOf(counter, state);
    // While a silent holder has most of what is left, the ask stays, so that calls do not wait for it again.
    if (held > 0 && (askedMs < ASK_MS || counter.limit - charged < held)) return "ask";
  }
  return alertStanding(account, counter, state).gap === undefined ? "none" : "watch";
}

export function storedNotice({ id }: Counter, { askedMs }: Pick<CounterState, "askedMs">): "none" | "watch" | "ask" {
  if (!askedMs.has(id)) return "none";
  return askedMs.get(id) === null ? "watch" : "ask";
}
