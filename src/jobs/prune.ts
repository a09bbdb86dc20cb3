import { setTimeout as sleep } from "node:timers/promises";
import { pruneNotices } from "../store/allowances.js";
import type { Database } from "../store/database.js";
import { pruneGuards } from "../store/guards.js";
import { pruneHealth } from "../store/health.js";
import { pruneHolders } from "../store/holders.js";
import { recordPruners } from "../store/ledger.js";
import { pruneAlerts, pruneBalanceHistory, pruneCache, pruneMarks } from "../store/prune.js";
import { pruneRateShares } from "../store/rate-shares.js";
import { DAY_MS } from "../time.js";
import { every } from "./schedule.js";
import type { Task } from "./task.js";
import { BUILT_IN } from "./types.js";

const PRUNERS = [
  pruneCache,
  ...recordPruners,
  pruneAlerts,
  pruneBalanceHistory,
  pruneMarks,
  pruneHolders,
  pruneNotices,
  pruneGuards,
  pruneRateShares,
  pruneHealth,
];

const EVERY_MS = 60_000;
/** Between two transactions, so that calls get the database first. */
const PAUSE_MS = 25;
/** Looking may take a while in a large table, and holds up nobody. */
const LOOKING = { timeoutMs: 15_000, background: true };

/** Deletes what has outlived its use, a batch from each table in turn. */
export function pruneTask({ database, now }: { database: Database; now: () => number }, retentionDays: number): Task {
  return {
    name: `${BUILT_IN}prune`,
    schedule: every(EVERY_MS),
    async run({ signal }, write) {
      const start = now();
      const times = { now: start, cutoff: start - retentionDays * DAY_MS };
      // The next run goes on with a long backlog, and looks at the other tables again too.
      const until = performance.now() + EVERY_MS;
      const turns = new Set(PRUNERS);
      for (const pruner of turns) {
        if (signal.aborted || performance.now() > until) return;
        turns.delete(pruner);
        const remove = await database.read((session) => pruner(session, times), LOOKING);
        if (!remove) continue;
        await write(remove);
        await sleep(PAUSE_MS, undefined, { ref: false });
        turns.add(pruner);
      }
    },
  };
}
