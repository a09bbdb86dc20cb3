// Money is only counted under a budget, so one that is set in mid-month starts from the ledger's sums.
import { append } from "../collections.js";
import { counterId } from "../store/counters.js";
import { toUnits } from "./money.js";
import { type LimitedRow, rowKeyOf } from "./rows.js";

/** What these rows' attempts of one month, such as `2027-01`, may have cost, by name. */
export type MonthCosts = (scope: "source" | "provider", names: string[], month: string) => Promise<Map<string, string>>;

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
  monthCosts: MonthCosts,
): Promise<[string, number][]> {
  const byMonth = new Map<string, Budget[]>();
  for (const budget of budgets) {
    const [id, callsId] = idsForOpening(budget);
    if (!stored.has(id) && stored.get(callsId)) append(byMonth, `${budget.row.scope} ${budget.day.month}`, budget);
  }
  const counts: [string, number][] = [];
  for (const alike of byMonth.values()) {
    const [{ row, day }] = alike as [Budget];
    const names = alike.map(({ row }) => row.owner.name);
    const costs = await monthCosts(row.scope, names, day.month);
    for (const budget of alike)
      counts.push([idsForOpening(budget)[0], toUnits(costs.get(budget.row.owner.name) ?? "0")]);
  }
  return counts;
}
