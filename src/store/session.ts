import type { Sql } from "@prisma/client/runtime/client";
import { atMost } from "../poller.js";
import type { DatabaseConnection, DatabaseKind, Dialect, Models, SqlDriverAdapter, Statement } from "./dialect.js";
import { DatabaseError, detailsOf, isBug } from "./failure.js";
import { type Liveness, type WaitOptions, watchSilence } from "./timeout.js";

export interface WorkOptions extends WaitOptions {
  /** Run inside a transaction, which the server gives up if this process goes silent for so long. */
  transactionIdleMs?: number;
}

export type Work<T> = (session: Session) => Promise<T>;

type AdapterQuery = Parameters<SqlDriverAdapter["queryRaw"]>[0];

/** For the values in the rows that `query` gives, whose types differ by driver. */
export const textOrNull = (value: unknown) => (value === null ? null : String(value));
export const numberOrNull = (value: unknown) => (value === null ? null : Number(value));

const GOODBYE_MS = 100;

/** Grows to the longest statement seen. Arguments reach the drivers as they are, so their types need no telling. */
const argTypes: AdapterQuery["argTypes"] = [];

function toQuery({ sql, args, prepare }: Statement): AdapterQuery & Statement {
  while (argTypes.length < args.length) argTypes.push({ scalarType: "unknown", arity: "scalar" });
  return { sql, args, argTypes, prepare };
}

/** The databases whose query compiler this process has loaded. */
const compilersLoaded = new Set<DatabaseKind>();

/**
 * Prisma's query compiler takes over 100 ms and 30 MB to load. So it is only loaded for work that needs it, and
 * never while locks are held: the first transaction that asks for it is rolled back, and run again afterwards.
 */
class CompilerNotLoaded extends Error {}

const dropped = () => new DatabaseError("other", "the connection was dropped");

/** One connection and its Prisma client, lent to one piece of work at a time. */
export class Session {
  readonly dialect: Dialect;
  readonly #liveness: Liveness;
  #connection: DatabaseConnection | undefined;
  #adapter: SqlDriverAdapter | undefined;
  #models: Models | undefined;
  #earlierBytesRead = 0;
  #options: WorkOptions = { timeoutMs: 0 };
  /** The driver's error for the last statement that failed. Prisma would hide it inside one of its own. */
  #driverError: unknown;
  /** Fails the statement under way. */
  #interrupt: ((error: Error) => void) | undefined;

