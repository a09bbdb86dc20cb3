import type { AlertRecorder } from "../alerts/recorder.js";
import type { ConfigCache } from "../config/cache.js";
import type { Entry } from "../config/row.js";
import { VerimuxError } from "../errors.js";
import type { Logger } from "../log.js";
import { atMost } from "../poller.js";
import { readCounters } from "../store/counters.js";
import type { Database } from "../store/database.js";
import { type Account, accountOf } from "./account.js";
import { Quota } from "./quota.js";
import { type CounterUsage, createUsage } from "./usage.js";
import { CounterWriter } from "./writer.js";

/** Something that a call or an attempt owes to a limit. Only limits/ looks inside. */
export type Charge = Account;

/** What a call's own charges depend on. */
export interface ChargedCall {
  readonly source: Entry<"source">;
  /** An HMAC of the caller's `subject`, if it gave one. */
  readonly subject: string | undefined;
  /** An HMAC of the person, if the product has one. It is worked out when it is first read. */
  readonly person: string | undefined;
}

/** What an attempt's charges depend on, besides the source. */
export interface ChargedTarget {
  readonly entry: Entry<"provider">;
  readonly product: string;
  readonly unitPrice: string | null;
}

/** Why charges were not granted. */
export interface LimitRefusal {
  /** The first that was refused. If it is one of the call's own, no other provider can help. */
  readonly charge: Charge;
  /** What to tell the caller if no other provider takes the call. None if it is only that the provider is full. */
  readonly error?: { code: "QUOTA_EXCEEDED" | "RATE_LIMITED" | "STORE_UNAVAILABLE"; message: string; resetsAt?: Date };
}

export interface LimitsContext {
  database: Database;
  config: ConfigCache;
  recorder: AlertRecorder;
  now: () => number;
  logger: Logger;
  serverless: boolean;
  /** Whether other processes arrive at the same HMAC for a subject or a person. */
  hasSecret: boolean;
}

/** The one entry point to every limit. Times called `now` are the calendar's, and the others are monotonic. */
export class Limits {
  readonly usage: CounterUsage;
  readonly #database: Database;
  readonly #quota: Quota;

  constructor({ database, config, recorder, now, logger }: LimitsContext) {
    this.#database = database;
    this.#quota = new Quota(new CounterWriter(database, recorder, now), logger);
    this.usage = createUsage({ database, config, now, flushCounts: () => this.flush() });
  }

  /** Whether the database is known to be away. */
  get away(): boolean {
    return this.#quota.away;
  }

  /** Owed once, however many attempts the call takes. */
  callCharges({ source }: ChargedCall, now: number): readonly Charge[] {
    return [accountOf("source", source, now)];
  }

  /** Owed for each attempt. A shadow has no source to charge. */
  attemptCharges(_source: Entry<"source"> | undefined, { entry }: ChargedTarget, now: number): readonly Charge[] {
    return [accountOf("provider", entry, now)];
  }

  /** A hint from memory. Charges that were `lately_full` are still reserved before a call is refused. */
  room(charges: readonly Charge[], time: number): "room" | "lately_full" | "full" {
    if (charges.some(({ barred }) => barred)) return "full";
    return charges.some(({ avoidUntil }) => avoidUntil > time) ? "lately_full" : "room";
  }

  /** Grants all of the charges or none. With a `deadlineAt` that has passed, it does not wait for the database. */
  reserve(
    charges: readonly Charge[],
    deadlineAt: number,
  ): LimitRefusal | undefined | Promise<LimitRefusal | undefined> {
    const unavailable = (message: string): LimitRefusal => ({
      charge: charges.find(({ limited }) => limited) as Charge,
      error: { code: "STORE_UNAVAILABLE", message: `${message}.` },
    });
    if (deadlineAt === 0 && charges.some(({ limited }) => limited)) return unavailable("The database is unavailable");
    return this.#quota.reserve(charges.at(-2), charges.at(-1) as Charge).then((verdict) => {
      if (!verdict) return undefined;
      if (verdict instanceof VerimuxError) return unavailable(verdict.message);
      const { account, counter } = verdict;
      if (account.scope !== "source") return { charge: account };
      const resetsAt = new Date(Number(counter.resetsAt));
      const limit = `${counter.period === "day" ? "daily" : "monthly"} limit of ${counter.limit}`;
      const message = `The source "${account.entry.name}" has reached its ${limit}, which resets at ${resetsAt.toISOString()}.`;
      return { charge: account, error: { code: "QUOTA_EXCEEDED", message, resetsAt } };
    });
  }

  /** Call once for each charge that was granted: it is either spent or given back. */
  settle(charges: readonly Charge[], spent: boolean): void {
    if (!spent) for (const charge of charges) this.#quota.refund(charge);
  }

  /** Those of the charges that would be refused now, by the stored counts. It takes nothing. */
  async findFull(charges: readonly Charge[]): Promise<Set<Charge>> {
    await this.flush();
    const ids = charges.flatMap(({ counters }) => counters.map(({ id }) => id));
    const counts = await this.#database.read((session) => readCounters(session, ids));
    return new Set(charges.filter((charge) => charge.blocker((id) => counts.get(id) ?? 0)));
  }

  /** Resolves once what this process has settled is stored, or cannot be for now. */
  flush(): Promise<void> {
    return atMost(3000, this.#quota.flush());
  }

  async start(): Promise<void> {}

  /** Stores and hands back everything. The caller waits only so long for this, and then calls `stop`. */
  drain(): Promise<void> {
    return this.#quota.drain();
  }

  stop(): void {
    this.#quota.stop();
  }
}
