import pRetry from "p-retry";
import { shutDown } from "../errors.js";
import { yieldIfDue } from "../event-loop.js";
import { keptAlive } from "../poller.js";
import type { Dialect } from "./dialect.js";
import { reasonOf } from "./failure.js";
import { Session, type Work, type WorkOptions } from "./session.js";

/** Counting is what calls wait for, so it goes first and has a connection to itself where there are several. */
export type WorkKind = "counting" | "general";

interface SessionRequest {
  resolve(session: Session): void;
  reject(error: unknown): void;
}

const RETRY = { retries: 6, minTimeout: 2, randomize: true };
/** After the server has refused a connection, work shares the open ones for this long. */
const SHARE_MS = 2000;
/** A connection that nothing has needed for this long is left to other processes. */
const IDLE_MS = 10_000;

/** Lends sessions, opening no more connections than the work needs and the server allows. */
export class Pool {
  /** Whether a server has let the latest piece of work time out. */
  isSilent = false;
  readonly #dialect: Dialect;
  readonly #sessions: Session[];
  /** The most recently used is last. */
  readonly #idle: Session[];
  readonly #usedAt = new Map<Session, number>();
  readonly #waiting: Record<WorkKind, SessionRequest[]> = { counting: [], general: [] };
  #forCounting: Session;
  #shareUntil = 0;
  #closed = false;

  constructor(dialect: Dialect) {
    const create = () => new Session(dialect, (id) => this.#isWorking(id));
    this.#dialect = dialect;
    this.#forCounting = create();
    this.#sessions = [this.#forCounting, ...Array.from({ length: dialect.poolSize - 1 }, create)];
    this.#idle = [...this.#sessions];
  }

  get bytesRead(): number {
    return this.#sessions.reduce((sum, { bytesRead }) => sum + bytesRead, 0);
  }

  /** `work` may be rolled back and run again, as after a deadlock, so it must have no effects outside the database. */
  async use<T>(kind: WorkKind, work: Work<T>, options: WorkOptions): Promise<T> {
    const session = this.#take(kind) ?? (await this.#wait(kind, options));
    const startedAt = performance.now();
    try {
      const yielding = !this.#dialect.remote && yieldIfDue(startedAt);
      if (yielding) await yielding;
      // The first try stays outside p-retry, which costs as much as a whole call.
      const result = await this.#attempt(session, work, options).catch((error) => {
        const mayRetry = (failure: unknown) =>
          reasonOf(failure) === "conflict" ||
          (reasonOf(failure) === "lock_timeout" && performance.now() - startedAt < (options.busyTimeoutMs ?? 0));
        if (!mayRetry(error)) throw error;
        return pRetry(() => this.#attempt(session, work, options), {
          ...RETRY,
          shouldRetry: (context) => mayRetry(context.error),
        });
      });
      this.isSilent = false;
      return result;
    } catch (error) {
      const reason = reasonOf(error);
      if (reason && this.#closed) throw shutDown();
      if (reason === "no_answer" && this.#dialect.remote) this.#dropIdle(kind, error);
      if (reason !== "not_connected" || !this.#anyOpenBut(session)) throw error;
      this.#shareUntil = performance.now() + SHARE_MS;
    } finally {
      this.#release(session, startedAt);
    }
    return this.use(kind, work, options);
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all(this.#sessions.map((session) => session.close()));
  }

  #attempt<T>(session: Session, work: Work<T>, options: WorkOptions): Promise<T> {
    return this.#closed ? Promise.reject(shutDown()) : session.attempt(work, options);
  }

  #anyOpenBut(except: Session | undefined): boolean {
    return this.#sessions.some((session) => session !== except && (session.connected || !this.#idle.includes(session)));
  }

  #mayConnect(): boolean {
    return performance.now() >= this.#shareUntil || !this.#anyOpenBut(undefined);
  }

  #take(kind: WorkKind): Session | undefined {
    const session = kind === "counting" ? this.#chooseForCounting() : this.#chooseForGeneral();
    const index = session ? this.#idle.indexOf(session) : -1;
    return index < 0 ? undefined : this.#idle.splice(index, 1)[0];
  }

  /** Counting takes over an open connection sooner than wait for a new one, which the server may refuse. */
  #chooseForCounting(): Session | undefined {
    if (this.#forCounting.connected || !this.#idle.includes(this.#forCounting)) return this.#forCounting;
    this.#forCounting = this.#idle.findLast(({ connected }) => connected) ?? this.#forCounting;
    return this.#forCounting.connected || this.#mayConnect() ? this.#forCounting : undefined;
  }

  /** Other work borrows the counting connection only when there can be no other. */
  #chooseForGeneral(): Session | undefined {
    const others = this.#idle.filter((session) => session !== this.#forCounting);
    const session = others.findLast(({ connected }) => connected) ?? (this.#mayConnect() ? others.at(-1) : undefined);
    return session ?? (this.#anyOpenBut(this.#forCounting) ? undefined : this.#forCounting);
  }

  #wait(kind: WorkKind, { background }: WorkOptions): Promise<Session> {
    const turn = new Promise<Session>((resolve, reject) => this.#waiting[kind].push({ resolve, reject }));
    return background ? turn : keptAlive(turn);
  }

  #release(session: Session, usedAt: number): void {
    this.#idle.push(session);
    this.#usedAt.set(session, usedAt);
    this.#serve("counting");
    this.#serve("general");
    for (const idle of this.#idle) {
      const unneeded = idle !== this.#forCounting && usedAt - (this.#usedAt.get(idle) ?? 0) > IDLE_MS;
      if (unneeded && idle.connected) void idle.close();
    }
  }

  #serve(kind: WorkKind): void {
    const waiting = this.#waiting[kind];
    while (waiting.length > 0) {
      const session = this.#take(kind);
      if (!session) return;
      waiting.shift()?.resolve(session);
    }
  }

  /** The connections that this kind of work would try next are probably as dead, and would each cost a timeout. */
  #dropIdle(kind: WorkKind, error: unknown): void {
    this.isSilent = true;
    for (const idle of this.#idle) if (kind === "counting" || idle !== this.#forCounting) idle.drop();
    for (const { reject } of this.#waiting[kind].splice(0)) reject(error);
  }

  async #isWorking(id: number): Promise<boolean> {
    const query = this.#dialect.runningStatement?.(id);
    if (!query) return false;
    const asking = this.use("general", (session) => session.query(query), { timeoutMs: 2000, background: true });
    return (await asking.catch(() => [])).length > 0;
  }
}
