import type { FileIssue } from "../failure.js";
import { type Cell, isBlank, textOf } from "../files/cells.js";
import { badFile, MAX_WHOLE_MB } from "../files/input.js";
import { noteLeftOut } from "../files/left-out.js";
import { type Sheet, shapeFault } from "../files/sheet.js";
import { isUnit } from "../files/units.js";
import { columnOf, note, number, some } from "../text.js";
import { checkNotes, checkUnknownColumns, type Layout, withUnit } from "./layout.js";
import { BadCell, type CellField, readCell } from "./values.js";

/** The older layout has several rows for each of the 50,000 that an import can set. */
const MAX_ROWS = 200_000;
const UNIT_TITLE = /单位|^units?$/i;

/** A row of a file, as the fields that it would set. */
export interface RowDraft {
  row: number;
  values: Record<string, unknown>;
  /** It has only a name, and stands apart from the table, as a line of text under it does. */
  isLoose?: boolean;
}

export interface RowDrafts {
  drafts: RowDraft[];
  issues: FileIssue[];
  /** The file's own header for a field. */
  titleOf(field: string): string;
}

function readValue({ format }: Sheet, field: CellField, cell: Cell): unknown {
  if (field.kind === "percent" && cell === 1 && format === "xlsx") {
    throw new BadCell("a workbook stores 100% as 1, so this may be 100% or 1%: type it with its % sign");
  }
  // A workbook's rows end at their last value. In JSON, a missing key leaves a field, and null clears it.
  if (format === "xlsx") return readCell(field, cell ?? null);
  return cell === null && field.nullable ? null : readCell(field, cell);
}

/** Reads every row. One that has an issue gives no draft. */
export async function readDrafts(sheet: Sheet, layout: Layout): Promise<RowDrafts> {
  const { name, columns } = sheet;
  const missing = layout.keys.find((key) => !columns.has(key));
  if (missing) throw badFile(`${name} has no column "${missing}".`);
  if (sheet.bytes > MAX_WHOLE_MB * 2 ** 20) throw badFile(`${name} is over ${MAX_WHOLE_MB} MB, too large to import.`);
  checkUnknownColumns(sheet);
  const fields = layout.fields.flatMap((field) => {
    const column = columns.get(field.name);
    return column ? { ...withUnit(sheet, field, column), index: column.index } : [];
  });
  const titleOf = (field: string) => columns.get(field)?.title ?? columnOf(field);
  const untitled = new Set<string>();
  const drafts: RowDraft[] = [];
  const issues: FileIssue[] = [];
  let [rows, lastRow] = [0, Infinity];

  for await (const { row, cells } of sheet.rows()) {
    if (++rows > MAX_ROWS) throw badFile(`${name} has more than ${number(MAX_ROWS)} rows.`);
    const isLoose = row > lastRow + 1 && fields.length > 1 && cells.filter((cell) => !isBlank(cell)).length === 1;
    lastRow = row;
    const fault = shapeFault(sheet, cells.length);
    if (fault) {
      issues.push({ row, message: fault });
      continue;
    }
    cells.forEach((cell, index) => {
      const title = sheet.header[index];
      if (isBlank(cell) || (title && !UNIT_TITLE.test(title))) return;
      if (!title) untitled.add(`${index + 1}`);
      if (isUnit(textOf(cell))) sheet.notes.add(`unit:${textOf(cell)}`);
    });
    const issuesBefore = issues.length;
    const values: Record<string, unknown> = {};
    for (const field of fields) {
      const cell = cells[field.index];
      try {
        if (isBlank(cell) && layout.keys.includes(field.name)) throw new BadCell("is blank");
        values[field.name] = readValue(sheet, field, cell);
      } catch (error) {
        if (!(error instanceof BadCell)) throw error;
        issues.push({ row, column: titleOf(field.name), message: error.message });
      }
    }
    if (issues.length === issuesBefore) drafts.push({ row, values, isLoose });
    if (issues.length > MAX_ROWS) break;
  }
  checkNotes(sheet, fields);
  noteLeftOut(sheet.leftOut);
  if (untitled.size > 0) note(`Ignoring cells that have no header, in column ${some([...untitled]).join(", ")}.`);
  return { drafts, issues, titleOf };
}
