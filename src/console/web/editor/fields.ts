// The editor's fields, and their values as the text in its form.
import { FIELD_GROUPS, FIELDS, type FieldName, ROW_FIELDS, type RowField, readField } from "../../../fields/index.js";
import type { Scope } from "../../protocol.js";
import { state } from "../state.js";
import { named, number, t } from "../text.js";

export type FormValues = Partial<Record<FieldName | "name", string>>;

/** The form's sections that have common fields, or those that have folded ones. */
export const groupsOf = (scope: Scope, folded: boolean) =>
  Object.entries(FIELD_GROUPS)
    .map(([group, title]) => ({
      group,
      title: title[state.language],
      fields: ROW_FIELDS[scope].filter((field) => field.group === group && Boolean(field.folded) === folded),
    }))
    .filter(({ fields }) => fields.length > 0);

const declared = (name: string) => (Object.hasOwn(FIELDS, name) ? FIELDS[name as FieldName] : undefined);

/** A field's label, or the word for any other name that the server chose. */
export const labelOf = (name: string) => declared(name)?.label[state.language] ?? named(name);

/** The form for these values; a field that they lack is as in a new row. */
export function draftOf(scope: Scope, values: object | null): FormValues {
  const given: Record<string, unknown> = { ...values };
  return Object.fromEntries(
    ROW_FIELDS[scope].map((field) => [
      field.name,
      String((field.name in given ? given[field.name] : field.default) ?? ""),
    ]),
  );
}

export const parseField = (field: RowField, typed = "") => readField(field, typed);

/** A field's value, or its text in the form, in the reader's words. */
export function shown(field: string, value: unknown): string {
  if (value === null || value === undefined || value === "") return t("unset");
  if (declared(field)?.kind === "flag") return t(String(value) === "true" ? "yes" : "no");
  if (declared(field)?.kind === "choice") return named(String(value));
  return typeof value === "number" ? number(value) : String(value);
}

/** Lays my edits over their newer row. A field that we both changed, differently, is a clash. */
export function merge(scope: Scope, base: FormValues, mine: FormValues, theirs: FormValues) {
  const draft = { ...mine };
  const changes: { field: string; before: unknown; after: unknown }[] = [];
  const clashes: string[] = [];
  for (const field of ROW_FIELDS[scope]) {
    const { name } = field;
    if (theirs[name] === base[name]) continue;
    changes.push({ field: name, before: base[name], after: theirs[name] });
    const agreesWith = (other: FormValues) => parseField(field, mine[name]) === parseField(field, other[name]);
    if (agreesWith(base) || agreesWith(theirs)) draft[name] = theirs[name];
    else clashes.push(name);
  }
  return { draft, changes, clashes };
}
