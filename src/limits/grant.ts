import type { Draft } from "../alerts/recorder.js";
import type { Step } from "../store/dialect.js";
import { DAY_MS } from "../time.js";
import { type Account, type Counter, NO_CAP } from "./account.js";

/** One unit in each counter of these accounts, all or nothing. */
export interface Claim {
  /** Undefined when the call holds its source's unit already. */
  readonly source: Account | undefined;
  readonly provider: Account;
}

export interface Refusal {
  readonly account: Account;
  readonly counter: Counter;
}

/** Changes to counters that no limit applies to: refunds, and calls made while the database was away. */
export type Deltas = Map<string, number>;

export function addDelta(deltas: Deltas, id: string, by: number): void {
  const sum = (deltas.get(id) ?? 0) + by;
  if (sum === 0) deltas.delete(id);
  else deltas.set(id, sum);
}

export const accountsOf = ({ source, provider }: Claim) => (source ? [source, provider] : [provider]);

/** The whole batch as one step for each counter. */
export function stepsOf(claims: readonly Claim[], owed: Deltas): Step[] {
  const demand = new Map<Account, number>();
  for (const { source, provider } of claims) {
    if (source) demand.set(source, (demand.get(source) ?? 0) + 1);
    demand.set(provider, (demand.get(provider) ?? 0) + 1);
  }
  const steps = new Map<string, Step>();
  const add = (id: string, units: number, cap: number) => {
    const step = steps.get(id);
    if (!step) return void steps.set(id, { id, add: units, cap });
    step.add += units;
    step.cap = Math.min(step.cap, cap);
  };
  for (const [account, units] of demand) for (const { id, cap } of account.counters) add(id, units, cap);
  for (const [id, units] of owed) add(id, units, NO_CAP);
  return [...steps.values()];
}

/** The source is looked at first, so that its own limit is the one reported. */
export function refusalOf(claim: Claim, used: (id: string) => number): Refusal | undefined {
  for (const account of accountsOf(claim)) {
    const counter = account.blocker(used);
    if (counter) return { account, counter };
  }
  return undefined;
}

function quotaAlert(
  type: "threshold" | "exhausted",
  { account, counter }: Refusal,
  used: number,
  today: number,
  now: number,
): Draft {
  const { id, period, resetsAt } = counter;
  const limit = Number(counter.limit);
  const threshold = account.entry.fields.warnThreshold;
  const perUnitMs = Math.max(now - account.day.start, 1000) / today;
  const runsOutAt = used < limit ? now + (limit - used) * perUnitMs : Number.POSITIVE_INFINITY;
  return {
    subject: [id, type, limit, type === "threshold" ? threshold : ""].join("\t"),
    keepUntil: resetsAt ?? Number.MAX_SAFE_INTEGER,
    type,
    scope: account.scope,
    entry: account.entry,
    facts: {
      used,
      limit,
      period,
      threshold,
      resetsAt: resetsAt === null ? null : new Date(resetsAt),
      runsOutAt: runsOutAt < (resetsAt ?? now + 3650 * DAY_MS) ? new Date(runsOutAt) : null,
    },
  };
}

/** Grants claims in their order of arrival, against counts read under lock. Changes nothing but its own copy. */
export function grantInOrder(claims: readonly Claim[], owed: Deltas, stored: ReadonlyMap<string, number>, now: number) {
  const counts = new Map(stored);
  const used = (id: string) => counts.get(id) ?? 0;
  for (const [id, units] of owed) counts.set(id, Math.max(0, used(id) + units));

  const drafts: Draft[] = [];
  /** The caps that hold once these alerts are recorded. */
  const caps = new Map<Counter, number>();
  const noteAlerts = (account: Account) => {
    for (const counter of account.counters) {
      const { id, limit, warnAt } = counter;
      const cap = caps.get(counter) ?? counter.cap;
      if (!limit || used(id) <= cap || cap === limit) continue;
      const today = used(account.counters[0]?.id ?? id);
      const draft = (type: "threshold" | "exhausted") => quotaAlert(type, { account, counter }, used(id), today, now);
      if (warnAt !== null && cap < warnAt) drafts.push(draft("threshold"));
      if (used(id) >= limit) drafts.push(draft("exhausted"));
      caps.set(counter, used(id) >= limit ? limit : limit - 1);
    }
  };

  const refusals = claims.map((claim) => {
    const refusal = refusalOf(claim, used);
    for (const account of accountsOf(claim)) {
      if (!refusal) for (const { id } of account.counters) counts.set(id, used(id) + 1);
      noteAlerts(account);
    }
    return refusal;
  });
  return { refusals, counts, drafts, caps };
}
