import type { Admin, ReportRow } from "../../index.js";
import { COST_GROUPS, type CostGroup, type CostLine, type CostTable } from "../protocol.js";
import { matching, onePage } from "./paging.js";
import { sumOf } from "./sums.js";

/** Without `by`, there is a line for each provider, product and source together. */
export interface CostQuery {
  from: string;
  to: string;
  by?: CostGroup;
}

const UNBUDGETED = { budget: null, removed: false };

/** One line for each row that had attempts or has a budget, also if it has since been removed. */
async function readByRow(admin: Admin, span: Omit<CostQuery, "by">, by: "provider" | "source"): Promise<CostLine[]> {
  // Asked by product too, the report leaves the daily counters unread: a month of them is slow for many sources.
  const [report, rows] = await Promise.all([
    admin.usage.report({ ...span, by: [by, "product"] }),
    admin[`${by}s`].list(),
  ]);
  const budgets = new Map(rows.map(({ name, monthlyBudget }) => [name, monthlyBudget]));
  const parts = new Map<string, ReportRow[]>();
  for (const [name, budget] of budgets) if (budget !== null) parts.set(name, []);
  for (const part of report) {
    const name = part[by] ?? "";
    parts.set(name, [...(parts.get(name) ?? []), part]);
  }
  return Array.from(parts, ([name, own]) => ({
    [by]: name,
    ...sumOf(own),
    budget: budgets.get(name) ?? null,
    removed: !budgets.has(name),
  }));
}

/** The dearest first. */
export async function readCosts(admin: Admin, { by, ...span }: CostQuery): Promise<CostLine[]> {
  const lines =
    by === "provider" || by === "source"
      ? await readByRow(admin, span, by)
      : (await admin.usage.report({ ...span, by: by ? [by] : COST_GROUPS })).map((row) => ({ ...row, ...UNBUDGETED }));
  return lines.sort((a, b) => Number(b.cost) - Number(a.cost) || b.calls - a.calls);
}

export async function readCostTable(
  admin: Admin,
  { search, page, ...query }: Required<CostQuery> & { search: string; page: number },
): Promise<CostTable> {
  const lines = matching(await readCosts(admin, query), search, (line) => [line[query.by]]);
  return { ...onePage(lines, page), total: { ...sumOf(lines), ...UNBUDGETED } };
}
