import { shutDown, VerimuxError } from "../errors.js";
import type { Logger } from "../log.js";
import { atMost, FailureLog, Poller } from "../poller.js";
import { BACKGROUND, BRIEF, type Database } from "../store/database.js";
import { addJobs, readJobs } from "../store/jobs.js";
import { Lease } from "../store/leases.js";
import { type ClusterState, readClusterState, renewNode } from "../store/nodes.js";
import { coordinate, type NodeChanges } from "./coordinate.js";
import { Runner } from "./runner.js";
import type { Task } from "./task.js";

/** These times are parts of the lease. */
const HEARTBEAT = 0.2;
/** Most processes have only the built-in jobs, and should cost next to nothing. */
const SLOW_HEARTBEAT = 0.38;
/** A process joins after so long, which spares short scripts; sooner once it has defined jobs of its own. */
const SETTLING = 0.6;
const DEFINING = 0.1;
/** How long `close()` waits for handlers. */
const STOPPING = 2;
/** And for a database that is away. */
const LEAVING_MS = 1500;

interface SchedulerOptions {
  database: Database;
  logger: Logger;
  leaseMs: number;
  /** Without it, the process only records that its jobs exist. */
  takesJobs: boolean;
}

/** This process as a node: its lease, its part in assigning, and the one loop that drives its jobs. */
export class Scheduler {
  readonly #options: SchedulerOptions;
  readonly #tasks = new Map<string, Task>();
  readonly #runner: Runner;
  readonly #poller: Poller;
  /** Set from the first try to join, whose reply may be lost. */
  #lease: Lease | undefined;
  #joined = false;
  /** How many of the tasks the database knows of. */
  #published = 0;
  /** The cluster's version as this node last wrote it, and as it last read its jobs. */
  #coordinated = 0;
  #followed = 0;
  /** These are monotonic times. */
  #publishAt: number;
  #heartbeatAt = 0;
  /** The database's clock less the monotonic one. It errs low, so that nothing starts early. */
  #skew = 0;
  #timer: NodeJS.Timeout | undefined;
  #heartbeat = SLOW_HEARTBEAT;
  #closing = false;

