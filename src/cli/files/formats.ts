import { pipeline } from "node:stream";
import { CsvError, parse } from "csv-parse";
import { parse as parseNow } from "csv-parse/sync";
import { quote } from "../text.js";
import { isBlank } from "./cells.js";
import { unguard } from "./csv.js";
import { type Grid, type GridRow, TOP_ROWS } from "./grid.js";
import { badFile, decode, type Input, notText, readWhole } from "./input.js";
import { jsonGrid } from "./json.js";
import { readInWorker } from "./worker.js";

// No message here repeats a parser's own, since those quote the file, and the file may be about people.

export interface FileOptions {
  encoding: string;
  sheet?: string;
}

/** Every way in which a file might be a table. `unread` are the names of hidden sheets. */
export interface Grids {
  grids: Grid[];
  unread?: string[];
}

const TOP_CHARACTERS = 32_768;
const [SHEET_ROWS, SHEET_COLUMNS] = [1_048_576, 16_384];
/** Read beyond the header's, so that cells which have no header can be told of. */
const SPARE_COLUMNS = 4;
const DELIMITERS = [",", ";", "\t", "|", "，"];
const CSV = {
  record_delimiter: ["\r\n", "\n", "\r"],
  relax_column_count: true,
  relax_quotes: true,
  trim: true,
  max_record_size: 2 ** 21,
};

/** What is often sent in place of a table, by how its bytes or its text start. */
const OTHER_FORMATS: [RegExp, string][] = [
  [/^\xd0\xcf.\xe0/, "an old .xls or WPS .et workbook, or has a password"],
  [/^%PDF-/, "a PDF"],
  [
    /^(\xef\xbb\xbf)?\s*(<(\?xml|!doctype|!--|html|head|meta|style|body|div|table|workbook)|mime-version:)/i,
    "a web page or XML (HTML named .xls, as some systems export it)",
  ],
];

function refuseOtherFormats(name: string, start: string): void {
  const other = OTHER_FORMATS.find(([pattern]) => pattern.test(start));
  if (other) throw badFile(`${name} is ${other[1]}. Open it, and save it as plain .xlsx or CSV.`);
}

function csvRow(cells: string[], index: number): GridRow | undefined {
  return cells.every(isBlank) ? undefined : { row: index + 1, cells: cells.map(unguard) };
}

function csvGrids(input: Input, encoding: string, start: string): Grid[] {
  return DELIMITERS.map((delimiter) => ({
    format: "csv",
    top: parseNow(start, { ...CSV, delimiter, to: TOP_ROWS, skip_records_with_error: true }).flatMap(
      (cells, index) => csvRow(cells, index) ?? [],
    ),
    async *rows() {
      let index = 0;
      try {
        for await (const cells of pipeline(decode(input, encoding), parse({ ...CSV, delimiter }), () => {})) {
          const row = csvRow(cells, index++);
          if (row) yield row;
        }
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

/** Reads the top of each sheet, and later the chosen one as wide as its header: stray cells then cost nothing. */
async function workbookGrids(input: Input, wanted: string | undefined): Promise<Grids> {
  const [{ checkArchive }, bytes] = await Promise.all([import("./archive.js"), readWhole(input)]);
  const file = { name: input.name, bytes, otherSheets: checkArchive(input.name, bytes) };
  const read = (sheet: string | undefined, rows: number, columns: number) =>
    readInWorker({ ...file, sheet, rows, columns: Math.min(columns, SHEET_COLUMNS) });
  const { names, tables } = await read(wanted, TOP_ROWS, SHEET_COLUMNS);
  if (wanted !== undefined && tables.length === 0) {
    throw badFile(`${input.name} has no such sheet. Its sheets: ${names.map(({ name }) => quote(name)).join(", ")}.`);
  }
  const grids = tables.map(({ sheet, rows: top, hiddenColumns, comments, strikesByRule }): Grid => {
    let whole: ReturnType<typeof read> | undefined;
    async function* rows(columns: number) {
      if (strikesByRule) {
        throw badFile(`${input.name} has a conditional format that strikes cells through. Delete those rows and it.`);
      }
      whole ??= read(sheet, SHEET_ROWS, columns + SPARE_COLUMNS);
      yield* (await whole).tables[0]?.rows ?? [];
    }
    return { format: "xlsx", sheet, hiddenColumns, comments, top, rows };
  });
  return { grids, unread: names.flatMap(({ name, hidden }) => (hidden && wanted === undefined ? name : [])) };
}

export async function gridsOf(input: Input, { encoding, sheet }: FileOptions): Promise<Grids> {
  let start = "";
  for await (const chunk of input.chunks()) {
    start = Buffer.from(chunk.subarray(0, 256)).toString("latin1");
    break;
  }
  if (start === "") throw badFile(`${input.name} is empty.`);
  if (start.startsWith("PK\x03\x04")) return workbookGrids(input, sheet);
  refuseOtherFormats(input.name, start);
  if (sheet !== undefined) throw badFile(`${input.name} has no such sheet: it is not a workbook.`);
  let text = "";
  for await (const piece of decode(input, encoding)) {
    text += piece;
    if (text.length > TOP_CHARACTERS) break;
  }
  refuseOtherFormats(input.name, text);
  if (/\0.\0/.test(text)) throw notText(input.name, encoding);
  const isJson = /\.json$/i.test(input.name) || /^\s*(\[\s*\{|\{\s*")/.test(text);
  return { grids: isJson ? [await jsonGrid(input, encoding)] : csvGrids(input, encoding, text) };
}
