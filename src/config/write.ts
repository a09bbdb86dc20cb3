// The transactions that set and remove rows.
import { VerimuxError } from "../errors.js";
import type { RowScope } from "../fields/field.js";
import { issueOf } from "../fields/issues.js";
import { DEFAULTS } from "../fields/rows.js";
import { deleteRow, type RowWrite, readRowTexts, writeRows } from "../store/config.js";
import type { Database } from "../store/database.js";
import type { Session } from "../store/session.js";
import { invalid } from "../validate.js";
import type { ConfigCache, LocalSetup } from "./cache.js";
import { lockEntries, recordChanges } from "./history.js";
import { keyOf } from "./names.js";
import { changedValues, type Patch, patchIssues } from "./patch.js";
import { namedProviders, someNames } from "./references.js";
import { readEntries, resolveRow } from "./resolve.js";
import { type AnyFields, type Entry, versionOf } from "./row.js";
import { snapshotOf } from "./snapshot.js";
import type { RowChange } from "./table.js";

export interface EditorContext extends LocalSetup {
  database: Database;
  config: ConfigCache;
  now: () => number;
}

interface WriteOptions {
  by: string;
  ifVersion?: string | null;
  /** For `setMany`: an issue's field starts with the row's index, and a row that stays as it is is not touched. */
  batch?: boolean;
  dryRun?: boolean;
}

function checkVersion(scope: RowScope, name: string, entry: Entry<RowScope> | undefined, ifVersion?: string | null) {
  if (ifVersion === undefined || ifVersion === (entry ? versionOf(entry) : null)) return;
  const what = ifVersion === null ? "already exists" : entry ? "has changed since it was read" : "has been removed";
  throw new VerimuxError("CONFLICT", `The ${scope} ${JSON.stringify(name)} ${what}.`);
}

/** Creates or changes rows, all or none. */
export async function setRows<S extends RowScope>(
  { database, config, now, adapterNames, lacksSecret }: EditorContext,
  scope: S,
  patches: readonly Patch[],
  { by, ifVersion, batch, dryRun }: WriteOptions,
): Promise<{ changes: RowChange<S>[]; written: Entry<S>[] }> {
  function refuseIssues(entries: Map<string, Entry<RowScope>>, providers: { has(name: string): boolean }): void {
    const isProvider = (name: string) => providers.has(name) || adapterNames.has(name);
    const issues = patches.flatMap((patch, index) =>
      patchIssues(scope, patch, entries.get(patch.name), { isProvider, lacksSecret }).map((issue) =>
        batch ? { ...issue, field: issue.field ? `${index}.${issue.field}` : String(index) } : issue,
      ),
    );
    if (issues.length > 0) throw invalid("INVALID_CONFIG", batch ? `${scope}s` : scope, issues);
  }
  // What is sure to be refused needs no database: the rows in memory serve to name its other mistakes too.
  if (patches.some(({ issues }) => issues.length > 0)) refuseIssues(config.rows[scope], config.rows.provider);

  const result = await database.write(async (session) => {
    const names = patches.map(({ name }) => name);
    const { entries, providers } = await lockEntries(session, scope, names, now());
    for (const name of names) checkVersion(scope, name, entries.get(name), ifVersion);
    refuseIssues(entries, providers.now);

    const writes: RowWrite[] = [];
    const changes = patches.map((patch) => {
      const { name } = patch;
      const entry = entries.get(name);
      const before: AnyFields | undefined = entry?.fields;
      const values = changedValues(patch, entry);
      const changed = Object.keys(values);
      const after = { ...(before ?? DEFAULTS[scope]), ...values };
      const action = entry ? (changed.length > 0 ? "update" : "unchanged") : "create";
      // `set` also touches a row that it leaves as it was, since that frees a parked provider.
      if (!batch || action !== "unchanged") writes.push({ name, fields: after, changed: entry ? changed : [] });
      return { ...keyOf(scope, name), action, before: before ? { ...before } : null, after } as RowChange<S>;
    });
    if (dryRun || writes.length === 0) return { changes, written: [] };

    await writeRows(session, scope, writes);
    const texts = await readRowTexts(session, scope, { names: writes.map(({ name }) => name) });
    const before = (name: string) => snapshotOf(entries.get(name));
    const written = texts.map((text) => resolveRow(scope, text, (name) => before(name).fields, providers.ever));
    const transitions = written.map((entry) => ({ name: entry.name, before: before(entry.name), entry }));
    await recordChanges(session, scope, transitions, { by, at: now() });
    return { changes, written };
  });

  if (result.written.length > 0) config.accept(result.written.map((entry) => ({ scope, name: entry.name, entry })));
  // A row may name a provider that another process made a moment ago.
  const named = result.written.flatMap(({ name, fields }) => namedProviders(scope, name, fields));
  if (named.some((provider) => !config.rows.provider.has(provider))) await config.refresh();
  return result;
}

async function refuseIfNamed(session: Session, provider: string, providers: ReadonlySet<string>): Promise<void> {
  const { entries } = await readEntries(session, "source", providers);
  const users = [...entries].filter(([name, { fields }]) => namedProviders("source", name, fields).includes(provider));
  if (users.length === 0) return;
  const names = someNames(users.map(([name]) => name));
  throw invalid("INVALID_CONFIG", "removal", [issueOf(provider, "still_named", { names })]);
}

/** Resolves to whether there was such a row. */
export async function removeRow(
  { database, config, now }: EditorContext,
  scope: RowScope,
  name: string,
  { by, ifVersion }: WriteOptions,
): Promise<boolean> {
  const removed = await database.write(async (session) => {
    const { entries, providers } = await lockEntries(session, scope, [name], now());
    const entry = entries.get(name);
    checkVersion(scope, name, entry, ifVersion);
    if (!entry) return false;
    if (scope === "provider") await refuseIfNamed(session, name, providers.ever);
    await deleteRow(session, scope, name);
    await recordChanges(session, scope, [{ name, before: snapshotOf(entry), entry: undefined }], { by, at: now() });
    return true;
  });
  config.accept([{ scope, name, entry: undefined }]);
  return removed;
}
