import { colToLetter, readXlsx, type Sheet as Worksheet, type Cell as WorksheetCell } from "hucre/xlsx";
import { Mistake } from "../failure.js";
import { type Cell, isBlank, NO_RESULT, STRUCK, textOf } from "./cells.js";
import type { GridRow } from "./grid.js";
import { badFile, damaged } from "./input.js";
import { formatReader } from "./number-format.js";

/** A row this low, in points, or a column this narrow, in characters, shows nothing. */
const [MIN_HEIGHT, MIN_WIDTH] = [2, 0.5];

/** Which part of a workbook to read. Without `sheet`, it is every visible one. */
export interface WorkbookRequest {
  name: string;
  bytes: Uint8Array;
  /** How many of its sheets are charts or the like. */
  otherSheets: number;
  sheet?: string;
  rows: number;
  columns: number;
}

async function loadSheets(request: WorkbookRequest) {
  const { name, bytes, otherSheets, sheet, rows, columns } = request;
  const range = `A1:${colToLetter(columns - 1)}${rows}`;
  const notTables = new Set<string>();
  for (;;) {
    const names: { name: string; hidden: boolean }[] = [];
    try {
      const { sheets } = await readXlsx(bytes, {
        range,
        readStyles: true,
        sheets(info) {
          const hidden = Boolean(info.hidden || info.veryHidden);
          if (notTables.has(info.name)) return false;
          names.push({ name: info.name, hidden });
          return sheet === undefined ? !hidden : info.name === sheet;
        },
      });
      return { names, sheets };
    } catch (error) {
      if (/cells\), over the/.test(String(error))) {
        throw badFile(`${name} has a cell far from its table. Delete it (Ctrl+End finds it), or save the file as CSV.`);
      }
      // The reader tells of a chart sheet only by failing on it.
      const chart = /missing worksheet file for sheet "(.*)"$/s.exec(String(error))?.[1];
      if (chart === undefined || notTables.size >= otherSheets) throw error;
      notTables.add(chart);
    }
  }
}

const formatReaders = new Map<string, ReturnType<typeof formatReader>>();

function readValue({ value, type, formula, style, richText }: WorksheetCell): Cell {
  const faulty = (fault: string) => ({ text: textOf(value) || `=${formula}`, fault });
  if (type === "error") return faulty(NO_RESULT);
  if (formula !== undefined) {
    // Programs that write formulas do not calculate them. They store nothing, empty text or 0.
    if (value === null || (value === "" && formula !== "" && !formula.includes('""'))) return faulty(NO_RESULT);
    if (value === 0) return faulty("is a formula's result, which may never have been calculated: type the value");
  }
  if (isBlank(value)) return value;
  if (style?.font?.strikethrough || richText?.some(({ font }) => font?.strikethrough)) return faulty(STRUCK);
  if (typeof value !== "number" || !style?.numFmt) return value;
  const read = formatReaders.get(style.numFmt) ?? formatReader(style.numFmt);
  formatReaders.set(style.numFmt, read);
  return read(value);
}

function rowsOf(sheet: Worksheet): GridRow[] {
  const table: Cell[][] = sheet.rows;
  for (const [key, cell] of sheet.cells ?? []) {
    const [row = 0, column = 0] = key.split(",").map(Number);
    const cells = table[row];
    if (cells && column < cells.length) cells[column] = readValue(cell);
  }
  const merged: NonNullable<GridRow["merged"]>[] = [];
  for (const { startRow, startCol, endRow, endCol } of sheet.merges ?? []) {
    const start = { row: startRow + 1, column: startCol };
    const value = table[startRow]?.[startCol];
    for (const [offset, cells] of table.slice(startRow, endRow + 1).entries()) {
      const starts = merged[startRow + offset] ?? {};
      merged[startRow + offset] = starts;
      for (let column = startCol + (offset ? 0 : 1); column <= endCol && column < cells.length; column++) {
        [cells[column], starts[column]] = [value, start];
      }
    }
  }
  return table.flatMap((cells, index) => {
    const length = cells.findLastIndex((cell) => !isBlank(cell)) + 1;
    const { hidden, height = MIN_HEIGHT } = sheet.rowDefs?.get(index) ?? {};
    const row = { row: index + 1, hidden: hidden || height < MIN_HEIGHT, merged: merged[index] };
    return length > 0 ? { ...row, cells: cells.slice(0, length) } : [];
  });
}

/** The names of all the sheets that hold tables, and the rows of those that were asked for. */
export async function readWorkbook(request: WorkbookRequest) {
  const { names, sheets } = await loadSheets(request).catch((error) => {
    if (error instanceof Mistake) throw error;
    throw damaged(request.name);
  });
  const tables = sheets.map((sheet) => {
    const hiddenColumns = (sheet.columns ?? []).flatMap(({ hidden, width = MIN_WIDTH }, index) =>
      hidden || width < MIN_WIDTH ? index : [],
    );
    const strikesByRule = sheet.conditionalRules?.some(({ style }) => style?.font?.strikethrough);
    const comments: string[] = [];
    for (const { comment } of sheet.cells?.values() ?? []) if (comment) comments.push(comment.text);
    return { sheet: sheet.name, rows: rowsOf(sheet), hiddenColumns: new Set(hiddenColumns), comments, strikesByRule };
  });
  return { names, tables };
}
