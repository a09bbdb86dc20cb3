/** What a file holds at one place. Undefined if the row has no such cell or key. */
export type Cell = unknown;

/** A workbook's cell whose value cannot be trusted. It is plain data, as it comes from another thread. */
export interface FaultyCell {
  text: string;
  fault: string;
}

export const STRUCK = "is struck through";
export const NO_RESULT = "is a formula that has no result";

const NONE = /^(none|null|\\n|unlimited|无|不限|不限制|无限制)$/i;
const FAILED_FORMULA = /^#(N\/A|[A-Z/0]+[!?])$/;

const isFaulty = (cell: Cell): cell is FaultyCell => typeof cell === "object" && cell !== null && "fault" in cell;

/** Why a cell must not be used, whatever its column. */
export function faultOf(cell: Cell): string | undefined {
  if (typeof cell === "string") return FAILED_FORMULA.test(cell) ? NO_RESULT : undefined;
  if (cell instanceof Date) return "is a date: format the column as text, and type the value again";
  if (isFaulty(cell)) return String(cell.fault);
  return typeof cell === "object" && cell !== null ? "must be a single value" : undefined;
}

export const isBlank = (cell: Cell) =>
  cell === null || cell === undefined || (typeof cell === "string" && !cell.trim());

/** A word that stands for no value, as a database's export writes one. */
export const isNone = (cell: Cell) => NONE.test(textOf(cell).trim());

/** A cell as its owner sees it. Spreadsheets keep 15 digits, and beyond them is only the noise of binary fractions. */
export function textOf(cell: Cell): string {
  if (typeof cell === "string") return cell;
  if (cell instanceof Date) return cell.toJSON()?.replace("T00:00:00.000Z", "") ?? "";
  if (isFaulty(cell)) return String(cell.text);
  if (typeof cell !== "number") return cell === null || cell === undefined ? "" : JSON.stringify(cell);
  if (Number.isSafeInteger(cell)) return String(cell);
  return cell.toLocaleString("en", { useGrouping: false, maximumSignificantDigits: 15 });
}

/** A cell's text without letter case, full-width forms or padding. */
export const plainText = (cell: Cell) => textOf(cell).normalize("NFKC").trim().toLowerCase();

/** A long number without what exports add to it: a prefix that keeps it text, a mobile's commas, or a data frame's `.0`. */
export function digitsOf(cell: Cell): string {
  const text = textOf(cell).trim();
  if (/^\w*$/.test(text)) return text;
  if (/^1\d([,.\s])\d{3}\1\d{3}\1\d{3}$/.test(text)) return text.replace(/\D/g, "");
  return text.replace(/^['`](?=[+\d])/, "").replace(/^(\d+)\.0+$/, "$1");
}
