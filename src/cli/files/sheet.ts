import { Mistake } from "../failure.js";
import { count, note, quote } from "../text.js";
import { type Cell, isBlank, isNone, textOf } from "./cells.js";
import { type FileOptions, gridsOf } from "./formats.js";
import { type Grid, type GridRow, TOP_ROWS } from "./grid.js";
import {
  bestHeader,
  columnsOf,
  type FieldColumn,
  type Headers,
  headerRows,
  keyOf,
  strayRow,
  titlesOf,
} from "./header.js";
import { badFile, type Input, openInput } from "./input.js";
import { whyLeftOut } from "./left-out.js";

/** What a command looks for in a file. */
export interface Expected {
  headers: Headers;
  /** A header to show to the user whose file has none. */
  example: string;
  /** Where a title means different fields in different layouts: the headers of the layout that has these keys. */
  layoutFor?(keys: string[]): Headers;
  /** Matches titles that look known, but are about something else. */
  ignored?: RegExp;
}

/** A table from a file of any format, from its header down. */
export interface Sheet {
  name: string;
  format: Grid["format"];
  bytes: number;
  /** Each column's header as written. */
  header: string[];
  /** Those by which it was read. */
  headers: Headers;
  columns: ReadonlyMap<string, FieldColumn>;
  /** The headers that stand for no field. */
  unknown: string[];
  /** The sheet's name and comments, the text above the header, and that of the notes which `rows` has passed. */
  notes: Set<string>;
  /** The reason for each row that `rows` has passed over. */
  leftOut: Map<number, string>;
  /** The records. They can be read more than once. */
  rows(): AsyncGenerator<GridRow>;
}

const MAX_NOTES = 1000;

const listed = (names: (string | undefined)[]) => names.map((name) => quote(name ?? "")).join(", ");

async function chooseGrid(input: Input, options: FileOptions, { headers, example }: Expected) {
  const { name } = input;
  const { grids, unread = [] } = await gridsOf(input, options);
  const [best, ...others] = grids.map((grid) => bestHeader(grid, headers)).sort((a, b) => b.score - a.score);
  const hidden = unread.length > 0 ? ` Hidden sheets are read only if --sheet names them: ${listed(unread)}.` : "";
  if (!best?.score) {
    throw badFile(
      `${name} has no header in its first ${TOP_ROWS} rows. It needs column names, such as ${example}.${hidden}`,
    );
  }
  if (best.grid.format !== "xlsx") return best;
  const sheetsOf = (list: typeof others) => listed(list.map(({ grid }) => grid.sheet));
  const rivals = others.filter(({ score }) => score >= Math.min(2, best.score));
  if (rivals.length > 0) {
    const names = sheetsOf([best, ...rivals]);
    throw new Mistake("USAGE", `${name} has several sheets that fit: ${names}. Name one with --sheet.`);
  }
  const filled = others.filter(({ top }) => top.length > 0);
  if (filled.length > 0 || hidden) {
    note(`Reading the sheet ${sheetsOf([best])}${filled.length > 0 ? `, and not ${sheetsOf(filled)}` : ""}.${hidden}`);
  }
  return best;
}

/** Makes faulty each cell that a merge leaves without a value of its own, or with two. */
function checkMerges(row: GridRow, columns: FieldColumn[]): GridRow {
  const cells = [...row.cells];
  for (const { index, width } of columns) {
    const cell = cells[index];
    const faulty = (fault: string): Cell => ({ text: textOf(cell), fault });
    const isShared = (row.merged?.[index]?.column ?? index) < index && !isBlank(cell) && !isNone(cell);
    const beside = cells.slice(index + 1, index + width);
    if (isShared) cells[index] = faulty("is merged with the column to its left: give each its own value");
    else if (beside.some((other) => !isBlank(other) && textOf(other) !== textOf(cell))) {
      cells[index] = faulty("is one of several cells under one merged header: give each column its own header");
    }
  }
  return { ...row, cells };
}

async function sheetOf(input: Input & { size: number }, options: FileOptions, expected: Expected): Promise<Sheet> {
  const { name } = input;
  const { grid, top, at } = await chooseGrid(input, options, expected);
  const head = headerRows(top, at, expected.headers);
  const titles = titlesOf(head);
  const headers = expected.layoutFor?.(titles.flat().map(keyOf)) ?? expected.headers;
  const { columns, unknown } = columnsOf(name, grid, head, headers, expected.ignored);
  const read = [...columns.values()];
  const indexes = read.map(({ index }) => index);
  const [firstRow = 0, lastRow = 0] = [head[0]?.row, head.at(-1)?.row];
  const above = top.filter(({ row }) => row < firstRow);
  const stray = strayRow(above, top[above.length + head.length], read, headers);
  if (stray && !whyLeftOut(stray, indexes, [])) {
    throw badFile(`${name} has data in row ${stray.row}, above the header in row ${firstRow}. Keep one table a file.`);
  }
  const lines = top.slice(0, at).flatMap(({ cells }) => cells.map(textOf));
  const notes = new Set([grid.sheet ?? "", ...(grid.comments ?? []), ...lines]);
  const leftOut = new Map<number, string>();
  async function* rows() {
    for await (const row of grid.rows(titles.length)) {
      if (row.row <= lastRow) continue;
      const reason = grid.format === "json" ? undefined : whyLeftOut(row, indexes, head);
      if (reason) leftOut.set(row.row, reason);
      else yield grid.format === "xlsx" ? checkMerges(row, read) : row;
      if (reason === "a note" && notes.size < MAX_NOTES) notes.add(row.cells.map(textOf).join(" "));
    }
  }
  // A group's title is kept only where it tells two columns apart.
  const lowest = titles.map((levels) => levels.at(-1) ?? "");
  const header = lowest.map((title, index) =>
    title && lowest.indexOf(title) !== lowest.lastIndexOf(title) ? (titles[index] ?? []).join(" ") : title,
  );
  return { name, format: grid.format, bytes: input.size, header, headers, columns, unknown, notes, leftOut, rows };
}

/** Opens a CSV, xlsx or JSON file for `work`. */
export async function withSheet<T>(
  path: string,
  options: FileOptions,
  expected: Expected,
  work: (sheet: Sheet) => Promise<T>,
): Promise<T> {
  const input = await openInput(path);
  try {
    return await work(await sheetOf(input, options, expected));
  } finally {
    await input.close();
  }
}

/** In CSV, a cell too many or too few means that the others may be under the wrong headers. */
export function shapeFault({ format, header }: Sheet, cells: number): string | undefined {
  if (format !== "csv" || cells === header.length) return undefined;
  if (cells < header.length && header.slice(cells).every(isBlank)) return undefined;
  const hint =
    cells < header.length ? "keep the separator of an empty cell" : "put quotes around a value that holds a separator";
  return `has ${count(cells, "cell")}, and the header has ${header.length}: ${hint}`;
}
