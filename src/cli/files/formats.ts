import { pipeline } from "node:stream";
import { text as readText } from "node:stream/consumers";
import { CsvError, parse } from "csv-parse";
import { parse as parseNow } from "csv-parse/sync";
import type { Cell } from "./cells.js";
import { badFile, decode, type Input, readWhole } from "./input.js";

// No message here repeats a parser's own, since those quote the file, and the file may be about people.

/** One way to see a file as rows of cells: a sheet of a workbook, or text split at one separator. */
export interface Grid {
  format: "csv" | "xlsx" | "json";
  sheet?: string;
  /** The first rows, among which the header must be. */
  top: Cell[][];
  rows(): AsyncIterable<Cell[]> | Iterable<Cell[]>;
}

export const TOP_ROWS = 50;
const TOP_CHARACTERS = 32_768;
const DELIMITERS = [",", ";", "\t", "|", "，"];
const CSV = {
  record_delimiter: ["\r\n", "\n", "\r"],
  relax_column_count: true,
  relax_quotes: true,
  trim: true,
  max_record_size: 2 ** 21,
};

async function csvGrids(input: Input, encoding: string): Promise<Grid[]> {
  let start = "";
  for await (const text of decode(input, encoding)) {
    start += text;
    if (start.length > TOP_CHARACTERS) break;
  }
  return DELIMITERS.map((delimiter) => ({
    format: "csv",
    top: parseNow(start, { ...CSV, delimiter, to: TOP_ROWS, skip_records_with_error: true }),
    async *rows() {
      try {
        yield* pipeline(decode(input, encoding), parse({ ...CSV, delimiter }), () => {});
      } catch (error) {
        if (!(error instanceof CsvError)) throw error;
        const fault = error.code === "CSV_MAX_RECORD_SIZE" ? "is over 2 MB, or has" : "has";
        throw badFile(
          `${input.name}: row ${Number(error.records) + 1} ${fault} a quote (") that is not closed properly.`,
        );
      }
    },
  }));
}

async function workbookGrids(input: Input): Promise<Grid[]> {
  const { readSheets } = await import("./workbook.js");
  const sheets = await readSheets(input);
  return sheets.map(({ sheet, data }) => ({ format: "xlsx", sheet, top: data.slice(0, TOP_ROWS), rows: () => data }));
}

const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

async function jsonGrid(input: Input, encoding: string): Promise<Grid> {
  const bytes = await readWhole(input.name, input.chunks());
  const text = await readText(decode({ ...input, chunks: () => [bytes] }, encoding));
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    const position = /at position (\d+)/.exec(String(error))?.[1];
    const where = position ? ` at line ${text.slice(0, Number(position)).split("\n").length}` : "";
    throw badFile(`${input.name} is not valid JSON${where}. It must be one list, with no comments or trailing commas.`);
  }
  // Tools often wrap the list, as in { "sources": [...] }.
  const lists = (isRecord(value) ? Object.values(value) : [value]).filter(Array.isArray);
  const [items] = lists;
  if (lists.length !== 1 || !items?.every(isRecord)) {
    throw badFile(`${input.name} must hold one list of objects, such as [{ "name": "..." }].`);
  }
  const keys = [...new Set(items.flatMap(Object.keys))];
  const rows = items.map((item) => keys.map((key) => (Object.hasOwn(item, key) ? item[key] : undefined)));
  return { format: "json", top: [keys], rows: () => [keys, ...rows] };
}

/** Every way in which the file might be a table. */
export async function gridsOf(input: Input, encoding: string): Promise<Grid[]> {
  let start = "";
  for await (const chunk of input.chunks()) {
    start = chunk.toString("latin1", 0, 256);
    break;
  }
  if (start === "") throw badFile(`${input.name} is empty.`);
  if (start.startsWith("PK\x03\x04")) return workbookGrids(input);
  if (start.startsWith("\xd0\xcf\x11\xe0")) {
    throw badFile(`${input.name} is an old .xls workbook, or has a password. Save it as plain .xlsx or CSV.`);
  }
  const isJson = /\.json$/i.test(input.name) || /^\s*(\[\s*\{|\{\s*")/.test(start);
  return isJson ? [await jsonGrid(input, encoding)] : csvGrids(input, encoding);
}
