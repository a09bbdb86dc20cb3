import type { Entry } from "../../config/row.js";
import { yieldIfDue } from "../../event-loop.js";
import type { SourceFields } from "../../fields/rows.js";
import { ownRow, type Period } from "../../limits/rows.js";
import { readSettledUse } from "../../limits/usage.js";
import { deleteBalances, readLeftOver } from "../../store/balance.js";
import { BACKGROUND } from "../../store/database.js";
import { readJobsUnder } from "../../store/jobs.js";
import { every } from "../schedule.js";
import type { JobWrite, Task } from "../task.js";
import { BUILT_IN } from "../types.js";
import { apply, type BalanceContext, LOAD_JOB, type Proposal } from "./apply.js";
import { balancedWeights, differ, type LoadReading, providersInUse } from "./weights.js";

const NAME = `${BUILT_IN}balance`;
/** Sources for each transaction, and for each turn of the event loop. */
const BATCH = 500;
/** `fill` levels over this part of the whole, since aiming at the very next calls would swing with every reading. */
const HORIZON = 0.05;

interface CounterUse {
  period: Period;
  used: number;
  limit: number | null;
}

/** The counters of each open provider, the day's first. */
type UseByProvider = Map<string, CounterUse[]>;

async function readUse({ database, config, now }: BalanceContext): Promise<UseByProvider> {
  const open = [...config.rows.provider.values()].filter(({ fields }) => fields.open);
  const rows = open.map((entry) => ownRow("provider", entry));
  const uses = await readSettledUse(database, rows, now());
  return new Map(open.map(({ name }, index) => [name, uses[index] ?? []]));
}

/** Each provider is as full as its tightest limit. Gives nothing if none of them can take calls. */
function readingOf(names: readonly string[], uses: UseByProvider): LoadReading | undefined {
  const all = names.flatMap((name) => uses.get(name) ?? []);
  const largest = (period: Period) =>
    all.reduce((most, use) => (use.period === period ? Math.max(most, use.limit ?? 0) : most), 0);
  const anyLimit = all.some(({ limit }) => limit);
  const tightest = names.map((name) => {
    const own = uses.get(name);
    if (!own || own.some(({ limit }) => limit === 0)) return { name, used: 0, limit: 0 };
    if (!anyLimit) return { name, used: own[0]?.used ?? 0, limit: 1 };
    // One with no limit is measured against the largest of the others'.
    const unlimited = own.every(({ limit }) => limit === null);
    return own
      .map(({ period, used, limit }) => ({ name, used, limit: unlimited ? largest(period) : (limit ?? 0) }))
      .filter(({ limit }) => limit > 0)
      .reduce((a, b) => (b.used / b.limit > a.used / a.limit ? b : a));
  });
  if (tightest.every(({ limit }) => limit === 0)) return undefined;
  return {
    loads: Object.fromEntries(tightest.map(({ name, used }) => [name, used])),
    capacities: Object.fromEntries(tightest.map(({ name, limit }) => [name, limit])),
    incoming: HORIZON * tightest.reduce((sum, { used, limit }) => sum + (anyLimit ? limit : used), 0),
  };
}

async function balance(context: BalanceContext, sources: Entry<"source">[], uses: UseByProvider, write: JobWrite) {
  // Many sources have the same weights, and are worked out once.
  const known = new Map<string, string | undefined>();
  const weightsFor = (fields: SourceFields) => {
    const key = `${fields.autoBalance} ${fields.strategy} ${fields.weights}`;
    if (!known.has(key)) {
      const reading = readingOf(providersInUse(fields), uses);
      known.set(key, reading && balancedWeights(fields, reading));
    }
    return known.get(key);
  };
  for (let start = 0; start < sources.length; start += BATCH) {
    const proposals = sources.slice(start, start + BATCH).flatMap((source): Proposal | [] => {
      const weights = weightsFor(source.fields);
      return weights && differ(context.config.weightsInForce(source), weights) ? { source, weights } : [];
    });
    if (proposals.length > 0) await write((session) => apply(session, proposals, NAME, context.now()));
    await yieldIfDue();
  }
}

/** Balances every source that has `auto_balance` and no load function, from its providers' usage. */
export function usageTask(context: BalanceContext, everyMs: number): Task {
  const { database, config } = context;
  /** While the rows and the counts stay as they were for the last full run, there is nothing to work out. */
  let edits = 0;
  let settled: string | undefined;
  /** Only an edit can leave balanced weights over. */
  let editsCleared: number | undefined;
  config.onRow(() => edits++);

  return {
    name: NAME,
    schedule: every(everyMs),
    async run({ signal }, write) {
      const editsSeen = edits;
      const leftOver = editsSeen === editsCleared ? [] : await database.read(readLeftOver, BACKGROUND);
      if (leftOver.length > 0) await write((session) => deleteBalances(session, leftOver));
      editsCleared = editsSeen;
      const sources = [...config.rows.source.values()].filter(({ fields }) => fields.autoBalance);
      if (sources.length === 0) return;

      const loadJobs = await database.read((session) => readJobsUnder(session, LOAD_JOB), BACKGROUND);
      const uses = await readUse(context);
      const state = JSON.stringify([editsSeen, [...loadJobs.keys()], [...uses]]);
      if (state !== settled) {
        const byUsage = sources.filter(({ name }) => !loadJobs.has(name));
        await balance(context, byUsage, uses, (work) => (signal.aborted ? Promise.reject(signal.reason) : write(work)));
        settled = state;
      }
      const unread = sources.filter(({ name }) => loadJobs.get(name) === false).map(({ name }) => name);
      if (unread.length > 0) {
        throw new Error(`no live process has the load function of these sources, so their weights stay: ${unread}`);
      }
    },
  };
}
