import type { ConfigCache } from "../../config/cache.js";
import type { Entry } from "../../config/row.js";
import { readBalances, writeBalances } from "../../store/balance.js";
import { lockConfig, readRowTexts } from "../../store/config.js";
import type { Database } from "../../store/database.js";
import { appendHistory } from "../../store/history.js";
import type { Session } from "../../store/session.js";
import { BUILT_IN } from "../types.js";
import { differ } from "./weights.js";

export interface BalanceContext {
  database: Database;
  config: ConfigCache;
  now: () => number;
}

export interface Proposal {
  source: Entry<"source">;
  weights: string;
}

/** With a source's name, the job that reads its load function. That such a job exists keeps the source off usage. */
export const LOAD_JOB = `${BUILT_IN}load:`;

/** Inside a transaction: stores new weights with their history, but not for a row that has been edited meanwhile. */
export async function apply(session: Session, proposals: readonly Proposal[], by: string, now: number): Promise<void> {
  await lockConfig(session);
  const names = proposals.map(({ source }) => source.name);
  const unchanged = new Set(await readRowTexts(session, "source", { names }));
  const stored = await readBalances(session, names);
  const changes = proposals.flatMap(({ source: { name, text, fields }, weights }) => {
    const last = stored.get(name);
    const before = last?.basis === fields.weights ? last.weights : fields.weights;
    return unchanged.has(text) && differ(before, weights)
      ? { source: name, basis: fields.weights, before, weights }
      : [];
  });
  await writeBalances(session, changes);
  await appendHistory(
    session,
    changes.map(({ source, before, weights }) => ({
      at: now,
      scope: "source",
      name: source,
      action: "balance",
      by,
      before: JSON.stringify({ weights: before }),
      after: JSON.stringify({ weights }),
    })),
  );
}
