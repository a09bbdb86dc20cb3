// Finds out how the stored rows differ from those in memory.
import { ROW_SCOPES, type RowScope } from "../fields/field.js";
import { perScope } from "../fields/rows.js";
import { parseRowText, readAllRowTexts, readSnapshots, unstoredProviderText } from "../store/config.js";
import type { Session } from "../store/session.js";
import { resolveRow } from "./resolve.js";
import type { Entries, Entry } from "./row.js";
import { parseSnapshot, sameSnapshot, snapshotOf } from "./snapshot.js";

/** With more changed rows than this, reading every snapshot is quicker than naming them. */
const FEW = 1000;

export interface RowUpdate {
  scope: RowScope;
  name: string;
  /** Undefined for a row that is gone. */
  entry: Entry<RowScope> | undefined;
  /** Its snapshot and history are behind. */
  unrecorded?: boolean;
}

const nameOf = (text: string) => parseRowText(text).name;

/** The texts to read anew, and the names of the entries that they supersede. */
function compare(entries: Map<string, Entry<RowScope>>, texts: string[]) {
  const stale = new Map<string, string>();
  // An invalid row never matches, since a new provider may mend it.
  for (const { text, name, invalid } of entries.values()) stale.set(invalid ? name : text, name);
  return { changed: texts.filter((text) => !stale.delete(text)), stale: [...stale.values()] };
}

/** It takes two statements, however many tables have changed, since the database may be far away. */
export async function readUpdates(
  session: Session,
  rows: Entries,
  adapterNames: ReadonlySet<string>,
): Promise<RowUpdate[]> {
  const texts = await readAllRowTexts(session);
  const differences = perScope((scope) => compare(rows[scope], texts[scope]));
  const wanted = perScope((scope) => {
    const { changed, stale } = differences[scope];
    const all = scope === "provider" || rows[scope].size === 0 || changed.length > FEW;
    return all ? "all" : [...stale, ...changed.map(nameOf)];
  });
  const stored = await readSnapshots(session, wanted);

  const providers = new Set([...texts.provider.map(nameOf), ...stored.provider.keys()]);
  for (const name of adapterNames) {
    // Its row could not be written, as on a read-only database, so it serves with the defaults.
    if (!providers.has(name)) differences.provider.changed.push(unstoredProviderText(name));
    providers.add(name);
  }

  return ROW_SCOPES.flatMap((scope) => {
    const { changed, stale } = differences[scope];
    const recorded = (name: string) => parseSnapshot(scope, stored[scope].get(name));
    const lastGoodOf = (name: string) => recorded(name).fields ?? snapshotOf(rows[scope].get(name)).fields;
    const next = new Map<string, Entry<RowScope> | undefined>();
    // At the start, a snapshot with no row is a row that was deleted while no process was running.
    for (const name of rows[scope].size > 0 ? stale : stored[scope].keys()) next.set(name, undefined);
    for (const text of changed) {
      const entry = resolveRow(scope, text, lastGoodOf, providers);
      next.set(entry.name, entry);
    }
    return Array.from(next, ([name, entry]) => {
      return { scope, name, entry, unrecorded: !sameSnapshot(scope, recorded(name), snapshotOf(entry)) };
    });
  });
}
