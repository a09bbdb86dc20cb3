// Money is only counted under a budget, so one that is set in mid-month starts from the ledger's sums.
import { counterId } from "../store/counters.js";
import { toUnits } from "./money.js";
import { type LimitedRow, rowKeyOf } from "./rows.js";

/** What the attempts of one month, such as `2027-01`, may have cost. */
export type MonthCost = (scope: "source" | "provider", name: string, month: string) => Promise<string>;

export interface Budget {
  readonly row: LimitedRow;
  readonly day: { readonly month: string };
}

/** Its own counter, and that of its row's calls. */
export const idsForOpening = ({ row, day }: Budget): [string, string] => [
  counterId(day.month, row.key),
  counterId(day.month, rowKeyOf(row.scope, row.owner.name)),
];

/** The first counts of those budgets that have no counter yet, though their rows have had calls this month. */
export async function openingCounts(
  budgets: readonly Budget[],
  stored: ReadonlyMap<string, number>,
  monthCost: MonthCost,
): Promise<[string, number][]> {
  const counts: [string, number][] = [];
  for (const budget of budgets) {
    const [id, callsId] = idsForOpening(budget);
    if (stored.has(id) || !stored.get(callsId)) continue;
    counts.push([id, toUnits(await monthCost(budget.row.scope, budget.row.owner.name, budget.day.month))]);
  }
  return counts;
}
