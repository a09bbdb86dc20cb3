import Big from "big.js";
import { plainText } from "./cells.js";

const factors = (table: Record<string, number>) =>
  new Map(Object.entries(table).flatMap(([words, factor]) => words.split(" ").map((word) => [word, factor] as const)));

const MULTIPLES = factors({
  百: 100,
  "千 k thousand thousands": 1e3,
  "万 萬 w": 1e4,
  十万: 1e5,
  "百万 million millions": 1e6,
  千万: 1e7,
  亿: 1e8,
});
const CALLS = factors({ "次 次数 条 笔 个 call calls request requests checks count units": 1 });
const YUAN = { "元 块 人民币 人民币元 ¥ yuan cny rmb": 1, "角 毛": 0.1, "分 fen": 0.01, 厘: 0.001 };
const TIME = { "毫秒 ms milliseconds": 1, "秒 s sec secs seconds": 1e3, "分 分钟 min minutes": 6e4 };
const LONG_TIME = { "时 小时 h hour hours": 36e5, "天 日 d day days": 864e5 };
const PERIODS: [RegExp, string][] = [
  [/^daily/, "天 日 d day"],
  [/^monthly/, "月 month"],
  [/PerSecond$/, "秒 s sec second"],
];
const UNITS = {
  calls: CALLS,
  money: factors(YUAN),
  time: factors({ ...TIME, ...LONG_TIME }),
  percent: factors({ "% percent 百分比": 1 }),
};

/** A field whose values are numbers. Its name says its unit, as in `timeoutMs`, and its period, as in `dailyLimit`. */
export interface Measured {
  name: string;
  kind: string;
}

export function measureOf({ name, kind }: Measured): keyof typeof UNITS | undefined {
  if (kind === "whole") return /(Ms|Seconds)$/.test(name) ? "time" : "calls";
  if (kind === "percent") return "percent";
  return kind === "price" || kind === "budget" ? "money" : undefined;
}

/** The size of `万次`, `万` or `次`. */
function sizeOf(text: string, units: ReadonlyMap<string, number>): Big | undefined {
  for (const [prefix, multiple] of [["", 1] as const, ...MULTIPLES]) {
    const rest = text.slice(prefix.length);
    const size = text.startsWith(prefix) && (rest === "" ? 1 : units.get(rest));
    if (size) return Big(size).times(multiple);
  }
  return undefined;
}

/** What a number in this unit is multiplied by to give the field's value. Undefined if the field has no such unit. */
export function scaleOf(field: Measured, unit: string): Big | undefined {
  const measure = measureOf(field);
  const [amount = "", per, more] = plainText(unit)
    .replace(/^(单位|units?) ?:|^in /, "")
    .replace(/\/?(\bper\b|每)/g, "/")
    .replace(/\s/g, "")
    .replace(/^(人民币|rmb|cny)(?=[^/])|(?<=[元分])人民币/, "")
    .split("/");
  const size = measure && more === undefined ? sizeOf(amount, UNITS[measure]) : undefined;
  if (per === undefined) return field.name.endsWith("Seconds") && amount ? size?.div(1000) : size;
  if (field.kind === "price") {
    const calls = sizeOf(per, CALLS);
    return calls && size?.div(calls);
  }
  const period = PERIODS.find(([pattern]) => pattern.test(field.name))?.[1];
  return period?.split(" ").includes(per) ? size : undefined;
}

/** The ways in which a title or a note states a unit. An amount, such as `5万元`, states none. */
const STATEMENTS = [
  /(?:(?:单位|units?) ?[为是=]|\bin )\s*([^\s,:;()。]+)/g,
  /:\s*([^\s,:;()。]+)/g,
  /[以按]([^\s,:;()。以按]{1,8}?)(?:计|为单位)/g,
  /(?<![\d\s一二两三四五六七八九十百千万])([百千万亿]+[元次条笔])/g,
  /[([【]([^([【)\]】]*)[)\]】]/g,
];

/** What in a text may be a unit. */
export const unitsIn = (text: string) =>
  STATEMENTS.flatMap((pattern) => Array.from(plainText(text).matchAll(pattern), ([, unit = ""]) => unit));

/** Whether this is a unit of any field. */
export function isUnit(text: string): boolean {
  const amount = plainText(text).replace(/ ?(\/|每|per ).*/, "");
  return amount !== "" && Object.values(UNITS).some((units) => sizeOf(amount, units));
}
