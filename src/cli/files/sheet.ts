import { Mistake } from "../failure.js";
import { count, quote } from "../text.js";
import { type Cell, isBlank, textOf } from "./cells.js";
import { unguard } from "./csv.js";
import { type Grid, gridsOf, TOP_ROWS } from "./formats.js";
import { badFile, type Input, openInput } from "./input.js";

export interface FileOptions {
  encoding: string;
  sheet?: string;
}

export interface SheetRow {
  /** As a spreadsheet shows it. In JSON, the first object is row 1. */
  row: number;
  cells: Cell[];
}

/** A table from a file of any format, from its header down. */
export interface Sheet {
  name: string;
  format: Grid["format"];
  /** As written. */
  header: string[];
  /** The rows that hold anything. They can be read more than once. */
  rows(): AsyncGenerator<SheetRow>;
}

/** The field that each header stands for, by the header's `keyOf`. */
export type Headers = ReadonlyMap<string, string>;

/** A header without its letter case, spacing, punctuation, or a remark in brackets. */
export const keyOf = (header: Cell) =>
  textOf(header)
    .slice(0, 200)
    .normalize("NFKC")
    .toLowerCase()
    .replace(/\(.*?\)|[^\p{L}\p{N}]/gu, "");

export const headersOf = (spellings: Record<string, readonly string[]>): Headers =>
  new Map(Object.entries(spellings).flatMap(([field, names]) => names.map((name) => [keyOf(name), field])));

/** The row with the most known headers, since a title or a line of details above it may hold one too. */
function bestHeader(grid: Grid, known: Headers) {
  const scores = grid.top.map((cells) => new Set(cells.map(keyOf).filter((key) => known.has(key))).size);
  const score = Math.max(0, ...scores);
  return { grid, score, at: scores.indexOf(score) };
}

async function sheetOf(input: Input, options: FileOptions, known: Headers, example: string): Promise<Sheet> {
  const { name } = input;
  const all = await gridsOf(input, options.encoding);
  const grids = all.filter(({ sheet }) => options.sheet === undefined || sheet === options.sheet);
  const sheetNames = (list: Grid[]) =>
    list.flatMap(({ sheet }) => (sheet === undefined ? [] : quote(sheet))).join(", ");
  if (grids.length === 0) throw badFile(`${name} has no such sheet. Its sheets: ${sheetNames(all) || "none"}.`);
  const found = grids.map((grid) => bestHeader(grid, known)).sort((a, b) => b.score - a.score);
  const [best] = found;
  if (!best?.score) {
    throw badFile(`${name} has no header in its first ${TOP_ROWS} rows. It needs column names, such as ${example}.`);
  }
  const { grid, at } = best;
  const fitting = found.filter(({ score }) => score >= Math.min(2, best.score)).map((candidate) => candidate.grid);
  if (grid.format === "xlsx" && fitting.length > 1) {
    throw new Mistake("USAGE", `${name} has several sheets that fit: ${sheetNames(fitting)}. Name one with --sheet.`);
  }
  const isJson = grid.format === "json";
  const header = (grid.top[at] ?? []).map((cell) => textOf(cell).trim());
  return {
    name,
    format: grid.format,
    header,
    async *rows() {
      let index = -1;
      for await (const cells of grid.rows()) {
        if (++index <= at || cells.every(isBlank)) continue;
        yield isJson ? { row: index, cells } : { row: index + 1, cells: cells.map(unguard) };
      }
    },
  };
}

/** Opens a CSV, xlsx or JSON file for `work`. `example` shows a header to the user whose file has none. */
export async function withSheet<T>(
  path: string,
  options: FileOptions,
  expected: { headers: Headers; example: string },
  work: (sheet: Sheet) => Promise<T>,
): Promise<T> {
  const input = await openInput(path);
  try {
    return await work(await sheetOf(input, options, expected.headers, expected.example));
  } finally {
    await input.close();
  }
}

/** A known header as a message may show it: a filled-in form can have a person's details in the brackets. */
export const withoutRemark = (title: string) => title.slice(0, 200).replace(/\s*[(（].*?[)）]/g, "");

/** In CSV, a cell too many or too few means that the others may be under the wrong headers. */
export function shapeFault({ format, header }: Sheet, cells: number): string | undefined {
  if (format !== "csv" || cells === header.length) return undefined;
  if (cells < header.length && header.slice(cells).every(isBlank)) return undefined;
  const hint =
    cells < header.length ? "keep the separator of an empty cell" : "put quotes around a value that holds a separator";
  return `has ${count(cells, "cell")}, and the header has ${header.length}: ${hint}`;
}

/** Where each field is, and the headers that stand for none. */
export function columnsOf({ name, header }: Sheet, known: Headers) {
  const columns = new Map<string, number>();
  const unknown: string[] = [];
  for (const [index, title] of header.entries()) {
    const field = known.get(keyOf(title));
    if (field === undefined) {
      if (title) unknown.push(title);
      continue;
    }
    const earlier = header[columns.get(field) ?? -1];
    if (earlier) {
      const both = [earlier, title].map(withoutRemark).map(quote).join(" and ");
      throw badFile(`${name} has two columns for one field: ${both}. Keep one.`);
    }
    columns.set(field, index);
  }
  return { columns, unknown };
}
