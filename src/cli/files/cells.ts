import type { Field } from "../rows/fields.js";
import { quote } from "../text.js";

/** What a file holds at one place. Undefined if the row has no such cell or key. */
export type Cell = unknown;

/** Says why a cell cannot be read. */
export class BadCell extends Error {}

const FLAGS = new Map([
  ..."1 true t yes y on open enabled 是 开 开启 启用".split(" ").map((word) => [word, true] as const),
  ..."0 false f no n off closed disabled 否 关 关闭 停用 禁用".split(" ").map((word) => [word, false] as const),
]);
const NONE = /^(none|null|\\n|unlimited|无|不限)$/i;
const FAILED_FORMULA = /^#(N\/A|[A-Z/0]+[!?])$/;
const GROUPED = /^[1-9]\d{0,2}([, '])\d{3}(\1\d{3})*(\.\d+)?$/;
const DECIMAL = /^-?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/;

export const isBlank = (cell: Cell) =>
  cell === null || cell === undefined || (typeof cell === "string" && !cell.trim());

/** A word that stands for no value, as a database's export writes one. */
export const isNone = (cell: Cell) => NONE.test(textOf(cell).trim());

/** A cell as its owner sees it. Spreadsheets keep 15 digits, and beyond them is only the noise of binary fractions. */
export function textOf(cell: Cell): string {
  if (typeof cell === "string") return cell;
  if (cell instanceof Date) return cell.toJSON()?.replace("T00:00:00.000Z", "") ?? "";
  if (typeof cell !== "number") return cell === null || cell === undefined ? "" : JSON.stringify(cell);
  if (Number.isSafeInteger(cell)) return String(cell);
  return cell.toLocaleString("en", { useGrouping: false, maximumSignificantDigits: 15 });
}

const plain = (cell: Cell) => textOf(cell).normalize("NFKC").trim().toLowerCase();

function refuse(cell: Cell, why: string): never {
  throw new BadCell(`${quote(textOf(cell).trim())} ${why}`);
}

/** Reads 10000, 10,000, 10 000, 1e4 and 0,25. */
export function readNumber(cell: Cell, text = plain(cell)): number {
  if (GROUPED.test(text)) return Number(text.replace(/[, ']/g, ""));
  const pointed = text.replace(/^(\d+),(\d{1,2})$|^(0),(\d+)$/, "$1$3.$2$4");
  return DECIMAL.test(pointed) ? Number(pointed) : refuse(cell, "is not a number");
}

/** Some countries write a thousand as 1.000, and others write one so. */
function refuseIfAmbiguous(cell: Cell, pattern: RegExp, remedy: string): void {
  if (typeof cell === "string" && pattern.test(plain(cell)))
    refuse(cell, `can be read in two ways: write it ${remedy}`);
}

/** A number that has passed through a spreadsheet or a data frame, as its digits. */
export const digitsOf = (cell: Cell) => textOf(cell).replace(/^\s*(\d+)\.0+\s*$/, "$1");

const READERS: Record<Field["kind"], (cell: Cell) => unknown> = {
  flag(cell) {
    const text = plain(cell);
    return (
      FLAGS.get(DECIMAL.test(text) ? String(Number(text)) : text) ?? refuse(cell, "must be yes or no (1, 0, 是, 否)")
    );
  },
  whole(cell) {
    refuseIfAmbiguous(cell, /^[1-9]\d{0,2}(\.\d{3})+$/, "with no point");
    return readNumber(cell);
  },
  percent(cell) {
    const text = plain(cell);
    const value = readNumber(cell, text.replace(/ ?%$/, ""));
    // A workbook stores 80% as 0.8. Thresholds are whole, so a fraction can mean nothing else.
    return value > 0 && value < 1 && !text.endsWith("%") ? Number(textOf(value * 100)) : value;
  },
  price(cell) {
    refuseIfAmbiguous(cell, /^\D*[1-9]\d{0,2},\d{3}\D*$/, "with a decimal point and no comma");
    const text = plain(cell).replace(/^[¥$€£] ?| ?元$/, "");
    return /^\d+(\.\d+)?$/.test(text) ? text : textOf(readNumber(cell, text));
  },
  phone(cell) {
    if (/\de\+?\d/.test(plain(cell))) refuse(cell, "is in scientific notation, which loses digits: keep it as text");
    return digitsOf(cell).replace(/[０-９＋－（）]/g, (wide) => wide.normalize("NFKC"));
  },
  word: (cell) => plain(cell).replace(/[\s_]+/g, "-"),
  code: (cell) => textOf(cell).trim(),
  weights: textOf,
  text: textOf,
};

/** A field's value from a cell or an option: null to clear the field, undefined to leave it. Throws `BadCell`. */
export function readCell({ kind, kept }: Pick<Field, "kind" | "kept">, cell: Cell): unknown {
  if (isBlank(cell)) return kept || cell === undefined ? undefined : null;
  if (cell instanceof Date) refuse(cell, "is a date: format the column as text, and type the value again");
  if (FAILED_FORMULA.test(textOf(cell))) refuse(cell, "is a formula that has no result");
  if (typeof cell === "object") refuse(cell, "must be a single value");
  if (kind === "text" || !isNone(cell)) return READERS[kind](cell);
  return kept && kind !== "percent" ? refuse(cell, "is not allowed: this field always has a value") : null;
}
