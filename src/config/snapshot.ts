import type { RowScope } from "../fields/field.js";
import { DEFAULTS, ROW_FIELDS } from "../fields/rows.js";
import type { StoredSnapshot } from "../store/config.js";
import type { AnyFields, Entry } from "./row.js";

/** What was last recorded of a row. A row that differs from it has been edited by SQL. */
export interface Snapshot {
  /** Its last good fields; null if it is gone, or has never been good. */
  readonly fields: AnyFields | null;
  /** As in `Entry`. Undefined in a snapshot of schema version 1, which did not record it. */
  readonly invalid: AnyFields | null | undefined;
}

/**
 * The fields of schema version 1, in its order. Its code compares a snapshot as text, and rewrites one that has any
 * other, so later fields have a column of their own.
 */
export const FIRST_FIELDS: string[] = [
  "open",
  "dailyLimit",
  "monthlyLimit",
  "warnThreshold",
  "contactName",
  "contactMobile",
  "contactEmail",
  "timeZone",
  "weights",
  "backup",
  "strategy",
  "hedgeAfterMs",
  "cacheSeconds",
  "autoBalance",
  "totalLimit",
  "timeoutMs",
  "maxPerSecond",
  "maxConcurrent",
  "unitPrice",
];

export const snapshotOf = (entry: Entry<RowScope> | undefined): Snapshot => ({
  fields: entry?.usable ? entry.fields : null,
  invalid: entry?.invalid ?? null,
});

/** A field that did not exist when this was stored gets its default. */
export function parseSnapshot(scope: RowScope, [first, later]: StoredSnapshot = [null, null]): Snapshot {
  const { invalid = null, ...laterFields } = JSON.parse(later ?? "{}");
  return {
    fields: first === null ? null : { ...DEFAULTS[scope], ...JSON.parse(first), ...laterFields },
    invalid: first !== null && later === null ? undefined : invalid,
  };
}

export function formatSnapshot(scope: RowScope, { fields, invalid }: Snapshot): StoredSnapshot {
  const later = ROW_FIELDS[scope]
    .filter((field) => fields && fields[field.name] !== field.default && !FIRST_FIELDS.includes(field.name))
    .map(({ name }) => [name, fields?.[name]]);
  return [
    fields && JSON.stringify(fields, FIRST_FIELDS),
    JSON.stringify({ ...Object.fromEntries(later), invalid: invalid ?? undefined }),
  ];
}

/** Fields that only a newer release knows are not compared, so that the two can run side by side. */
export const sameFields = (scope: RowScope, a: AnyFields | null, b: AnyFields | null) =>
  a && b ? ROW_FIELDS[scope].every(({ name }) => a[name] === b[name]) : a === b;

export const sameInvalid = (a: Snapshot, b: Snapshot) => JSON.stringify(a.invalid) === JSON.stringify(b.invalid);

export const sameSnapshot = (scope: RowScope, a: Snapshot, b: Snapshot) =>
  sameFields(scope, a.fields, b.fields) && sameInvalid(a, b);
