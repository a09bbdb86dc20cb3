// A row's values as the text in the editor's form.
import { checkField, type FieldName, ROW_FIELDS, type RowField, readField } from "../../../fields/index.js";
import type { RowScope } from "../../../index.js";

/** `name` is a new row's, and `product` a new offer's. */
export type FormValues = Partial<Record<FieldName | "name" | "product", string>>;

/** The form for these values; a field that they lack is as in a new row. */
export function draftOf(scope: RowScope, values: object | null): FormValues {
  const given: Record<string, unknown> = { ...values };
  return Object.fromEntries(
    ROW_FIELDS[scope].map((field) => [
      field.name,
      String((field.name in given ? given[field.name] : field.default) ?? ""),
    ]),
  );
}

export const typedValue = (field: RowField, values: FormValues) => readField(field, values[field.name] ?? "");

/** Whether two forms would store the same in a field, however it is written. */
export function agree(field: RowField, one: FormValues, other: FormValues): boolean {
  const [first, second] = [one, other].map((values) => {
    const value = typedValue(field, values);
    const checked = checkField(field, value);
    return checked.issue ? value : checked.value;
  });
  return first === second;
}

/** Lays my edits over their newer row. A field that we both changed, differently, is a clash. */
export function merge(scope: RowScope, base: FormValues, mine: FormValues, theirs: FormValues) {
  const draft = { ...mine };
  const changes: { field: string; before: unknown; after: unknown }[] = [];
  const clashes: string[] = [];
  for (const field of ROW_FIELDS[scope]) {
    const { name } = field;
    if (agree(field, theirs, base)) {
      if (agree(field, mine, base)) draft[name] = theirs[name];
      continue;
    }
    changes.push({ field: name, before: base[name], after: theirs[name] });
    if (agree(field, mine, base) || agree(field, mine, theirs)) draft[name] = theirs[name];
    else clashes.push(name);
  }
  return { draft, changes, clashes };
}
