import { quote } from "../text.js";
import { type Cell, faultOf, isBlank, plainText, STRUCK, textOf } from "./cells.js";
import type { Grid, GridRow } from "./grid.js";
import { badFile } from "./input.js";
import { isUnit } from "./units.js";

/** The field that each header stands for, by the header's `keyOf`. */
export type Headers = ReadonlyMap<string, string>;

/** The column of one field. */
export interface FieldColumn {
  index: number;
  /** As a message may show it: without brackets, in which a filled-in form can have a person's details. */
  title: string;
  /** What the header says besides the field's name, such as a unit. */
  remarks: string[];
  /** The titles above it, in a header of several rows. */
  groups: string[];
  /** How many columns its header is merged across. */
  width: number;
}

const MAX_HEADER_ROWS = 4;
const BRACKETS = /[([【](.*?)[)\]】]/g;

const titleOf = (cell: Cell) => textOf(cell).slice(0, 200).normalize("NFKC").replace(/\s+/g, " ").trim();

/** A header without its letter case, spacing, punctuation, or a remark in brackets. */
export const keyOf = (header: Cell) =>
  titleOf(header)
    .toLowerCase()
    .replace(BRACKETS, "")
    .replace(/[^\p{L}\p{N}]/gu, "");

export const headersOf = (spellings: Record<string, readonly string[]>): Headers =>
  new Map(Object.entries(spellings).flatMap(([field, names]) => names.map((name) => [keyOf(name), field])));

const remarksOf = (cell: Cell) => Array.from(titleOf(cell).matchAll(BRACKETS), ([, remark = ""]) => remark);

/** The field that a title names. A unit may follow with no brackets, as in `日限额/万次`. */
function lookUp(cell: Cell, known: Headers): { field: string; remarks: string[] } | undefined {
  if (isBlank(cell)) return undefined;
  const field = known.get(keyOf(cell));
  if (field) return { field, remarks: remarksOf(cell) };
  const title = titleOf(cell).replace(BRACKETS, "");
  if (title.length > 40 || /\d{3}/.test(title)) return undefined;
  for (let end = title.length - 1; end > 1; end--) {
    const [shorter, unit] = [known.get(keyOf(title.slice(0, end))), title.slice(end).trim()];
    const isWordEnd = !/^[a-z]{2}/i.test(title.slice(end - 1));
    if (shorter && isWordEnd && isUnit(unit)) return { field: shorter, remarks: [unit, ...remarksOf(cell)] };
  }
  return undefined;
}

/** How many different fields a row names. */
const scoreOf = ({ cells }: GridRow, known: Headers) =>
  new Set(cells.flatMap((cell) => (lookUp(cell, known) ? keyOf(cell) : []))).size;

/** The row with the most known headers, since a title or a line of details above it may hold one too. */
export function bestHeader(grid: Grid, known: Headers) {
  const top = grid.top.filter(({ hidden }) => !hidden);
  const scores = top.map((row) => scoreOf(row, known));
  const score = Math.max(0, ...scores);
  return { grid, top, score, at: scores.indexOf(score) };
}

/** Whether a row goes on with the header above it: with parts of a group, units, or another language. */
function continues(main: GridRow, row: GridRow, known: Headers): boolean {
  const fields = main.cells.flatMap((title, index) => (lookUp(title, known) ? index : []));
  if (fields.some((index) => (row.merged?.[index]?.row ?? row.row) <= main.row)) return true;
  if (row.cells.some((cell) => /\d{5}/.test(textOf(cell)))) return false;
  const below = fields.map((index) => row.cells[index]);
  if (below.filter((cell) => lookUp(cell, known)).length >= 2) return below.every((cell) => !/\d/.test(keyOf(cell)));
  // Under the first field is a row's name, which may be any word.
  const isPart = (cell: Cell) => keyOf(cell) === "" || isUnit(titleOf(cell)) || lookUp(cell, known);
  return isBlank(below[0]) && below.every(isPart);
}

/** Whether a row just above the header has groups of its columns, rather than a title, details or data. */
function groups(row: GridRow, main: GridRow, known: Headers): boolean {
  const texts = new Set(row.cells.map((cell) => titleOf(cell).replace(BRACKETS, "")).filter(Boolean));
  if ([...texts].some((text) => /:|^[\d\s,./-]+x?$/i.test(text))) return false;
  const first = ({ cells }: GridRow) => cells.findIndex((cell) => !isBlank(cell));
  const spansBoth = (cell: Cell, index: number) =>
    isBlank(main.cells[index]) ? lookUp(cell, known) : keyOf(cell) === keyOf(main.cells[index]);
  if (row.cells.some((cell, index) => !isBlank(cell) && spansBoth(cell, index))) return true;
  // Otherwise a field's name here labels a detail, as in `联系人,王工`, and does not head the column under it.
  const isLabel = (cell: Cell, index: number) => lookUp(cell, known) && !isUnit(titleOf(main.cells[index]));
  return !row.cells.some(isLabel) && (texts.size > 1 || first(row) !== first(main));
}