  constructor(options: SchedulerOptions) {
    const { database, logger, leaseMs } = options;
    this.#options = options;
    this.#runner = new Runner({
      database,
      logger,
      now: () => Math.floor(performance.now() + this.#skew),
      mayStart: () => this.#mayStart,
      // Runs that end together share a statement.
      ended: () => this.#wakeAt(0),
    });
    this.#poller = new Poller(leaseMs, new FailureLog(logger, "coordinate jobs"), () => this.#tick());
    this.#publishAt = performance.now() + SETTLING * leaseMs;
    this.#wakeAt(this.#publishAt);
  }

  has(name: string): boolean {
    return this.#tasks.has(name);
  }

  /** For the jobs that every process has. */
  add(task: Task): void {
    this.#tasks.set(task.name, task);
    this.#published++;
  }

  /** For those that the user asks for. Jobs defined together are assigned together. */
  define(task: Task): void {
    this.#tasks.set(task.name, task);
    this.#publishAt = Math.min(this.#publishAt, performance.now() + DEFINING * this.#options.leaseMs);
    this.#heartbeat = HEARTBEAT;
    this.#wakeAt(this.#joined ? 0 : this.#publishAt);
  }

  /** Stops the handlers and hands their jobs on. One that will not stop keeps its job until the lease runs out. */
  async close(): Promise<void> {
    const { leaseMs, logger } = this.#options;
    this.#closing = true;
    this.#runner.abort(shutDown());
    // A handler that has called close() itself is not among those to wait for until it has yielded.
    await Promise.resolve();
    if (this.#runner.busy) {
      this.#publishAt = 0;
      this.#wakeAt(0);
      await atMost(STOPPING * leaseMs, this.#runner.settled());
    }
    if (this.#runner.busy) logger.warn({}, "closing while a job's handler, which has had its signal, still runs");
    else if (this.#lease) await atMost(LEAVING_MS, this.#poller.run());
    this.#poller.stop();
    clearTimeout(this.#timer);
    this.#lease?.drop();
  }

  get #mayStart(): boolean {
    return !this.#closing && this.#lease?.held === true;
  }

  #wakeAt(time: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => void this.#poller.run(), Math.ceil(Math.max(0, time - performance.now()))).unref();
  }

  async #tick(): Promise<void> {
    const { leaseMs, takesJobs } = this.#options;
    try {
      if (this.#closing && !this.#runner.busy) return await this.#leave();
      if (!takesJobs) return await this.#declare();
      if (!this.#joined && this.#closing) return;
      await this.#step();
    } catch (error) {
      this.#wakeAt(performance.now() + (HEARTBEAT * leaseMs) / 2);
      throw error;
    }
    const dueAt = this.#mayStart ? this.#runner.nextDueAt - this.#skew : Number.POSITIVE_INFINITY;
    this.#wakeAt(this.#runner.pending ? 0 : Math.min(this.#heartbeatAt, this.#publishAt, dueAt));
  }

  async #step(): Promise<void> {
    const { database, leaseMs } = this.#options;
    this.#lease ??= new Lease(leaseMs, this.#stopRuns);
    const lease = this.#lease;
    const { stopped } = this.#runner;
    const publishing = !this.#joined || performance.now() >= this.#publishAt;
    if (publishing || stopped.length > 0 || performance.now() >= this.#heartbeatAt) {
      const defines = publishing ? this.#defines : undefined;
      const count = this.#tasks.size;
      const closing = this.#closing;
      const changes = { joining: !this.#joined, closing, defines, stopped };
      if (!(await this.#renew(lease, publishing || stopped.length > 0 ? changes : undefined))) return this.#lost();
      this.#joined = true;
      if (publishing && closing === this.#closing) this.#notePublished(count);

      let cluster = await this.#readCluster(lease);
      const controls = cluster.controller === lease.holder;
      const changed = controls && (cluster.version !== this.#coordinated || cluster.firstEnds <= cluster.now);
      if (changed || cluster.controllerEnds <= cluster.now) {
        if (!(await this.#renew(lease, {}))) return this.#lost();
        cluster = await this.#readCluster(lease);
      }
      if (cluster.version !== this.#followed) {
        this.#runner.follow(await database.read((session) => readJobs(session, lease.holder), BACKGROUND), this.#tasks);
        this.#followed = cluster.version;
      }
    }
    if (!(await this.#runner.advance(lease.holder))) this.#followed = this.#heartbeatAt = 0;
  }

  get #defines() {
    const tasks = this.#closing ? [] : [...this.#tasks.values()];
    return tasks.map(({ name, schedule }) => ({ name, schedule: schedule.text }));
  }

  /** Tasks defined meanwhile are still to be published. */
  #notePublished(count: number): void {
    this.#published = count;
    if (this.#published === this.#tasks.size) this.#publishAt = Number.POSITIVE_INFINITY;
  }

  /** Extends the lease, in one statement unless there are changes. False if it had run out. */
  async #renew(lease: Lease, changes?: NodeChanges): Promise<boolean> {
    const { database } = this.#options;
    const nextAt = performance.now() + this.#heartbeat * lease.ms;
    return lease.renew(async () => {
      const version = changes && (await database.write((session) => coordinate(session, lease, changes), BRIEF));
      const renewed = changes
        ? version !== undefined
        : await database.writeAlone((session) => renewNode(session, lease));
      this.#coordinated = version ?? this.#coordinated;
      this.#heartbeatAt = nextAt;
      return renewed;
    });
  }

  /** The next heartbeat comes early if a lease that this node must act on ends before it. */
  async #readCluster({ holder }: Lease): Promise<ClusterState> {
    const cluster = await this.#options.database.read(readClusterState, BACKGROUND);
    this.#skew = cluster.now - performance.now();
    const ends = cluster.controller === holder ? cluster.firstEnds : cluster.controllerEnds;
    this.#heartbeatAt = Math.min(this.#heartbeatAt, ends + 1 - this.#skew);
    return cluster;
  }

  readonly #stopRuns = () => this.#runner.abort(new VerimuxError("ABORTED", "this process could not renew its lease"));

  /** The next tick joins as a new node. */
  #lost(): void {
    this.#options.logger.warn({}, "this process was frozen or cut off past its lease, and has lost its jobs");
    this.#stopRuns();
    this.#runner.follow([], this.#tasks);
    this.#lease = undefined;
    this.#joined = false;
    this.#followed = this.#heartbeatAt = 0;
  }

  async #declare(): Promise<void> {
    if (this.#tasks.size === this.#published) return;
    const defines = this.#defines;
    await this.#options.database.writeAlone((session) => addJobs(session, defines));
    this.#notePublished(defines.length);
  }

  async #leave(): Promise<void> {
    const lease = this.#lease;
    if (!lease) return;
    await this.#runner.advance(lease.holder);
    await this.#options.database.write(
      (session) => coordinate(session, lease, { closing: true, leaving: true }),
      BRIEF,
    );
    lease.drop();
    this.#lease = undefined;
  }
}
