// What an operator does to the counters. Each runs inside a transaction.
import type { RowScope } from "../fields/field.js";
import { readSubjects, retireSubjects } from "../store/alerts.js";
import { readCounterState, takeStranded, writeNotices } from "../store/allowances.js";
import { adjustCounters, counterId, lockCounters, setCounters } from "../store/counters.js";
import { appendHistory } from "../store/history.js";
import type { Session } from "../store/session.js";
import { invalid } from "../validate.js";
import { dayAt } from "./calendar.js";
import { countersOf } from "./counter.js";
import { toMoney } from "./money.js";
import { type LimitedRow, rowKeyOf } from "./rows.js";
import type { Released } from "./usage-types.js";

interface Correction {
  scope: RowScope;
  name: string;
  by: string;
  at: number;
}

/** The counters that a unit on this day of this row is in. */
function counterIds(rowKey: string, day: string): string[] {
  const kind = rowKey.slice(0, rowKey.indexOf("/"));
  const month = day.slice(0, 7);
  const periods = kind.endsWith("-budget") ? [month] : kind === "source" ? [day, month] : [day, month, "total"];
  return periods.map((period) => counterId(period, rowKey));
}

const historyOf = ({ at, scope, name, by }: Correction, action: string, before: object, after: object) => {
  return { at, scope, name, action, by, before: JSON.stringify(before), after: JSON.stringify(after) };
};

/** Gives the day's count. */
export async function adjust(
  session: Session,
  row: LimitedRow,
  correction: Correction & { day: string; delta: number; reason?: string | undefined },
): Promise<number> {
  const { day, delta, reason, at } = correction;
  const ids = counterIds(row.key, day);
  const charged = (await lockCounters(session, ids)).get(counterId(day, row.key)) ?? 0;
  const allowances = (await readCounterState(session, [], [row.key])).allowances.get(row.key) ?? [];
  const before = allowances.reduce((used, allowance) => used - (allowance.day === day ? allowance.held : 0), charged);
  if (before + delta < 0)
    throw invalid("INVALID_CONFIG", "adjustment", [
      { field: "delta", message: `only ${before} are counted on ${day}` },
    ]);
  await adjustCounters(session, ids, delta);

  // The allowances were taken when there was more room, so they are asked back.
  const today = dayAt(at, row.owner.fields.timeZone);
  const raised = countersOf(row, today).filter(({ id, limit }) => delta > 0 && limit !== null && ids.includes(id));
  const notices = raised.map(({ id }) => ({ id, rowKey: row.key, at: today.start, amount: 1, askedMs: 0 }));
  await writeNotices(session, notices, []);
  const used = before + delta;
  await appendHistory(session, [historyOf(correction, "adjust", { day, used: before }, { day, used, reason })]);
  return used;
}

export async function release(session: Session, correction: Correction): Promise<Released> {
  const { scope, name } = correction;
  const [own, budgetKey] = [rowKeyOf(scope, name), scope === "offer" ? "" : rowKeyOf(`${scope}-budget`, name)];
  const offers = scope === "provider" ? rowKeyOf("offer", `${name}:`) : undefined;
  const stranded = await takeStranded(session, [own, budgetKey], offers);
  const byRow = new Map<string, number>();
  const byCounter = new Map<string, number>();
  for (const { rowKey, day, held } of stranded.filter(({ held }) => held > 0)) {
    byRow.set(rowKey, (byRow.get(rowKey) ?? 0) + held);
    for (const id of counterIds(rowKey, day)) byCounter.set(id, (byCounter.get(id) ?? 0) + held);
  }
  if (byRow.size === 0) return { released: 0 };

  const counts = await lockCounters(session, byCounter.keys());
  await setCounters(
    session,
    Array.from(byCounter, ([id, units]) => [id, Math.max(0, (counts.get(id) ?? 0) - units)]),
  );
  // Units that are stranded later get an alert of their own.
  for (const id of byCounter.keys())
    await retireSubjects(session, await readSubjects(session, `${id}\tunits_stranded\t`));

  const [released = 0, money] = [byRow.get(own), byRow.get(budgetKey)];
  const budget = money === undefined ? {} : { budget: toMoney(money) };
  const history = [historyOf(correction, "release", { stranded: released, ...budget }, { stranded: 0 })];
  for (const [key, units] of byRow) {
    if (!offers || !key.startsWith(offers)) continue;
    const offer = { ...correction, scope: "offer" as const, name: key.slice("offer/".length) };
    history.push(historyOf(offer, "release", { stranded: units }, { stranded: 0 }));
  }
  await appendHistory(session, history);
  return { released, ...budget };
}
