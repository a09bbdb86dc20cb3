import type { Dialect } from "./dialect.js";
import { Pool } from "./pool.js";
import type { Work, WorkOptions } from "./session.js";
import type { WaitOptions } from "./timeout.js";
import { kindOf } from "./url.js";

const DIALECTS = {
  sqlite: () => import("./dialects/sqlite.js"),
  postgresql: () => import("./dialects/postgresql.js"),
  mysql: () => import("./dialects/mysql.js"),
};

/** For work that somebody is waiting for. */
const FOREGROUND: WaitOptions = { timeoutMs: 15_000, busyTimeoutMs: 15_000 };
/** The same, while the server is known to be silent. */
const IN_OUTAGE: WaitOptions = { ...FOREGROUND, timeoutMs: 4000 };
/** For polls: a short wait, so that they pick up soon after an outage. */
export const BACKGROUND: WaitOptions = { timeoutMs: 2000, background: true };
/** For background transactions: one that a frozen process holds must end well inside a lease. */
export const BRIEF: WorkOptions = { ...BACKGROUND, transactionIdleMs: 2000 };

/**
 * The connections to one database. Nothing is opened before it is needed. Every failure of the database is thrown
 * as `STORE_UNAVAILABLE`. Never start work from inside other work: there may be only one connection.
 */
export class Database {
  readonly dialect: Dialect;
  readonly #pool: Pool;

  /** For the counters, one piece of work at a time. It is not held up by a long report, and waits for a busy server. */
  readonly counting = {
    use: <T>(work: Work<T>, options: WorkOptions): Promise<T> =>
      this.#pool.use("counting", work, { busyTimeoutMs: 10_000, ...options }),
  };

  /** Loads the one driver that the URL needs. */
  static async from(url: string): Promise<Database> {
    const { createDialect } = await DIALECTS[kindOf(url)]();
    return new Database(createDialect(url));
  }

  private constructor(dialect: Dialect) {
    this.dialect = dialect;
    this.#pool = new Pool(dialect);
  }

  /** Rises while a server answers, however slowly. Always 0 on SQLite. */
  get bytesRead(): number {
    return this.#pool.bytesRead;
  }

  read<T>(work: Work<T>, options = this.#foreground): Promise<T> {
    return this.#pool.use("general", work, options);
  }

  /** Runs `work` in a transaction, which is rolled back if it throws. */
  write<T>(work: Work<T>, options: WorkOptions = this.#foreground): Promise<T> {
    return this.#pool.use("general", work, { transactionIdleMs: 5000, ...options });
  }

  /** For background writes that need no transaction, and so hold no lock if this process freezes. SQLite's always need one. */
  writeAlone<T>(work: Work<T>): Promise<T> {
    return this.#pool.use("general", work, this.dialect.remote ? BACKGROUND : BRIEF);
  }

  close(): Promise<void> {
    return this.#pool.close();
  }

  get #foreground(): WaitOptions {
    return this.#pool.isSilent ? IN_OUTAGE : FOREGROUND;
  }
}
