import type Big from "big.js";
import { type RowField, readField } from "../../fields/index.js";
import { type Cell, digitsOf, faultOf, isBlank, isNone, plainText, textOf } from "../files/cells.js";
import { scaleOf } from "../files/units.js";
import { quote } from "../text.js";

/** Says why a cell cannot be read. */
export class BadCell extends Error {}

/** What reading needs to know of a field. `scale` comes from a unit in its column's header. */
export type CellField = Pick<RowField, "kind" | "default" | "nullable" | "choices"> & { name: string; scale?: Big };

const GROUPED = /^[1-9]\d{0,2}([, '])\d{3}(\1\d{3})*(\.\d+)?$/;
const DECIMAL = /^-?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})?$/;
const WITH_UNIT = /^(.*\d) ?([^\d.,]+)$/;

function refuse(cell: Cell, why: string): never {
  throw new BadCell(`${quote(textOf(cell).trim())} ${why}`);
}

/** Reads 10000, 10,000, 10 000, 1e4 and 0,25. */
export function readNumber(cell: Cell, text = plainText(cell)): number {
  if (GROUPED.test(text)) return Number(text.replace(/[, ']/g, ""));
  const pointed = text.replace(/^(\d+),(\d{1,2})$|^(0),(\d+)$/, "$1$3.$2$4");
  return DECIMAL.test(pointed) ? Number(pointed) : refuse(cell, "is not a number");
}

/**
 * An exact decimal in the field's own unit, from a number that may have another, as `5万` has. `ambiguous` matches
 * what some countries read as a thousand times more than others.
 */
function readAmount(field: CellField, cell: Cell, text: string, ambiguous: RegExp, remedy: string): string {
  const [, digits = text, unit] = (text.length < 100 && WITH_UNIT.exec(text)) || [];
  const own = unit ? (scaleOf(field, unit) ?? refuse(cell, "is not a number in a unit that fits")) : undefined;
  if (own && field.scale && !field.scale.eq(1) && !own.eq(field.scale))
    refuse(cell, "has another unit than its header");
  const scale = own ?? field.scale;
  const isScaled = scale !== undefined && !scale.eq(1);
  if (typeof cell === "string" && ambiguous.test(digits) && !(isScaled && digits.includes("."))) {
    refuse(cell, `can be read in two ways: write it ${remedy}`);
  }
  const amount = /^\d+(\.\d+)?$/.test(digits) ? digits : textOf(readNumber(cell, digits));
  return isScaled ? scale.times(amount).toFixed() : amount;
}

const POINTED_THOUSANDS = /^[1-9]\d{0,2}(\.\d{3})+$/;
const withoutCurrency = (cell: Cell) => plainText(cell).replace(/^[¥$€£] ?/, "");

/** What spreadsheets do to values. Any other kind is read as typed text is. */
const READERS: Partial<Record<RowField["kind"], (field: CellField, cell: Cell) => unknown>> = {
  flag(field, cell) {
    const text = plainText(cell);
    const value = readField(field, DECIMAL.test(text) ? String(Number(text)) : text);
    return typeof value === "boolean" ? value : refuse(cell, "must be yes or no (1, 0, 是, 否)");
  },
  whole: (field, cell) => Number(readAmount(field, cell, plainText(cell), POINTED_THOUSANDS, "with no point")),
  percent(_, cell) {
    const text = plainText(cell);
    const value = readNumber(cell, text.replace(/ ?%$/, ""));
    // Exports write 80% as 0.8. Percentages here are whole, so a fraction can mean nothing else.
    return value > 0 && value < 1 && !text.endsWith("%") ? Number(textOf(value * 100)) : value;
  },
  price: (field, cell) =>
    readAmount(field, cell, withoutCurrency(cell), /^[1-9]\d{0,2},\d{3}$/, "with a decimal point and no comma"),
  budget: (field, cell) =>
    readAmount(field, cell, withoutCurrency(cell), POINTED_THOUSANDS, "with two decimals or none"),
  phone(field, cell) {
    if (/\de\+?\d/.test(plainText(cell)))
      refuse(cell, "is in scientific notation, which loses digits: keep it as text");
    return readField(field, digitsOf(cell));
  },
  choice(field, cell) {
    const word = (text: string) => text.replace(/[\s_-]+/g, "-");
    return field.choices?.find((choice) => word(choice) === word(plainText(cell))) ?? plainText(cell);
  },
  weights: (_, cell) => textOf(cell),
};

/** A field's value from a cell or an option: null to clear the field, undefined to leave it. Throws `BadCell`. */
export function readCell(field: CellField, cell: Cell): unknown {
  if (isBlank(cell)) return field.default !== null || cell === undefined ? undefined : null;
  const fault = faultOf(cell);
  if (fault) refuse(cell, fault);
  const isWord = field.kind === "text" && cell !== "\\N";
  if (!isWord && isNone(cell) && !field.choices?.includes(plainText(cell))) {
    return field.nullable ? null : refuse(cell, "is not allowed: this field always has a value");
  }
  const read = READERS[field.kind];
  return read ? read(field, cell) : readField(field, textOf(cell));
}
