import { ROW_FIELDS, type RowScope } from "../../fields/index.js";
import { plainText } from "../files/cells.js";
import { type FieldColumn, type Headers, headersOf, keyOf } from "../files/header.js";
import { badFile } from "../files/input.js";
import type { Sheet } from "../files/sheet.js";
import { measureOf, scaleOf, unitsIn } from "../files/units.js";
import { columnOf, count, nearest, note, quote, some } from "../text.js";
import { keysOf } from "./table.js";
import type { CellField } from "./values.js";

/** The columns of one kind of file, and how each is read. */
export interface Layout {
  headers: Headers;
  /** The fields that say which row is meant. */
  keys: string[];
  fields: CellField[];
  example: string;
}

const KEY_HEADERS: Record<RowScope, Record<string, string[]>> = {
  source: { name: ["name", "source", "名称", "来源"] },
  provider: { name: ["name", "provider", "名称", "供应商"] },
  offer: { provider: ["provider", "供应商"], product: ["product", "产品"] },
};

/** What a dump of the table, or `list --json`, has beside the fields. */
const BOOKKEEPING = ["id", "name", "createdAt", "updatedAt", "version", "issues"].map(keyOf);
/** Remarks that say nothing about what a number means. */
const HARMLESS =
  /^([必选]填项?|可选|可空|正?整数|数字|含税|required|optional|integer|number|\d+ ?[-~] ?\d+%?|(留?空|不填|blank|empty).*(不限制?|无限制?|no limit|unlimited))?$/;
const ZERO_IS_YES = /(^|\D)0\W*[为表示]*(是|启用|开|正常|yes|on|open|true|enabled)/;

export const textField = (name: string): CellField => ({ name, kind: "text", default: null, nullable: true });

export function layoutOf(scope: RowScope): Layout {
  const spellings = ROW_FIELDS[scope].map(({ name, label, header }) => [
    name,
    [name, label.en, label.zh, header ?? label.zh.replace(/^每(?=[日月])/, "")],
  ]);
  const keys = keysOf(scope);
  const headers = headersOf({ ...Object.fromEntries(spellings), ...KEY_HEADERS[scope] });
  const example = [...keys, scope === "source" ? "weights" : "unit_price", "daily_limit"].join(", ");
  return { headers, keys, example, fields: [...keys.map(textField), ...ROW_FIELDS[scope]] };
}

/** A column that is nearly a field's was meant to set it. Any other is only named. */
export function checkUnknownColumns({ name, headers, columns, unknown }: Sheet): void {
  const absent = [...headers].flatMap(([key, field]) => (columns.has(field) ? [] : key));
  const others = unknown.filter((title) => !BOOKKEEPING.includes(keyOf(title)));
  for (const title of others) {
    const meant = headers.get(nearest(keyOf(title), absent) ?? "");
    if (meant) throw badFile(`${name} has an unknown column ${quote(title)}. Did you mean ${columnOf(meant)}?`);
  }
  if (others.length > 0) {
    note(`Ignoring ${count(others.length, "unknown column")}: ${some(others.map(quote)).join(", ")}.`);
  }
}

/** The field with the unit that its column's header gives. */
export function withUnit({ name }: Sheet, field: CellField, { title, remarks }: FieldColumn): CellField {
  const refusal = (why: string) => badFile(`${name}: the header of the column ${quote(title)} ${why}.`);
  const parts = remarks.flatMap((remark) => plainText(remark).split(/ ?[,;、] ?/));
  if (field.kind === "flag" && parts.some((part) => ZERO_IS_YES.test(part))) {
    throw refusal("says that 0 is yes, and here 0 is no. Write yes and no");
  }
  const measure = measureOf(field);
  if (!measure) return field;
  const [scale, ...others] = parts
    .filter((part) => !HARMLESS.test(part))
    .map((unit) => {
      const size = scaleOf(field, unit);
      if (size && (measure !== "percent" || size.eq(1))) return size;
      throw refusal(`says ${quote(unit)}, which is not a known unit of ${columnOf(field.name)}`);
    });
  if (others.some((other) => !scale?.eq(other))) throw refusal("has two units");
  if (measure === "time" && !scale && !/ms$|seconds$|秒/i.test(keyOf(title))) {
    throw refusal(`has no unit. Head it ${columnOf(field.name)}`);
  }
  return { ...field, scale };
}

/** A line such as `单位：万次` does not say which columns it is for. */
export function checkNotes({ name, notes, unknown }: Sheet, fields: CellField[]): void {
  for (const text of [...notes, ...unknown.filter((title) => title.startsWith("单位"))]) {
    for (const unit of unitsIn(text)) {
      if (!unit || !fields.some((field) => !field.scale && scaleOf(field, unit)?.eq(1) === false)) continue;
      throw badFile(
        `${name} gives the unit ${quote(unit)} outside the header. Put it in each header, as in 日限额（万次）.`,
      );
    }
  }
}
