import { hostname } from "node:os";
import { VerimuxError } from "../errors.js";
import type { Logger } from "../log.js";
import { atMost, FailureLog, Poller } from "../poller.js";
import { BACKGROUND, type Database } from "../store/database.js";
import { addJobs, BRIEF, readJobs, writeAlone } from "../store/jobs.js";
import { type NewNode, type Pulse, readPulse, renewNode } from "../store/nodes.js";
import { coordinate, type News } from "./coordinate.js";
import { Runner } from "./runner.js";
import type { Task } from "./task.js";

/** Parts of the lease. A node trusts its lease for less than the others do, so its handlers get time to stop. */
const BEAT = 0.2;
const TRUSTED = 0.8;
/** Most processes have only the built-in jobs, and should cost next to nothing. */
const SLOW_BEAT = 0.38;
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

/** This process as a node: its lease, its part in allotting, and the one loop that drives its jobs. */
export class Scheduler {
  readonly #options: SchedulerOptions;
  readonly #tasks = new Map<string, Task>();
  readonly #runner: Runner;
  readonly #poller: Poller;
  /** Set from the first try to join, whose reply may be lost. */
  #node: NewNode | undefined;
  #joined = false;
  /** How many of the tasks are not news. */
  #told = 0;
  /** The cluster's version as this node last wrote it, and as it last read its jobs. */
  #coordinated = 0;
  #followed = 0;
  /** These are monotonic times. */
  #tellAt: number;
  #beatAt = 0;
  #trustedUntil = 0;
  /** The database's clock less the monotonic one. It errs low, so that nothing starts early. */
  #skew = 0;
  #alarm: NodeJS.Timeout | undefined;
  #guard: NodeJS.Timeout | undefined;
  #beat = SLOW_BEAT;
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
    this.#tellAt = performance.now() + SETTLING * leaseMs;
    this.#wakeAt(this.#tellAt);
  }

  has(name: string): boolean {
    return this.#tasks.has(name);
  }

  /** For the jobs that every process has. */
  add(task: Task): void {
    this.#tasks.set(task.name, task);
    this.#told++;
  }

  /** For those that the user asks for. Jobs defined together are allotted together. */
  define(task: Task): void {
    this.#tasks.set(task.name, task);
    this.#tellAt = Math.min(this.#tellAt, performance.now() + DEFINING * this.#options.leaseMs);
    this.#beat = BEAT;
    this.#wakeAt(this.#joined ? 0 : this.#tellAt);
  }

  /** Stops the handlers and hands their jobs on. One that will not stop keeps its job until the lease runs out. */
  async close(): Promise<void> {
    const { leaseMs, logger } = this.#options;
    this.#closing = true;
    this.#runner.abort(new VerimuxError("SHUT_DOWN", "close() has been called"));
    // A handler that has called close() itself is not among those to wait for until it has yielded.
    await Promise.resolve();
    if (this.#runner.busy) {
      this.#tellAt = 0;
      this.#wakeAt(0);
      await atMost(STOPPING * leaseMs, this.#runner.settled());
    }
    if (this.#runner.busy) logger.warn({}, "closing while a job's handler, which has had its signal, still runs");
    else if (this.#node) await atMost(LEAVING_MS, this.#poller.run());
    this.#poller.stop();
    clearTimeout(this.#alarm);
    clearTimeout(this.#guard);
  }

  get #mayStart(): boolean {
    return !this.#closing && performance.now() < this.#trustedUntil;
  }

  #wakeAt(time: number): void {
    clearTimeout(this.#alarm);
    this.#alarm = setTimeout(() => void this.#poller.run(), Math.ceil(Math.max(0, time - performance.now()))).unref();
  }

  async #tick(): Promise<void> {
    const { leaseMs, takesJobs } = this.#options;
    try {
      if (this.#closing && !this.#runner.busy) return await this.#leave();
      if (!takesJobs) return await this.#declare();
      if (!this.#joined && this.#closing) return;
      await this.#step();
    } catch (error) {
      this.#wakeAt(performance.now() + (BEAT * leaseMs) / 2);
      throw error;
    }
    const dueAt = this.#mayStart ? this.#runner.nextDueAt - this.#skew : Number.POSITIVE_INFINITY;
    this.#wakeAt(this.#runner.pending ? 0 : Math.min(this.#beatAt, this.#tellAt, dueAt));
  }

  async #step(): Promise<void> {
    const { database, leaseMs } = this.#options;
    this.#node ??= { id: crypto.randomUUID(), host: hostname(), pid: process.pid, leaseMs };
    const node = this.#node;
    const { stopped } = this.#runner;
    const telling = !this.#joined || performance.now() >= this.#tellAt;
    if (telling || stopped.length > 0 || performance.now() >= this.#beatAt) {
      const defines = telling ? this.#defines : undefined;
      const told = this.#tasks.size;
      const closing = this.#closing;
      const news = { joining: !this.#joined, closing, defines, stopped };
      if (!(await this.#renew(node, telling || stopped.length > 0 ? news : undefined))) return this.#lost();
      this.#joined = true;
      if (telling && closing === this.#closing) this.#toldOf(told);

      let pulse = await this.#pulse(node);
      const controls = pulse.controller === node.id;
      const changed = controls && (pulse.version !== this.#coordinated || pulse.firstEnds <= pulse.now);
      if (changed || pulse.controllerEnds <= pulse.now) {
        if (!(await this.#renew(node, {}))) return this.#lost();
        pulse = await this.#pulse(node);
      }
      if (pulse.version !== this.#followed) {
        this.#runner.follow(await database.read((session) => readJobs(session, node.id), BACKGROUND), this.#tasks);
        this.#followed = pulse.version;
      }
    }
    if (!(await this.#runner.advance(node.id))) this.#followed = this.#beatAt = 0;
  }

  get #defines() {
    const tasks = this.#closing ? [] : [...this.#tasks.values()];
    return tasks.map(({ name, schedule }) => ({ name, schedule: schedule.text }));
  }

  /** Tasks defined meanwhile are still to be told. */
  #toldOf(count: number): void {
    this.#told = count;
    if (this.#told === this.#tasks.size) this.#tellAt = Number.POSITIVE_INFINITY;
  }

  /** Extends the lease, in one statement unless there is news. False if it had run out. */
  async #renew(node: NewNode, news?: News): Promise<boolean> {
    const { database, leaseMs } = this.#options;
    const sentAt = performance.now();
    if (news) {
      const version = await database.write((session) => coordinate(session, node, news), BRIEF);
      if (version === undefined) return false;
      this.#coordinated = version;
    } else if (!(await writeAlone(database, (session) => renewNode(session, node)))) {
      return false;
    }
    this.#beatAt = sentAt + this.#beat * leaseMs;
    this.#trustedUntil = sentAt + TRUSTED * leaseMs;
    clearTimeout(this.#guard);
    this.#guard = setTimeout(this.#doubt, Math.max(0, this.#trustedUntil - performance.now())).unref();
    return true;
  }

  /** The next beat comes early if a lease that this node must act on ends before it. */
  async #pulse({ id }: NewNode): Promise<Pulse> {
    const pulse = await this.#options.database.read(readPulse, BACKGROUND);
    this.#skew = pulse.now - performance.now();
    const ends = pulse.controller === id ? pulse.firstEnds : pulse.controllerEnds;
    this.#beatAt = Math.min(this.#beatAt, ends + 1 - this.#skew);
    return pulse;
  }

  readonly #doubt = () => this.#runner.abort(new VerimuxError("ABORTED", "this process could not renew its lease"));

  /** The next tick joins as a new node. */
  #lost(): void {
    this.#options.logger.warn({}, "this process was frozen or cut off past its lease, and has lost its jobs");
    this.#doubt();
    this.#runner.follow([], this.#tasks);
    this.#node = undefined;
    this.#joined = false;
    this.#followed = this.#beatAt = this.#trustedUntil = 0;
  }

  async #declare(): Promise<void> {
    if (this.#tasks.size === this.#told) return;
    const defines = this.#defines;
    await writeAlone(this.#options.database, (session) => addJobs(session, defines));
    this.#toldOf(defines.length);
  }

  async #leave(): Promise<void> {
    const node = this.#node;
    if (!node) return;
    await this.#runner.advance(node.id);
    await this.#options.database.write((session) => coordinate(session, node, { closing: true, leaving: true }), BRIEF);
    this.#node = undefined;
  }
}
