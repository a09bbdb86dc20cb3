import type { Issue } from "../errors.js";
import type { RowScope } from "../fields/field.js";
import { DEFAULTS, type FieldsOf } from "../fields/rows.js";
import { lockConfig, readProviderNames, writeSnapshots } from "../store/config.js";
import { appendHistory, type HistoryFilter, readHistory } from "../store/history.js";
import type { Session } from "../store/session.js";
import { keyOf } from "./names.js";
import { readEntries } from "./resolve.js";
import type { AnyFields, Entry, RowKey } from "./row.js";
import { formatSnapshot, type Snapshot, sameFields, sameInvalid, sameSnapshot, snapshotOf } from "./snapshot.js";

/** One change to a row, or to its counters or balanced weights. */
export type HistoryEntry<S extends RowScope> = RowKey<S> & {
  id: number;
  at: Date;
  scope: S;
  /** `"sql"` for an edit made behind the library's back. */
  by: string;
} & (
    | /** Each has every field, so that `set` can bring the row back as it then was. */
    {
        action: "create" | "update" | "remove";
        before: FieldsOf[S] | null;
        after: FieldsOf[S] | null;
      } /** Only the invalid fields: the values that stay in force, and the texts that were stored. */
    | { action: "invalid"; before: AnyFields; after: AnyFields; issues: Issue[] }
    | { action: "adjust"; before: { day: string; used: number }; after: { day: string; used: number; reason?: string } }
    | { action: "release"; before: { stranded: number }; after: { stranded: number } }
    | { action: "balance"; before: { weights: string }; after: { weights: string } }
  );

export interface Transition {
  name: string;
  before: Snapshot;
  /** Undefined for a row that is gone. */
  entry: Entry<RowScope> | undefined;
}

function describe(scope: RowScope, { before, entry }: Transition) {
  const after = snapshotOf(entry);
  const changes: { action: string; before: object | null; after: object | null }[] = [];
  if (!entry || !sameFields(scope, before.fields, after.fields)) {
    const action = after.fields === null ? "remove" : before.fields === null ? "create" : "update";
    changes.push({ action, before: before.fields, after: after.fields });
  }
  // A row that was invalid before the upgrade from schema version 1 is no news.
  if (entry?.invalid && before.invalid !== undefined && !sameInvalid(before, after)) {
    const inForce = Object.entries(entry.fields).filter(([field]) => after.invalid?.[field] !== undefined);
    const { invalid, issues } = entry;
    changes.push({ action: "invalid", before: Object.fromEntries(inForce), after: { ...invalid, issues } });
  }
  return changes;
}

/** Under the configuration lock: keeps each row's snapshot, and writes what changed into the history. */
export async function recordChanges(
  session: Session,
  scope: RowScope,
  transitions: readonly Transition[],
  { by, at }: { by: string; at: number },
): Promise<void> {
  const changed = transitions.filter(({ before, entry }) => !sameSnapshot(scope, before, snapshotOf(entry)));
  await writeSnapshots(
    session,
    scope,
    changed.map(({ name, entry }) => [name, formatSnapshot(scope, snapshotOf(entry))]),
  );
  const json = (value: object | null) => value && JSON.stringify(value);
  await appendHistory(
    session,
    changed.flatMap((transition) =>
      describe(scope, transition).map(({ action, before, after }) => ({
        at,
        scope,
        name: transition.name,
        action,
        by,
        before: json(before),
        after: json(after),
      })),
    ),
  );
}

/** Takes the configuration lock, locks and reads these rows, and records whatever SQL has done to them. */
export async function lockEntries<S extends RowScope>(
  session: Session,
  scope: S,
  names: readonly string[],
  at: number,
) {
  await lockConfig(session);
  const providers = await readProviderNames(session);
  const { entries, snapshotOf } = await readEntries(session, scope, providers.ever, { names, locked: true });
  const transitions = names.map((name) => ({ name, before: snapshotOf(name), entry: entries.get(name) }));
  await recordChanges(session, scope, transitions, { by: "sql", at });
  return { entries, providers };
}

export async function listHistory<S extends RowScope>(
  session: Session,
  filter: HistoryFilter & { scope: S },
): Promise<HistoryEntry<S>[]> {
  const { scope } = filter;
  return (await readHistory(session, filter)).map((row) => {
    // An entry may be older than some of the fields.
    const defaults = ["create", "update", "remove"].includes(row.action) ? DEFAULTS[scope] : {};
    const [before, after] = [row.before, row.after].map((json) => json && { ...defaults, ...JSON.parse(json) });
    const entry = { ...row, ...keyOf(scope, row.name), at: new Date(row.at), before, after };
    if (row.action !== "invalid") return entry as HistoryEntry<S>;
    const { issues, ...texts } = after;
    return { ...entry, after: texts, issues } as HistoryEntry<S>;
  });
}
