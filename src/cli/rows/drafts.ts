import type { FileIssue } from "../failure.js";
import { BadCell, isBlank, readCell } from "../files/cells.js";
import { badFile } from "../files/input.js";
import { columnsOf, type Headers, headersOf, keyOf, type Sheet, shapeFault } from "../files/sheet.js";
import { count, nearest, note, number, quote, some } from "../text.js";
import { columnOf, FIELDS, type Field, type Scope } from "./fields.js";

const MAX_ROWS = 200_000;
const NAME = { kind: "text", kept: true } as const;
/** What a dump of the table, or `list --json`, has beside the fields. */
const BOOKKEEPING = ["id", "createdAt", "updatedAt", "version", "issues"];

/** A row of a file, as the fields that it would set. */
export interface Draft {
  row: number;
  values: { name: string } & Record<string, unknown>;
}

export interface Drafts {
  drafts: Draft[];
  issues: FileIssue[];
  /** The file's own header for a field. */
  titleOf(field: string): string;
}

/** The columns of one kind of file, and how each is read. */
export interface Layout {
  headers: Headers;
  fields: Record<string, Pick<Field, "kind" | "kept">>;
}

export function layoutOf(scope: Scope): Layout {
  const fields = Object.entries(FIELDS[scope]).map(([field, { zh }]) => [field, [field, zh]]);
  const name = ["name", scope, "名称", scope === "source" ? "来源" : "供应商"];
  return { headers: headersOf({ name, ...Object.fromEntries(fields) }), fields: { name: NAME, ...FIELDS[scope] } };
}

/** A column that is nearly a field's was meant to set it. Any other is only named. */
function checkUnknown(
  sheet: Sheet,
  { headers }: Layout,
  unknown: string[],
  present: ReadonlyMap<string, number>,
): void {
  const absent = [...headers].flatMap(([key, field]) => (present.has(field) ? [] : key));
  const others = unknown.filter((title) => !BOOKKEEPING.some((name) => keyOf(name) === keyOf(title)));
  for (const title of others) {
    const meant = headers.get(nearest(keyOf(title), absent) ?? "");
    if (meant) throw badFile(`${sheet.name} has an unknown column ${quote(title)}. Did you mean ${columnOf(meant)}?`);
  }
  if (others.length > 0)
    note(`Ignoring ${count(others.length, "unknown column")}: ${some(others.map(quote)).join(", ")}.`);
}

/** Reads every row. One that has an issue gives no draft. */
export async function readDrafts(sheet: Sheet, layout: Layout): Promise<Drafts> {
  const { columns, unknown } = columnsOf(sheet, layout.headers);
  if (!columns.has("name")) throw badFile(`${sheet.name} has no column "name", or "source" in the older layout.`);
  checkUnknown(sheet, layout, unknown, columns);
  const titleOf = (field: string) => sheet.header[columns.get(field) ?? -1] ?? columnOf(field);
  const untitled = new Set<number>();
  const drafts: Draft[] = [];
  const issues: FileIssue[] = [];

  for await (const { row, cells } of sheet.rows()) {
    if (row > MAX_ROWS) throw badFile(`${sheet.name} has more than ${number(MAX_ROWS)} rows.`);
    const fault = shapeFault(sheet, cells.length);
    if (fault) {
      issues.push({ row, message: fault });
      continue;
    }
    for (const [index, cell] of cells.entries()) if (!sheet.header[index] && !isBlank(cell)) untitled.add(index + 1);
    const issuesBefore = issues.length;
    const values: Record<string, unknown> = {};
    for (const [name, index] of columns) {
      const [field = NAME, cell] = [layout.fields[name], cells[index]];
      try {
        if (name === "name" && isBlank(cell)) throw new BadCell("is blank");
        if (field.kind === "percent" && cell === 1 && sheet.format === "xlsx") {
          throw new BadCell("a workbook stores 100% as 1, so this may be 100% or 1%: type 100, or 1% as text");
        }
        // In JSON, null is no blank cell but a value.
        values[name] = readCell(field, cell === null && sheet.format === "json" ? nothing(field) : cell);
      } catch (error) {
        if (!(error instanceof BadCell)) throw error;
        issues.push({ row, column: titleOf(name), message: error.message });
      }
    }
    if (issues.length === issuesBefore) drafts.push({ row, values: { ...values, name: String(values.name).trim() } });
  }
  if (untitled.size > 0) note(`Ignoring cells that have no header, in column ${[...untitled].join(", ")}.`);
  return { drafts, issues, titleOf };
}

const nothing = ({ kind }: Pick<Field, "kind">) => (kind === "percent" ? "none" : null);
