import Big from "big.js";
import type { ReportRow } from "../../index.js";

type Addable = Pick<ReportRow, "calls" | "billed" | "maybeBilled" | "unpriced" | "cost" | "maybeCost">;

const add = (one: string, other: string) => (one === "0" ? other : Big(one).plus(other).toFixed());

/** Money is added exactly. */
export function sumOf(rows: readonly Addable[]): Addable {
  const sum = { calls: 0, billed: 0, maybeBilled: 0, unpriced: 0, cost: "0", maybeCost: "0" };
  for (const row of rows) {
    sum.calls += row.calls;
    sum.billed += row.billed;
    sum.maybeBilled += row.maybeBilled;
    sum.unpriced += row.unpriced;
    sum.cost = add(sum.cost, row.cost);
    sum.maybeCost = add(sum.maybeCost, row.maybeCost);
  }
  return sum;
}
