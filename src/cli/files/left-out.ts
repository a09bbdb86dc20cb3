import { count, note, some } from "../text.js";
import { faultOf, isBlank, plainText, STRUCK, textOf } from "./cells.js";
import type { GridRow } from "./grid.js";

const TOTAL =
  /^((grand ?|sub-?)?totals?|sum|(本页)?[合总小共] *计|汇 *总)(\s*[:(].*|\s*\d+ ?[条人行个项].?)?$|^共 ?\d+ ?[条人行个项]/;
const LABELS =
  "注|备注|说明|注意|提示|制表|填表|填报|审核|复核|导出|打印|数据来源|notes?|remarks?|exported|generated|printed";
const NOTE = new RegExp(`^(#+|\\*+)? ?(${LABELS})[^:,]{0,6}:|^#[ -]`);
const FIGURE = /^([¥$]? ?[\d,.]{1,12} ?\p{L}{0,2}|[-—/]*)$/u;

export const HIDDEN = "hidden or filtered out";

export const isTotal = (text: string) => TOTAL.test(text);

/** Why a row is not one of the table's records. `columns` are those that are read, `header` the rows that head them. */
export function whyLeftOut(row: GridRow, columns: number[], header: GridRow[]): string | undefined {
  const { cells, merged } = row;
  if (row.hidden) return HIDDEN;
  const own = columns.filter((index) => !isBlank(cells[index]));
  if (own.length > 0) {
    if (own.every((index) => faultOf(cells[index]) === STRUCK)) return "struck through";
    if (own.every((index) => (merged?.[index]?.row ?? row.row) < row.row)) return "merged with the row above";
    const repeats = (titles: GridRow) => columns.every((index) => textOf(titles.cells[index]) === textOf(cells[index]));
    if (own.length > 1 && header.some(repeats)) return "the header again";
  }
  const first = cells.findIndex((cell) => !isBlank(cell));
  const rest = own.filter((index) => index !== first && merged?.[index]?.column !== first).map((index) => cells[index]);
  // Nearly every row ends here, before the patterns below are tried.
  if (rest.some((cell) => typeof cell === "string" && /^\d{13}/.test(cell))) return undefined;
  const text = plainText(cells[first]);
  if (isTotal(text) && rest.every((cell) => faultOf(cell) || FIGURE.test(plainText(cell)))) return "a total";
  if (NOTE.test(text) && rest.every((cell) => /^\p{Script=Han}+:/u.test(plainText(cell)))) return "a note";
  if (rest.length > 0) return undefined;
  if (own.length > 1 && own.length === columns.length) return "a note";
  const isNumbered = /^\d{1,7}$/.test(text) && cells.filter((cell) => !isBlank(cell)).length === 1;
  return own.length === 0 && isNumbered ? "empty but for a number" : undefined;
}

/** Says which rows were left out, and never what they hold. */
export function noteLeftOut(leftOut: ReadonlyMap<number, string>): void {
  for (const reason of new Set(leftOut.values())) {
    const rows = [...leftOut].flatMap(([row, why]) => (why === reason ? String(row) : []));
    note(`Leaving out ${count(rows.length, "row")} (${reason}): ${some(rows).join(", ")}.`);
  }
}
