// What a caller asks to set on a row, and what is wrong with it.
import type { Issue } from "../errors.js";
import { checkField } from "../fields/check.js";
import type { RowScope } from "../fields/field.js";
import { issueOf } from "../fields/issues.js";
import { DEFAULTS, type FieldValue, offerName, ROW_FIELDS } from "../fields/rows.js";
import { isRecord } from "../selection/check.js";
import { keyIssues } from "./names.js";
import { someNames, unknownProviders } from "./references.js";
import type { AnyFields, Entry } from "./row.js";

export interface Patch {
  name: string;
  /** The given fields that are valid. */
  values: AnyFields;
  /** What is wrong with the others, or with the name. */
  issues: Issue[];
}

export function checkPatch(scope: RowScope, key: Readonly<Record<string, unknown>>, fields: unknown): Patch {
  const issues = keyIssues(scope, key);
  const text = (part: unknown) => (typeof part === "string" ? part : "");
  const name = scope === "offer" ? offerName(text(key.provider), text(key.product)) : text(key.name);
  const values: Record<string, FieldValue> = {};
  if (!isRecord(fields)) return { name, values, issues: [...issues, issueOf("", "not_object")] };
  for (const field of ROW_FIELDS[scope]) {
    if (fields[field.name] === undefined) continue;
    const checked = checkField(field, fields[field.name]);
    if (checked.issue) issues.push(checked.issue);
    else values[field.name] = checked.value;
  }
  const unknown = Object.keys(fields).filter((field) => !Object.hasOwn(DEFAULTS[scope], field));
  if (unknown.length > 0) issues.push(issueOf("", "unknown_field", { names: someNames(unknown) }));
  return { name, values, issues };
}

/** The values that a patch would change. In an invalid row, what is in force is not what is stored. */
export function changedValues({ values }: Patch, entry: Entry<RowScope> | undefined): AnyFields {
  if (!entry?.usable) return values;
  const before: AnyFields = entry.fields;
  return Object.fromEntries(
    Object.entries(values).filter(([field, value]) => value !== before[field] || entry.invalid?.[field] !== undefined),
  );
}

/** Everything that is wrong with a patch, given the row as it stands and the providers that may be named. */
export function patchIssues(
  scope: RowScope,
  patch: Patch,
  entry: Entry<RowScope> | undefined,
  { isProvider, lacksSecret }: { isProvider(name: string): boolean; lacksSecret: boolean },
): Issue[] {
  const changed = changedValues(patch, entry);
  const missing = entry ? [] : ROW_FIELDS[scope].filter(({ name, required }) => required && !(name in changed));
  const more = [
    ...missing.map(({ name }) => issueOf(name, "required")),
    // An offer that outlives its provider's row can still be edited.
    ...(scope === "offer" && entry ? [] : unknownProviders(scope, patch.name, changed, isProvider)),
    ...(lacksSecret && changed.cacheSeconds ? [issueOf("cacheSeconds", "needs_secret")] : []),
  ];
  return [...patch.issues, ...more.filter(({ field }) => !patch.issues.some((issue) => issue.field === field))];
}
