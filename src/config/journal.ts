import { readRowTexts, readSnapshots, type Scope, writeSnapshots } from "../store/config.js";
import { appendHistory } from "../store/history.js";
import type { Session } from "../store/session.js";
import { type Entry, resolveRow } from "./row.js";

/** Every name that has ever had a provider row, and those that have one now. */
export async function readProviderNames(session: Session): Promise<{ ever: Set<string>; now: Set<string> }> {
  const now = new Set((await readEntries(session, "provider", () => true)).entries.keys());
  return { ever: new Set([...now, ...(await readSnapshots(session, "provider")).keys()]), now };
}

/** Rows as they are stored now, with the snapshots that they were read against. */
export async function readEntries<S extends Scope>(
  session: Session,
  scope: S,
  isProvider: (name: string) => boolean,
  only: { names?: readonly string[]; locked?: boolean } = {},
) {
  const texts = await readRowTexts(session, scope, only);
  const snapshots = await readSnapshots(session, scope, only.names);
  const entries = new Map<string, Entry<S>>();
  for (const text of texts) {
    const entry = resolveRow(scope, text, (name) => snapshots.get(name), isProvider);
    entries.set(entry.name, entry);
  }
  return { entries, snapshots };
}

export interface Transition {
  name: string;
  /** Snapshots: null where there is no row. */
  before: string | null;
  after: string | null;
}

/** Under the configuration lock: keeps each row's new fields as its last good ones, and writes the history. */
export async function journal(
  session: Session,
  scope: Scope,
  transitions: readonly Transition[],
  { by, at }: { by: string; at: number },
): Promise<void> {
  const changes = transitions.filter(({ before, after }) => before !== after);
  const action = ({ before, after }: Transition) => (after === null ? "remove" : before === null ? "create" : "update");
  await writeSnapshots(
    session,
    scope,
    changes.map(({ name, after }) => [name, after]),
  );
  await appendHistory(
    session,
    changes.map((change) => ({ ...change, scope, action: action(change), by, at })),
  );
}

/** Under the configuration lock: locks and reads these rows, first recording whatever SQL has done to them. */
export async function catchUp<S extends Scope>(
  session: Session,
  scope: S,
  names: readonly string[],
  isProvider: (name: string) => boolean,
  at: number,
): Promise<Map<string, Entry<S>>> {
  const { entries, snapshots } = await readEntries(session, scope, isProvider, { names, locked: true });
  const transitions = names.map((name) => ({
    name,
    before: snapshots.get(name) ?? null,
    after: entries.get(name)?.snapshot ?? null,
  }));
  await journal(session, scope, transitions, { by: "sql", at });
  return entries;
}
