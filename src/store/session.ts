import type { Sql } from "@prisma/client/runtime/client";
import type { DatabaseKind, Dialect, Link, Models, SqlDriverAdapter, Statement } from "./dialect.js";

type Query = Parameters<SqlDriverAdapter["queryRaw"]>[0];

/** Grows to the longest statement seen. Arguments reach the drivers as they are, so their types need no telling. */
const argTypes: Query["argTypes"] = [];

function toQuery({ sql, args }: Statement): Query {
  while (argTypes.length < args.length) argTypes.push({ scalarType: "unknown", arity: "scalar" });
  return { sql, args, argTypes };
}

/** The database did not answer in time. What became of the statement is unknown. */
export class Timeout extends Error {}

/** A transaction has asked for Prisma's query compiler, which takes too long to load while locks are held. */
export class Cold extends Error {}

/** The databases whose query compiler this process has loaded. */
const warm = new Set<DatabaseKind>();

export interface WaitOptions {
  /** How long each statement may take. */
  timeoutMs: number;
  /** Background work does not keep the process alive. */
  background?: boolean;
}

/** One connection and its Prisma client, lent to one piece of work at a time. */
export class Session {
  readonly dialect: Dialect;
  /** The driver's own error for the last statement that failed, which Prisma would hide inside its own. */
  failure: unknown;
  #inTransaction = false;
  #link: Link | undefined;
  #adapter: SqlDriverAdapter | undefined;
  #models: Models | undefined;
  #patience: WaitOptions = { timeoutMs: 0 };
  /** Fails the statement under way. */
  #interrupt: ((error: Error) => void) | undefined;

  constructor(dialect: Dialect) {
    this.dialect = dialect;
  }

  /** Prisma's model API on this connection. Its query compiler is only loaded when it is first used. */
  get models(): Models {
    if (this.#inTransaction && !warm.has(this.dialect.kind)) throw new Cold();
    this.#models ??= this.dialect.models({
      provider: this.#connected.provider,
      adapterName: this.#connected.adapterName,
      connect: async () => this.#forPrisma(),
    });
    return this.#models;
  }

  /** Connects if need be. */
  prepare(patience: WaitOptions, inTransaction: boolean): Promise<void> | undefined {
    this.#inTransaction = inTransaction;
    this.#patience = patience;
    this.failure = undefined;
    return this.#adapter && !this.#link?.lost ? undefined : this.#connect();
  }

  /** Loads the query compiler, ahead of the transaction that `prepare` was called for. */
  async warmUp(): Promise<void> {
    this.#inTransaction = false;
    await this.models.migration.findFirst();
    warm.add(this.dialect.kind);
  }

  async query(query: Sql): Promise<unknown[][]> {
    return (await this.#timed(this.#connected.queryRaw(toQuery(this.dialect.statement(query))))).rows;
  }

  /** Resolves to the number of rows changed. */
  execute(query: Sql): Promise<number> {
    return this.run(this.dialect.statement(query));
  }

  run(statement: Statement): Promise<number> {
    return this.#timed(this.#connected.executeRaw(toQuery(statement)));
  }

  /** Runs one of the link's own commands. Most of SQLite's are done at once. */
  control(command: (link: Link) => Promise<unknown> | undefined): Promise<unknown> | undefined {
    if (!this.#link) throw new Error("the connection was dropped");
    const pending = command(this.#link);
    return pending && this.#watched(pending, this.#patience.timeoutMs);
  }

  /** Drops the connection, and with it any open transaction. The next piece of work makes a new one. */
  drop(): void {
    const link = this.#link;
    this.#link = this.#adapter = undefined;
    this.#interrupt?.(new Error("the connection was dropped"));
    link?.destroy();
  }

  /** After a failure. The connection is only kept if its link can be sure of its state, as no server's can. */
  giveUp(): void {
    if (this.#link?.cancel) this.#link.cancel();
    else this.drop();
  }

  async close(): Promise<void> {
    this.#patience = { timeoutMs: 100 };
    try {
      if (this.#adapter && !this.#interrupt) await this.control((link) => link.close());
    } catch {}
    this.drop();
  }

  get #connected(): SqlDriverAdapter {
    if (!this.#adapter) throw new Error("the connection was dropped");
    return this.#adapter;
  }

  async #connect(): Promise<void> {
    this.drop();
    this.#link = this.dialect.connect();
    this.#adapter = await this.#watched(this.#link.ready, this.dialect.connectTimeoutMs ?? this.#patience.timeoutMs);
  }

  /** SQLite's statements run to their end inside the call, so they need no timer. */
  #timed<T>(pending: Promise<T>): Promise<T> {
    return this.dialect.remote ? this.#watched(pending, this.#patience.timeoutMs) : pending;
  }

  #watched<T>(pending: Promise<T>, timeoutMs: number): Promise<T> {
    return new Promise((resolve, reject) => {
      const settle = () => {
        clearTimeout(timer);
        if (this.#interrupt === fail) this.#interrupt = undefined;
      };
      const fail = (error: unknown) => {
        settle();
        reject(error);
      };
      // After a pause of our own the reply may be waiting unread, so give the event loop one more turn.
      const timer = setTimeout(() => setImmediate(fail, new Timeout(`no answer within ${timeoutMs} ms`)), timeoutMs);
      if (this.#patience.background) timer.unref();
      this.#interrupt = fail;
      pending.then((value) => {
        settle();
        resolve(value);
      }, fail);
    });
  }

  /** An adapter that outlives reconnections. Transactions are ours to open, so Prisma's own just join them. */
  #forPrisma(): SqlDriverAdapter {
    const noted = async <T>(work: (adapter: SqlDriverAdapter) => Promise<T>) => {
      try {
        return await this.#timed(work(this.#connected));
      } catch (error) {
        this.failure = error;
        throw error;
      }
    };
    const done = async () => {};
    const info = this.#connected.getConnectionInfo?.() ?? { supportsRelationJoins: false };
    const queryable = {
      provider: this.#connected.provider,
      adapterName: this.#connected.adapterName,
      queryRaw: (query: Query) => noted((adapter) => adapter.queryRaw(query)),
      executeRaw: (query: Query) => noted((adapter) => adapter.executeRaw(query)),
    };
    const joined = { ...queryable, options: { usePhantomQuery: true }, commit: done, rollback: done };
    return {
      ...queryable,
      startTransaction: async () => joined,
      getConnectionInfo: () => info,
      executeScript: (script) => noted((adapter) => adapter.executeScript(script)),
      dispose: done,
    };
  }
}
