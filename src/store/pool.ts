import { setTimeout as sleep } from "node:timers/promises";
import { VerimuxError } from "../errors.js";
import { keptAlive } from "../poller.js";
import type { Dialect } from "./dialect.js";
import { Cold, Session, Timeout, type WaitOptions } from "./session.js";

export interface WorkOptions extends WaitOptions {
  /** Run inside a transaction, which the server gives up if this process goes silent for so long. */
  transactionIdleMs?: number;
}

const MAX_TRANSIENT_TRIES = 8;

/** Drivers' errors are wrapped once by Prisma's adapter. */
function detailsOf(error: unknown): { code?: string; message: string } {
  if (!(error instanceof Error)) return { message: String(error) };
  const cause: Record<string, unknown> = { ...Object(error.cause) };
  if (cause.kind === "DatabaseNotReachable") return { message: `cannot reach ${cause.host}:${cause.port ?? ""}` };
  const own: Record<string, unknown> = { ...error };
  const code = cause.originalCode ?? own.errno ?? own.rawCode ?? own.code;
  return {
    code: code === undefined ? undefined : String(code),
    message: String(cause.originalMessage ?? cause.reason ?? own.sqlMessage ?? (error.message || own.code)),
  };
}

/** Lends sessions, and turns every failure of the database into `STORE_UNAVAILABLE`. */
export class Pool {
  readonly #dialect: Dialect;
  readonly #all: Session[];
  readonly #idle: Session[];
  #waiting: { resolve(session: Session): void; reject(error: Error): void }[] = [];
  #closed = false;

  constructor(dialect: Dialect, size: number) {
    this.#dialect = dialect;
    this.#all = Array.from({ length: size }, () => new Session(dialect));
    this.#idle = [...this.#all];
  }

  /** `work` may be rolled back and run again, as after a deadlock, so it must have no effects outside the database. */
  async use<T>(work: (session: Session) => Promise<T>, manner: WorkOptions): Promise<T> {
    const session = this.#idle.pop() ?? (await this.#wait(manner));
    const idleMs = manner.transactionIdleMs;
    try {
      for (let tries = 1, cold = false; ; tries++) {
        if (this.#closed) throw new VerimuxError("SHUT_DOWN", "close() has been called");
        try {
          const connecting = session.prepare(manner, idleMs !== undefined);
          if (connecting) await connecting;
          if (idleMs === undefined) return await work(session);
          if (cold) await session.warmUp();
          const beginning = session.control((link) => link.begin(idleMs));
          if (beginning) await beginning;
          const result = await work(session);
          const ending = session.control((link) => link.end("COMMIT"));
          if (ending) await ending;
          return result;
        } catch (error) {
          cold = error instanceof Cold;
          await this.#recover(session, error, manner, tries);
        }
      }
    } finally {
      const next = this.#waiting.shift();
      if (next) next.resolve(session);
      else this.#idle.push(session);
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all(this.#all.map((session) => session.close()));
  }

  #wait({ background }: WaitOptions): Promise<Session> {
    const turn = new Promise<Session>((resolve, reject) => this.#waiting.push({ resolve, reject }));
    return background ? turn : keptAlive(turn);
  }

  /** Returns if the work should be run again, and otherwise throws what the caller is to see. */
  async #recover(session: Session, thrown: unknown, manner: WorkOptions, tries: number): Promise<void> {
    if (thrown instanceof VerimuxError || thrown instanceof Cold) {
      try {
        if (manner.transactionIdleMs !== undefined) await session.control((link) => link.end("ROLLBACK"));
      } catch {
        session.drop();
      }
      if (thrown instanceof Cold) return;
      throw thrown;
    }
    const error = session.failure ?? thrown;
    const { code, message } = detailsOf(error);
    const transient = this.#dialect.isTransient(code);
    // A SQLite statement that met a lock, or that failed outside SQLite, stays open and silently stops later commits.
    if (error instanceof Timeout || (Number(code) > 0 && !transient)) session.giveUp();
    else session.drop();
    if (this.#closed || (transient && tries < MAX_TRANSIENT_TRIES)) {
      return sleep(Math.random() * 2 ** tries);
    }
    // The driver's error is left out, because it can hold the connection's settings.
    const failure = new VerimuxError("STORE_UNAVAILABLE", `The database is unavailable: ${message}`);
    if (error instanceof Timeout && this.#dialect.remote) {
      // The other connections are probably as dead, and would each cost a timeout to find out.
      for (const idle of this.#idle) idle.drop();
      for (const { reject } of this.#waiting.splice(0)) reject(failure);
    }
    throw failure;
  }
}
