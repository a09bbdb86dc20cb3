import { VerimuxError } from "../errors.js";
import type { Logger } from "../log.js";
import { messageOf } from "../poller.js";
import type { Database } from "../store/database.js";
import { BRIEF } from "../store/database.js";
import { holdsToken, type JobState, type StoredJob, saveStates } from "../store/jobs.js";
import type { JobWrite, Task } from "./task.js";

/** A job that this node owns. While it does, the state here is the true one, and the row follows. */
interface OwnedJob {
  readonly task: Task;
  readonly token: number;
  moving: boolean;
  state: JobState;
  /** The state that the row is known to have. */
  saved: JobState | undefined;
}

interface RunnerContext {
  database: Database;
  logger: Logger;
  /** The database's clock. */
  now(): number;
  mayStart(): boolean;
  /** A run has ended, which is to be stored. */
  ended(): void;
}

const MAX_ERROR_LENGTH = 1000;

const moved = () => new VerimuxError("ABORTED", "the job is moving to another process");

/** Runs the jobs that this node owns. */
export class Runner {
  readonly #context: RunnerContext;
  #jobs = new Map<string, OwnedJob>();
  /** By name, so that a run from before a lost lease still keeps a new one from starting. */
  readonly #runs = new Map<string, { controller: AbortController; done: Promise<void> }>();

  constructor(context: RunnerContext) {
    this.#context = context;
  }

  get busy(): boolean {
    return this.#runs.size > 0;
  }

  /** The jobs that are ready to go to their next owners. */
  get stopped(): string[] {
    const ready = ({ moving, state, saved }: OwnedJob) => moving && state === saved && !this.#runs.has(state.name);
    return [...this.#jobs.values()].filter(ready).map(({ task }) => task.name);
  }

  /** Whether there is something to store or to hand over. */
  get pending(): boolean {
    return [...this.#jobs.values()].some(({ state, saved }) => state !== saved) || this.stopped.length > 0;
  }

  get nextDueAt(): number {
    let first = Number.POSITIVE_INFINITY;
    for (const job of this.#jobs.values()) first = Math.min(first, this.#dueAt(job));
    return first;
  }

  /** Takes these to be all the jobs that this node owns. */
  follow(owned: readonly StoredJob[], tasks: ReadonlyMap<string, Task>): void {
    const before = this.#jobs;
    this.#jobs = new Map();
    for (const row of owned) {
      const task = tasks.get(row.name);
      if (!task) continue;
      const known = before.get(row.name);
      const job = known?.token === row.token ? known : this.#adopt(task, row);
      job.moving = row.nextOwner !== null;
      this.#jobs.set(row.name, job);
    }
    for (const [name, { controller }] of this.#runs) {
      if (this.#jobs.get(name)?.moving ?? true) controller.abort(moved());
    }
  }

  /** Stores what has changed, and starts what is due. False if a job turned out to be another node's. */
  async advance(owner: string): Promise<boolean> {
    const { database, mayStart } = this.#context;
    const now = this.#context.now();
    const changes: { job: OwnedJob; state: JobState; dueAt?: number }[] = [];
    for (const job of this.#jobs.values()) {
      const dueAt = this.#dueAt(job);
      if (dueAt <= now && mayStart()) {
        const nextRunAt = job.task.schedule.next(now, dueAt);
        changes.push({ job, dueAt, state: { ...job.state, running: true, lastRunAt: now, nextRunAt } });
      } else if (job.state !== job.saved) {
        changes.push({ job, state: job.state });
      }
    }
    if (changes.length === 0) return true;

    // A start is stored before it happens, so that no later owner repeats it.
    for (const { job } of changes) job.saved = undefined;
    const states = changes.map(({ state }) => state);
    if (!(await database.writeAlone((session) => saveStates(session, owner, states)))) return false;
    for (const { job, state, dueAt } of changes) {
      job.saved = state;
      // Asked again for each, since the process may have been frozen, or held up by the handler before.
      if (dueAt === undefined || !mayStart()) continue;
      job.state = state;
      this.#start(job, dueAt);
    }
    return true;
  }

  abort(reason: VerimuxError): void {
    for (const { controller } of this.#runs.values()) controller.abort(reason);
  }

  /** Resolves once the runs under way have ended. */
  settled(): Promise<unknown> {
    return Promise.all(Array.from(this.#runs.values(), ({ done }) => done));
  }

  #dueAt({ moving, state }: OwnedJob): number {
    return (moving || this.#runs.has(state.name) ? null : state.nextRunAt) ?? Number.POSITIVE_INFINITY;
  }

  #adopt(task: Task, row: StoredJob): OwnedJob {
    const { schedule } = task;
    const kept = row.schedule === schedule.text ? row.nextRunAt : null;
    const state: JobState = {
      name: task.name,
      schedule: schedule.text,
      running: false,
      lastRunAt: row.lastRunAt,
      nextRunAt: kept ?? schedule.first(this.#context.now(), row.lastRunAt),
      lastError: row.running ? "its process was lost during the run" : row.lastError,
    };
    return { task, token: row.token, moving: false, state, saved: kept === null || row.running ? undefined : state };
  }

  #start(job: OwnedJob, dueAt: number): void {
    const { database, logger, ended } = this.#context;
    const { task, token } = job;
    const { name } = task;
    const controller = new AbortController();
    const { signal } = controller;
    const write: JobWrite = (work) =>
      database.write(async (session) => {
        if (!(await holdsToken(session, name, token))) throw moved();
        return work(session);
      }, BRIEF);
    const failed = (error: unknown) => {
      if (signal.aborted) return `stopped early: ${messageOf(signal.reason)}`;
      const text = messageOf(error).slice(0, MAX_ERROR_LENGTH).toWellFormed();
      // A job that fails in the same way each time is logged once.
      if (text !== job.state.lastError) logger.error({ job: name, err: error }, `the job ${name} failed: ${text}`);
      return text;
    };
    const end = (lastError: string | null) => {
      job.state = { ...job.state, running: false, lastError };
      this.#runs.delete(name);
      ended();
    };
    // The run is on record before its handler is called, which may well call close().
    const run = { controller, done: Promise.resolve() };
    this.#runs.set(name, run);
    run.done = task
      .run({ name, signal, token, dueAt: new Date(dueAt) }, write)
      .then(() => null, failed)
      .then(end);
  }
}