  /** `isWorking` asks the server about the connection with this id, over another one. */
  constructor(dialect: Dialect, isWorking: (id: number) => Promise<boolean>) {
    this.dialect = dialect;
    this.#liveness = {
      bytesRead: () => this.bytesRead,
      isWorking: async () => this.#connection?.id !== undefined && isWorking(this.#connection.id),
    };
  }

  /** Over all of its connections, so that it never goes down. */
  get bytesRead(): number {
    return this.#earlierBytesRead + (this.#connection?.socket?.bytesRead ?? 0);
  }

  get connected(): boolean {
    return this.#adapter !== undefined && !this.#connection?.socket?.lost;
  }

  /** Prisma's typed client on this connection. */
  get models(): Models {
    if (this.#options.transactionIdleMs && !compilersLoaded.has(this.dialect.kind)) throw new CompilerNotLoaded();
    return this.#client();
  }

  async query(query: Sql): Promise<unknown[][]> {
    return (await this.#statement(this.#open().queryRaw(toQuery(this.dialect.statement(query))))).rows;
  }

  /** Resolves to the number of rows changed. */
  execute(query: Sql): Promise<number> {
    return this.run(this.dialect.statement(query));
  }

  run(statement: Statement): Promise<number> {
    return this.#statement(this.#open().executeRaw(toQuery(statement)));
  }

  /** Runs one of the connection's own commands. Most of SQLite's are done at once. */
  control(command: (connection: DatabaseConnection) => Promise<unknown> | undefined): Promise<unknown> | undefined {
    if (!this.#connection) throw dropped();
    try {
      const pending = command(this.#connection);
      return pending && this.#timed(pending, this.#options);
    } catch (error) {
      return this.#failed(error);
    }
  }

  /** Runs `work` once, connecting if need be. A failure of the database comes out as a `DatabaseError`. */
  async attempt<T>(work: Work<T>, options: WorkOptions): Promise<T> {
    this.#options = options;
    this.#driverError = undefined;
    if (!this.connected) await this.#connect();
    const idleMs = options.transactionIdleMs;
    try {
      if (!idleMs) return await work(this);
      const beginning = this.control((connection) => connection.begin(idleMs));
      if (beginning) await beginning;
      const result = await work(this);
      const ending = this.control((connection) => connection.end("COMMIT"));
      if (ending) await ending;
      return result;
    } catch (error) {
      if (this.#driverError) throw this.#recover(isBug(error) ? error : this.#driverError);
      if (idleMs) await this.#rollBack();
      if (!(error instanceof CompilerNotLoaded)) throw error;
    }
    await this.attempt(() => this.#client().migration.findFirst(), { ...options, transactionIdleMs: undefined });
    compilersLoaded.add(this.dialect.kind);
    return this.attempt(work, options);
  }

  /** Drops the connection, and with it any open transaction. The next piece of work makes a new one. */
  drop(): void {
    const connection = this.#connection;
    this.#forgetConnection();
    this.#interrupt?.(dropped());
    connection?.destroy();
  }

  /** Like `drop`, but an idle connection says goodbye first. */
  async close(): Promise<void> {
    const connection = this.#connection;
    if (!connection || !this.connected || this.#interrupt) return this.drop();
    this.#forgetConnection();
    await atMost(GOODBYE_MS, connection.close());
    connection.destroy();
  }

  #forgetConnection(): void {
    this.#earlierBytesRead = this.bytesRead;
    this.#connection = this.#adapter = undefined;
  }

  #open(): SqlDriverAdapter {
    if (!this.#adapter) throw dropped();
    return this.#adapter;
  }

  async #connect(): Promise<void> {
    this.drop();
    const timeoutMs = this.dialect.connectTimeoutMs ?? this.#options.timeoutMs;
    try {
      this.#connection = this.dialect.connect();
      this.#adapter = await this.#timed(this.#connection.ready, { timeoutMs, background: this.#options.background });
    } catch (error) {
      this.drop();
      if (error instanceof DatabaseError || isBug(error)) throw error;
      const { code, message } = detailsOf(error);
      throw new DatabaseError(this.dialect.reasonFor(code) ?? "not_connected", message);
    }
  }

  async #rollBack(): Promise<void> {
    try {
      await this.control((connection) => connection.end("ROLLBACK"));
    } catch {
      this.drop();
    }
  }

  /** Leaves the session fit for other work, and gives the error for the caller. */
  #recover(error: unknown): unknown {
    const { code, message } = detailsOf(error);
    const reason = error instanceof DatabaseError ? error.reason : (this.dialect.reasonFor(code) ?? "other");
    // A SQLite statement that met a lock, or that failed outside SQLite, stays open and silently stops later commits.
    const reusable = reason === "no_answer" || (Number(code) > 0 && reason !== "conflict");
    if (reusable && this.#connection?.reset) this.#connection.reset();
    else this.drop();
    return error instanceof DatabaseError || isBug(error) ? error : new DatabaseError(reason, message);
  }

  readonly #failed = (error: unknown): never => {
    this.#driverError = error;
    throw error;
  };

  /** SQLite's statements never wait for a lock or a network, so they need no timer. */
  #statement<T>(pending: Promise<T>): Promise<T> {
    return this.dialect.remote ? this.#timed(pending, this.#options) : pending.catch(this.#failed);
  }

  #timed<T>(pending: Promise<T>, options: WaitOptions): Promise<T> {
    return new Promise((resolve, reject) => {
      let settled = false;
      const settle = () => {
        settled = true;
        stopWatching();
        if (this.#interrupt === fail) this.#interrupt = undefined;
      };
      const fail = (error: unknown) => {
        // A statement that timed out fails again with its connection, when the session may be serving other work.
        if (settled) return;
        settle();
        this.#driverError = error;
        reject(error);
      };
      const stopWatching = watchSilence(options, this.#liveness, fail);
      this.#interrupt = fail;
      pending.then((value) => {
        settle();
        resolve(value);
      }, fail);
    });
  }

  /** Its adapter outlives reconnections. Transactions are ours to open, so Prisma's own just join them. */
  #client(): Models {
    if (this.#models) return this.#models;
    const { provider, adapterName } = this.#open();
    const info = this.#open().getConnectionInfo?.() ?? { supportsRelationJoins: false };
    const done = async () => {};
    const run = async <T>(send: (adapter: SqlDriverAdapter) => Promise<T>) =>
      this.#adapter ? this.#statement(send(this.#adapter)) : this.#failed(dropped());
    const queryable = {
      provider,
      adapterName,
      queryRaw: (query: AdapterQuery) => run((adapter) => adapter.queryRaw(query)),
      executeRaw: (query: AdapterQuery) => run((adapter) => adapter.executeRaw(query)),
    };
    const joined = { ...queryable, options: { usePhantomQuery: true }, commit: done, rollback: done };
    const adapter: SqlDriverAdapter = {
      ...queryable,
      startTransaction: async () => joined,
      getConnectionInfo: () => info,
      executeScript: (script) => run((open) => open.executeScript(script)),
      dispose: done,
    };
    this.#models = this.dialect.models({ provider, adapterName, connect: async () => adapter });
    return this.#models;
  }
}