/** The rows that make the header, around the one at `at`. */
export function headerRows(top: GridRow[], at: number, known: Headers): GridRow[] {
  const rows = top.slice(at, at + 1);
  const [main] = rows;
  if (!main) return rows;
  for (const row of top.slice(at + 1, at + MAX_HEADER_ROWS)) {
    if (!continues(main, row, known)) break;
    rows.push(row);
  }
  for (const row of top.slice(Math.max(0, at - MAX_HEADER_ROWS + 1), at).reverse()) {
    const next = rows[0] ?? main;
    if (row.row + 1 !== next.row || !groups(row, next, known)) break;
    rows.unshift(row);
  }
  return rows;
}

/** Each column's titles, from the top down. CSV has no merges, so a group's title is only above its first column. */
export function titlesOf(rows: GridRow[]): string[][] {
  const width = Math.max(...rows.map(({ cells }) => cells.length));
  const columns: string[][] = Array.from({ length: width }, () => []);
  for (const [level, { cells }] of rows.entries()) {
    const isTitled = (index: number) => rows.slice(level + 1).some((lower) => !isBlank(lower.cells[index]));
    let group = "";
    for (const [index, titles] of columns.entries()) {
      const own = textOf(cells[index]).trim();
      group = isTitled(index) ? own || group : "";
      const title = own || group;
      if (title && !titles.includes(title)) titles.push(title);
    }
  }
  return columns;
}

/** The lowest title that names a field decides, alone or with its group, as `每日` does under `限额`. */
function fieldOf(titles: string[], known: Headers) {
  for (let level = titles.length - 1; level >= 0; level--) {
    const [title = "", group = ""] = [titles[level], titles[level - 1]];
    const found = [group + title, title + group, title].map((text) => lookUp(text, known)).find(Boolean);
    if (!found) continue;
    const below = titles.slice(level + 1).flatMap((text) => [titleOf(text).replace(BRACKETS, ""), ...remarksOf(text)]);
    const above = titles.slice(0, level).flatMap((text) => lookUp(text, known)?.remarks ?? remarksOf(text));
    const remarks = [...new Set([...found.remarks, ...below, ...above])].filter(Boolean);
    const groups = titles.slice(0, level);
    return { field: found.field, remarks, groups, title: title.slice(0, 200).replace(/\s*[(（[【].*?[)）\]】]/g, "") };
  }
  return undefined;
}

/** Where each field is, and the headers that stand for none. `ignored` matches titles that are about something else. */
export function columnsOf(name: string, grid: Grid, rows: GridRow[], known: Headers, ignored?: RegExp) {
  const columns = new Map<string, FieldColumn>();
  const hidden = new Map<string, string>();
  const unknown: string[] = [];
  for (const [index, titles] of titlesOf(rows).entries()) {
    const found = ignored?.test(plainText(titles.join())) ? undefined : fieldOf(titles, known);
    if (!found) {
      if (titles.length > 0) unknown.push(titles.at(-1) ?? "");
      continue;
    }
    const { field, ...column } = found;
    const earlier = columns.get(field);
    if (earlier && rows.at(-1)?.merged?.[index]?.column === earlier.index) earlier.width = index - earlier.index + 1;
    else if (grid.hiddenColumns?.has(index)) hidden.set(field, column.title);
    else if (rows.some(({ cells }) => faultOf(cells[index]) === STRUCK)) {
      throw badFile(`${name} has a column whose header ${quote(column.title)} is struck through. Delete the column.`);
    } else if (!earlier) columns.set(field, { ...column, index, width: 1 });
    else {
      const both = [earlier, column].map(({ title }) => quote(title)).join(" and ");
      throw badFile(`${name} has two columns for one field: ${both}. Keep one.`);
    }
  }
  for (const [field, title] of hidden) {
    if (!columns.has(field)) throw badFile(`${name} has the hidden column ${quote(title)}. Unhide it, or delete it.`);
  }
  return { columns, unknown };
}

/** A row above the header that would be lost as a title: another table's header, or a row like the table's own. */
export function strayRow(above: GridRow[], first: GridRow | undefined, columns: FieldColumn[], known: Headers) {
  const shapeOf = (row?: GridRow) =>
    columns.map(({ index }) => plainText(row?.cells[index]).replace(/^\d+x?$/, (digits) => `#${digits.length >> 2}`));
  const usual = shapeOf(first);
  const isLikeData = (row: GridRow) =>
    usual.some((shape) => shape.startsWith("#")) &&
    shapeOf(row).every((shape, index) =>
      usual[index]?.startsWith("#") ? shape === usual[index] : shape || !usual[index],
    );
  const isHeader = (row: GridRow) =>
    scoreOf(row, known) > Math.max(1, row.cells.filter((it) => !isBlank(it)).length / 2);
  return above.find((row) => isLikeData(row) || isHeader(row));
}
