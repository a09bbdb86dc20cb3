// From a row as it is stored, whatever SQL has put in it, to the values that are in force.
import { checkField } from "../fields/check.js";
import type { RowScope } from "../fields/field.js";
import { weightsOf } from "../fields/parse.js";
import { readField } from "../fields/read.js";
import { DEFAULTS, type FieldsOf, type FieldValue, ROW_FIELDS, type RowField } from "../fields/rows.js";
import { columnTypeOf, parseRowText, readRowTexts, readSnapshots } from "../store/config.js";
import type { Session } from "../store/session.js";
import { keyIssues, keyOf } from "./names.js";
import { unknownProviders } from "./references.js";
import type { AnyFields, Entry } from "./row.js";
import { FIRST_FIELDS, parseSnapshot } from "./snapshot.js";

/** An invalid value goes into the history, cut to this length. */
const MAX_INVALID_LENGTH = 200;

function decode(field: RowField, text: string | null): FieldValue {
  const type = columnTypeOf(field.kind);
  if (text === null || type === "text") return text;
  if (type === "boolean") return readField(field, text);
  return text.trim() === "" ? null : Number(text);
}

/**
 * Reads a stored row field by field. A bad field keeps its last good value, and the others take effect.
 * `providers` are the names that have ever had a provider row.
 */
export function resolveRow<S extends RowScope>(
  scope: S,
  text: string,
  lastGoodOf: (name: string) => AnyFields | null | undefined,
  providers: ReadonlySet<string>,
): Entry<S> {
  const { name, values, createdAt, updatedAt } = parseRowText(text);
  const key: AnyFields = keyOf(scope, name);
  const defaults: AnyFields = DEFAULTS[scope];
  const fields = { ...defaults };
  const issues = keyIssues(scope, key);
  let usable = issues.length === 0;

  for (const [index, field] of ROW_FIELDS[scope].entries()) {
    const value = decode(field, values[index] ?? null);
    if (value === field.default && !field.required) continue;
    const checked = checkField(field, value);
    if (checked.issue) {
      issues.push(checked.issue);
      const lastGood = lastGoodOf(name);
      fields[field.name] = field.name === "open" ? false : ((lastGood ?? defaults)[field.name] ?? null);
      if (!lastGood && field.vital) usable = false;
    } else {
      fields[field.name] = checked.value;
    }
  }

  // An alert is told from an earlier one by its text, so the order must not depend on the release.
  issues.sort((a, b) => FIRST_FIELDS.indexOf(a.field) - FIRST_FIELDS.indexOf(b.field));

  for (const issue of unknownProviders(scope, name, fields, (provider) => providers.has(provider))) {
    issues.push(issue);
    const { field } = issue;
    if (field !== "weights" && field !== "backup") continue;
    // One unknown name may be a deploy under way, and is just skipped. With nobody else to call, it is a mistake.
    const callable = weightsOf(String(fields[field])).some(({ name, weight }) => weight > 0 && providers.has(name));
    if (!callable) fields[field] = (lastGoodOf(name) ?? fields)[field] ?? null;
  }

  if (!usable) fields.open = false;
  const storedText = (field: string) =>
    String(key[field] ?? values[ROW_FIELDS[scope].findIndex(({ name }) => name === field)] ?? "");
  const invalid = issues.map(({ field }) => [field, storedText(field).slice(0, MAX_INVALID_LENGTH)]);
  return {
    name,
    text,
    fields: fields as FieldsOf[S],
    issues,
    invalid: invalid.length > 0 ? Object.fromEntries(invalid) : null,
    usable,
    createdAt,
    updatedAt,
  };
}

/** Rows as they are stored now, and the snapshots that they were read against. */
export async function readEntries<S extends RowScope>(
  session: Session,
  scope: S,
  providers: ReadonlySet<string>,
  only: { names?: readonly string[]; locked?: boolean } = {},
) {
  const texts = await readRowTexts(session, scope, only);
  const stored = (await readSnapshots(session, { [scope]: only.names ?? "all" }))[scope];
  const snapshotOf = (name: string) => parseSnapshot(scope, stored.get(name));
  const entries = texts.map((text) => resolveRow(scope, text, (name) => snapshotOf(name).fields, providers));
  return { entries: new Map(entries.map((entry) => [entry.name, entry])), snapshotOf };
}
