import type { Alert } from "../alerts/alert.js";
import type { AlertRecorder, Draft } from "../alerts/recorder.js";
import { addIfRoom, type Increments } from "../store/add-if-room.js";
import {
  type AllowanceRow,
  type CounterNotice,
  type CounterState,
  readCounterState,
  readNotices,
  readStrandedRows,
  writeAllowances,
  writeNotices,
} from "../store/allowances.js";
import { createCounters, lockCounters, readCounters, setCounters } from "../store/counters.js";
import { BACKGROUND, type Database } from "../store/database.js";
import { type GuardWindow, lockGuards, readGuards, setGuards } from "../store/guards.js";
import { deleteHolder, type HolderUpdate, lockHolder, resolveCommit, updateHolder } from "../store/holders.js";
import type { Session, WorkOptions } from "../store/session.js";
import { type Budget, idsForOpening, type MonthCosts, openingCounts } from "./budget.js";

/** The counters with these ids, the allowances on these rows, and these guards. */
export interface StateKeys {
  ids: readonly string[];
  rowKeys: readonly string[];
  guardIds: readonly string[];
}

export interface LimitState extends CounterState {
  guards: Map<string, GuardWindow>;
}

/** What a transaction writes, having read the state under its locks. */
export interface StateChanges {
  counters: [id: string, used: number][];
  allowances: AllowanceRow[];
  guards: [id: string, window: GuardWindow][];
  notices: CounterNotice[];
  removedNotices: string[];
  drafts: Draft[];
}

export interface LockedWrite {
  holder: HolderUpdate;
  /** Takes the holder's row as it is: new, pruned or released. */
  resetsHolder: boolean;
  keys: StateKeys;
  /** It may be run again, as after a deadlock. */
  decide(state: LimitState): StateChanges;
  /** Called just before the commit, with the alerts that were new. */
  committing(alerts: Alert[]): void;
}

/** All that the limits ask of the database while they count, so that a simulation can stand in for it. */
export interface LimitStore {
  /** Whether it is across a network. */
  readonly remote: boolean;
  /** Changes whenever anything is heard from it. */
  readonly activity: number;
  /** Gives a server that is only slow something to answer at once. */
  ping(): Promise<unknown>;
  addIfRoom(increments: Increments): Promise<boolean>;
  /** One transaction. Does nothing, and gives false, if the holder's row is not as the process left it. */
  writeUnderLock(write: LockedWrite): Promise<boolean>;
  resolveCommit(holder: string, commits: number): Promise<boolean>;
  deleteHolder(holder: string): Promise<void>;
  /** Makes sure that these budgets' counters exist. */
  openBudgets(budgets: readonly Budget[]): Promise<void>;
  /** Takes no locks. */
  read(keys: StateKeys, urgency: "calls_wait" | "background"): Promise<LimitState>;
  readNotices(): Promise<CounterNotice[]>;
  readStrandedRows(withinMs: number): Promise<string[]>;
  announce(alerts: readonly Alert[]): void;
  /** Stores the alert if it is new, in the background. */
  raise(draft: Draft): void;
}

/** Short enough that service resumes within 2 s of a silent outage. A server that is busy gets longer. */
const STATEMENT: WorkOptions = { timeoutMs: 1300 };
/** A process that is cut off or frozen holds the counters' locks for no longer than this. */
const TRANSACTION: WorkOptions = { ...STATEMENT, transactionIdleMs: 1000 };

async function readState(session: Session, { ids, rowKeys }: StateKeys): Promise<CounterState> {
  if (ids.length > 0) return readCounterState(session, ids, rowKeys);
  return { used: new Map(), askedMs: new Map(), allowances: new Map(), inFlight: new Map() };
}

export function databaseStore(database: Database, recorder: AlertRecorder, monthCosts: MonthCosts): LimitStore {
  const { counting, dialect } = database;

  async function writeUnderLock(session: Session, { holder, resetsHolder, keys, decide, committing }: LockedWrite) {
    if (resetsHolder) await lockHolder(session, holder.id);
    if (!(await updateHolder(session, holder, resetsHolder))) return false;
    if (keys.ids.length > 0) await lockCounters(session, keys.ids);
    const state = await readState(session, keys);
    const changes = decide({ ...state, guards: await lockGuards(session, keys.guardIds) });
    await setCounters(session, changes.counters);
    await setGuards(session, changes.guards);
    await writeAllowances(session, holder.id, changes.allowances);
    await writeNotices(session, changes.notices, changes.removedNotices);
    committing(await recorder.insert(session, changes.drafts));
    return true;
  }

  return {
    remote: dialect.remote,
    get activity() {
      return database.bytesRead;
    },
    ping: () => database.read((session) => readCounters(session, []), BACKGROUND),
    // SQLite may only wait for the write lock at the start of a transaction.
    addIfRoom: (increments) =>
      counting.use((session) => addIfRoom(session, increments), dialect.remote ? STATEMENT : TRANSACTION),
    writeUnderLock: (write) => counting.use((session) => writeUnderLock(session, write), TRANSACTION),
    resolveCommit: (holder, commits) => counting.use((session) => resolveCommit(session, holder, commits), TRANSACTION),
    deleteHolder: (holder) => counting.use((session) => deleteHolder(session, holder), TRANSACTION),
    async openBudgets(budgets) {
      const ids = budgets.flatMap(idsForOpening);
      const stored = await counting.use((session) => readCounters(session, ids), STATEMENT);
      const counts = await openingCounts(budgets, stored, monthCosts);
      if (counts.length > 0) await counting.use((session) => createCounters(session, counts), TRANSACTION);
    },
    read(keys, urgency) {
      const read = async (session: Session) => ({
        ...(await readState(session, keys)),
        guards: await readGuards(session, keys.guardIds),
      });
      return urgency === "calls_wait" ? counting.use(read, STATEMENT) : database.read(read, BACKGROUND);
    },
    readNotices: () => database.read(readNotices, BACKGROUND),
    readStrandedRows: (withinMs) => database.read((session) => readStrandedRows(session, withinMs), BACKGROUND),
    announce: (alerts) => recorder.announce(alerts),
    raise: (draft) => recorder.consider(draft.subject, () => draft),
  };
}
