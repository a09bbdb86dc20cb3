import type { Dialect } from "./dialect.js";
import { Pool, type WorkOptions } from "./pool.js";
import type { Session, WaitOptions } from "./session.js";
import { kindOf } from "./url.js";

const DIALECTS = {
  sqlite: () => import("./dialects/sqlite.js"),
  postgresql: () => import("./dialects/postgresql.js"),
  mysql: () => import("./dialects/mysql.js"),
};

/** For work that somebody is waiting for. */
const FOREGROUND: WaitOptions = { timeoutMs: 15_000 };
/** For polls: a short wait, so that they pick up soon after an outage. */
export const BACKGROUND: WaitOptions = { timeoutMs: 2000, background: true };

type Work<T> = (session: Session) => Promise<T>;

/** The connections to one database. Nothing is opened before it is needed. */
export class Database {
  readonly dialect: Dialect;
  /** Counting has a connection of its own where there are several, so that a long report never delays a call. */
  readonly counting: Pool;
  readonly #general: Pool;

  /** Loads the one driver that the URL needs. */
  static async from(url: string): Promise<Database> {
    const { createDialect } = await DIALECTS[kindOf(url)]();
    return new Database(createDialect(url));
  }

  private constructor(dialect: Dialect) {
    this.dialect = dialect;
    this.#general = new Pool(dialect, Math.max(1, dialect.poolSize - 1));
    this.counting = dialect.poolSize > 1 ? new Pool(dialect, 1) : this.#general;
  }

  /** Never call `read` or `write` from inside another: there may be only one connection. */
  read<T>(work: Work<T>, patience = FOREGROUND): Promise<T> {
    return this.#general.use(work, patience);
  }

  /** Runs `work` in a transaction. Throwing a `VerimuxError` rolls it back. */
  write<T>(work: Work<T>, manner: WorkOptions = FOREGROUND): Promise<T> {
    return this.#general.use(work, { transactionIdleMs: 5000, ...manner });
  }

  async close(): Promise<void> {
    await Promise.all([...new Set([this.#general, this.counting])].map((pool) => pool.close()));
  }
}
