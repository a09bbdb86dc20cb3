import { stringify } from "csv-stringify/sync";
import type { Translated } from "../../fields/index.js";
import { COST_GROUPS, type CostLine } from "../protocol.js";
import type { CostQuery } from "./costs.js";

const HEADERS = {
  from: { en: "From", zh: "开始日期" },
  to: { en: "To", zh: "结束日期" },
  provider: { en: "Provider", zh: "供应商" },
  product: { en: "Product", zh: "产品" },
  source: { en: "Source", zh: "来源" },
  calls: { en: "Attempts", zh: "请求数" },
  billed: { en: "Billed", zh: "计费次数" },
  cost: { en: "Cost", zh: "费用" },
  maybeBilled: { en: "Maybe billed", zh: "可能计费次数" },
  maybeCost: { en: "Possible further cost", zh: "可能产生的费用" },
  unpriced: { en: "With no price", zh: "无单价次数" },
  budget: { en: "Monthly budget", zh: "每月预算" },
} as const satisfies Record<string, Translated>;

/** Names that a spreadsheet would turn into a number or a date, such as `007`, `1e5` and `3-1`. */
const NUMBER_LIKE = /^\.?\d[\d\s.,:/%e+-]*$/i;

const asText = (name: string | null | undefined) => (name && NUMBER_LIKE.test(name) ? `'${name}` : name);

/** For Excel: the byte order mark keeps Chinese intact, and no cell is a formula. */
export function costsCsv(lines: CostLine[], { from, to, by }: CostQuery, language: keyof Translated): string {
  const groups = by ? [by] : COST_GROUPS;
  const figures = ["calls", "billed", "cost", "maybeBilled", "maybeCost", "unpriced"] as const;
  const budget = by === "provider" || by === "source" ? (["budget"] as const) : [];
  const columns = (["from", "to", ...groups, ...figures, ...budget] as const).map((key) => ({
    key,
    header: HEADERS[key][language],
  }));
  const records = lines.map((line) => ({
    ...line,
    ...Object.fromEntries(groups.map((group) => [group, asText(line[group])])),
    // An unknown cost is not a cost of 0.
    cost: line.unpriced > 0 && line.cost === "0" ? null : line.cost,
    from,
    to,
  }));
  return stringify(records, { columns, header: true, bom: true, escape_formulas: true, record_delimiter: "windows" });
}
