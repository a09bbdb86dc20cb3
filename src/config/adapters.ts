import { DEFAULTS } from "../fields/rows.js";
import { lockConfig, readProviderNames, unstoredProviderText, writeRows } from "../store/config.js";
import type { Database } from "../store/database.js";
import type { Session } from "../store/session.js";
import type { WaitOptions } from "../store/timeout.js";
import { recordChanges } from "./history.js";
import { resolveRow } from "./resolve.js";
import { snapshotOf } from "./snapshot.js";

/** Gives each adapter its provider row, the first time that any process has it. A row that was deleted stays so. */
export async function storeAdapterRows(
  database: Database,
  adapterNames: ReadonlySet<string>,
  at: number,
  wait?: WaitOptions,
): Promise<void> {
  const unseen = async (session: Session) => {
    const { ever } = await readProviderNames(session);
    return [...adapterNames].filter((name) => !ever.has(name));
  };
  if (adapterNames.size === 0 || (await database.read(unseen, wait)).length === 0) return;
  await database.write(async (session) => {
    await lockConfig(session);
    const names = await unseen(session);
    const writes = names.map((name) => ({ name, fields: DEFAULTS.provider, changed: [] }));
    await writeRows(session, "provider", writes);
    const transitions = names.map((name) => ({
      name,
      before: snapshotOf(undefined),
      entry: resolveRow("provider", unstoredProviderText(name), () => null, adapterNames),
    }));
    await recordChanges(session, "provider", transitions, { by: "adapter", at });
  }, wait);
}
