import { stringify } from "csv-stringify/sync";
import { visibleLines } from "../text.js";
import { type Cell, textOf } from "./cells.js";

export const BOM = "\ufeff";

/** Text that already has the guarding apostrophe gets another, so that taking one off always gives it back. */
const FORMULA = /^[\s']*[=+\-@＝＋－＠]/;

const guard = (text: string) => (FORMULA.test(text) ? `'${text}` : text);

/** Undoes what keeps an exported cell text: our guard, or the `="..."` of other programs. */
export function unguard(cell: string): string {
  if (cell.startsWith("'")) return FORMULA.test(cell) ? cell.slice(1) : cell;
  return cell.startsWith("=") ? cell.replace(/^="([^"]*)"$/, "$1") : cell;
}

function cellText(cell: Cell): string {
  const text = textOf(cell);
  if (typeof cell === "number") return text;
  return guard(text.replace(/\p{Cc}/gu, visibleLines));
}

/** CSV in which no cell is a formula or holds a terminal escape. */
export const toCsv = (rows: readonly (readonly Cell[])[]) =>
  stringify(
    rows.map((row) => row.map(cellText)),
    { quoted_match: /[;\t\r\n]|^\s|\s$/ },
  );
