import type { Entry } from "../config/row.js";
import type { Logger } from "../log.js";
import { FailureLog } from "../poller.js";
import { Accounts } from "./accounts.js";
import { Allowances, type AllowancesContext } from "./allowances.js";
import { keysOf } from "./batch.js";
import {
  type AccountCharge,
  type Charge,
  type ChargedCall,
  type ChargedTarget,
  Charges,
  type GuardCharge,
} from "./charges.js";
import { type Claim, Claims } from "./claims.js";
import type { LimitClock } from "./clock.js";
import { breakdownOf } from "./counter.js";
import { Holder } from "./holder.js";
import { LocalGuards } from "./local-guards.js";
import type { LimitRefusal } from "./refusal.js";
import type { ConfigRows } from "./rows.js";
import type { LimitStore } from "./store.js";
import { Watcher } from "./watcher.js";
import { CounterWriter } from "./writer.js";

/** How much traffic an allowance covers. A file cannot be away for long, and a crash strands less that way. */
const HORIZON_MS = { server: 120_000, file: 10_000 };
/** A day's allowance is taken between three and five minutes ahead, so that a fleet does not ask all at once. */
const leadMs = (random: number) => 180_000 + 120_000 * random;

export interface QuotaContext {
  store: LimitStore;
  clock: LimitClock;
  config: ConfigRows;
  logger: Logger;
  /** Unique to this process. */
  id: string;
  /** From 0 to 1. */
  random: number;
  serverless: boolean;
  /** Whether other processes arrive at the same HMAC for a subject or a person. */
  hasSecret: boolean;
  targetOf: AllowancesContext["targetOf"];
}

type Reserved = LimitRefusal | undefined;

const isAccount = (charge: Charge): charge is AccountCharge => charge.account !== undefined;
const isGuard = (charge: Charge): charge is GuardCharge => !charge.account;

/**
 * The one entry point to every limit. A unit is stored before it is granted: ahead of time as part of an allowance, or
 * else by a commit that the call waits for. Times called `now` are the calendar's, and the others are monotonic.
 */
export class Quota {
  readonly #context: QuotaContext;
  readonly #accounts: Accounts;
  readonly #charges: Charges;
  readonly #holder: Holder;
  readonly #claims: Claims;
  readonly #writer: CounterWriter;
  readonly #allowances: Allowances;
  readonly #watcher: Watcher;
  readonly #localGuards = new LocalGuards();

  constructor(context: QuotaContext) {
    const { store, clock, config, logger, serverless, targetOf } = context;
    const accounts = new Accounts(config);
    const charges = new Charges(accounts);
    const holder = new Holder(context.id, clock);
    const claims = new Claims({
      clock,
      store,
      onReady: () => writer.loop.schedule(),
      withoutStore: (owed, why) => this.#withoutStore(owed, why),
    });
    const onGranted = (claim: Claim, now: number) => this.#granted(claim, now);
    const localGuards = this.#localGuards;
    const writer: CounterWriter = new CounterWriter({ store, clock, holder, accounts, claims, localGuards, onGranted });
    const horizonMs = serverless ? 0 : HORIZON_MS[store.remote ? "server" : "file"];
    const sizes = { horizonMs, leadMs: leadMs(context.random) };
    const allowances = new Allowances({ clock, config, accounts, charges, targetOf, ...sizes });
    const failures = new FailureLog(logger, "watch the limits");
    this.#context = context;
    this.#accounts = accounts;
    this.#charges = charges;
    this.#holder = holder;
    this.#claims = claims;
    this.#writer = writer;
    this.#allowances = allowances;
    this.#watcher = new Watcher({ store, clock, holder, accounts, allowances, writer, failures });
  }

  /** Whether the database is known to be away. */
  get away(): boolean {
    return this.#claims.away !== undefined;
  }

  /** Owed once, however many attempts the call takes. */
  callCharges(call: ChargedCall, now: number): readonly Charge[] {
    return this.#charges.ofCall(call, now);
  }

  /** Owed for each attempt. A shadow has no source to charge. */
  attemptCharges(source: Entry<"source"> | undefined, target: ChargedTarget, now: number): readonly Charge[] {
    return this.#charges.ofAttempt(source, target, now);
  }

  /**
   * Granted once for each `id` in the window that its first use begins. Its refusal wins over any other. With the
   * database away, it is refused if it is `required` and otherwise granted.
   */
  onceCharge(id: string, windowMs: number, required: boolean): Charge {
    return { id, per: "idempotency key", calls: 1, windowMs, fallback: required ? "refuse" : "grant" };
  }

  /** When the window of a granted `onceCharge` began. Undefined if it was granted without the database. */
  countedAt(charge: Charge): number | undefined {
    return charge.account ? undefined : charge.counted?.at;
  }

  /** A hint from memory. Charges that were `lately_full` are still reserved before a call is refused. */
  room(charges: readonly Charge[], time: number): "room" | "lately_full" | "full" {
    let room: "room" | "lately_full" = "room";
    for (const charge of charges) {
      if (charge.account?.barred) return "full";
      if (!charge.account || charge.account.available >= charge.amount) continue;
      if (charge.account.avoidUntil > time || (charge.account.limited && this.away)) room = "lately_full";
    }
    return room;
  }

  /** Grants all of the charges or none. With a `deadlineAt` of 0, it does not wait for the database. */
  reserve(charges: readonly Charge[], deadlineAt: number): Reserved | Promise<Reserved> {
    if (this.#takeFromAllowances(charges)) return undefined;
    if (!this.#context.hasSecret && charges.some(isGuard)) return this.#reserveWithLocalGuards(charges, deadlineAt);
    const away = this.#claims.away;
    if (deadlineAt === 0 || (away && !this.#needingStore(charges)))
      return this.#withoutStore(charges, away ?? "The database is unavailable");
    for (const charge of charges) if (charge.account) charge.account.amount = charge.amount;
    return this.#claims.add(charges, deadlineAt);
  }

  /** Call once for each charge that was granted: it is either spent or given back. */
  settle(charges: readonly Charge[], spent: boolean): void {
    for (const charge of charges) {
      if (!charge.account) {
        if (!spent) this.#refundGuard(charge);
        continue;
      }
      const { account, amount } = charge;
      account.inFlight -= amount;
      if (spent) {
        account.spent += amount;
        account.traffic.own.add(amount, 1);
        account.traffic.unshared++;
        if (account.spent >= account.topUpAtSpent) this.#allowances.runsLow(account);
        if (account.spent >= account.alertAtSpent) this.#accounts.lock(account);
      } else {
        account.putBack(amount);
        account.avoidUntil = 0;
        if (account.owed !== 0) this.#accounts.toWrite.add(account);
      }
    }
    if (this.#accounts.toWrite.size > 0) this.#writer.loop.schedule();
  }

  /** Those of the charges that would be refused now, by the stored counts. It takes nothing. */
  async findFull(charges: readonly Charge[]): Promise<Set<Charge>> {
    await this.flush();
    const counted = charges.filter(isAccount);
    const state = await this.#context.store.read(keysOf(counted.map(({ account }) => account)), "background");
    const isFull = ({ account, amount }: AccountCharge) =>
      account.counters.some((counter) => {
        const { charged, held } = breakdownOf(counter, state);
        return counter.limit !== null && charged - held + amount > counter.limit;
      });
    return new Set(counted.filter(isFull));
  }

  /** Resolves once what this process has settled is stored, with the alerts that it reached, or cannot be for now. */
  flush(): Promise<void> {
    for (const account of this.#accounts.nearAlert) this.#accounts.lock(account);
    if (this.#watcher.hasUnreported || this.#accounts.toWrite.size > 0) this.#writer.report();
    return this.#writer.loop.flush();
  }

  /** Follows a correction of a row's counters. */
  adjusted(rowKey: string): void {
    const account = this.#accounts.at(rowKey, this.#context.clock.now());
    if (!account) return;
    account.avoidUntil = 0;
    for (const counter of account.counters) counter.seenShort = false;
    if (account.stored) this.#allowances.handBack(account);
  }

  /** Looks soon at what other processes have noted, such as an alert that one of them may die owing. */
  readNotices(): void {
    this.#watcher.readNotices();
  }

  /** Hands back every allowance. Resolves once that is stored, or a try has failed. */
  handBack(): Promise<void> {
    this.#allowances.handBackAll();
    return this.flush();
  }

  /** Stores and hands back everything. The caller waits only so long for this, and then calls `stop`. */
  async drain(): Promise<void> {
    this.#watcher.stop();
    // A top-up that is under way would come after the allowances have been handed back.
    await this.handBack();
    await this.#writer.loop.drain();
    await this.handBack();
    await this.#writer.loop.drain();
    if (this.#holder.commits > 0 && this.#unstored().length === 0)
      await this.#context.store.deleteHolder(this.#holder.id);
  }

  stop(): void {
    const unstored = this.#unstored();
    this.#watcher.stop();
    this.#writer.loop.stop();
    if (unstored.length === 0 && !this.away) return;
    const message = "closed while the database was away, so some counts and refunds were not stored";
    this.#context.logger.error({ unwritten: Object.fromEntries(unstored) }, message);
  }

  /** Called whenever a charge is granted. */
  protected onUse(): void {}

  #unstored(): [string, number][] {
    return [...new Set([...this.#accounts.active, ...this.#accounts.toWrite])]
      .filter(({ stored, owed }) => stored || owed !== 0)
      .map(({ row, day, owed, available }) => [`${day.date}/${row.key}`, owed - available]);
  }

  #takeFromAllowances(charges: readonly Charge[]): boolean {
    for (const charge of charges) if (!charge.account || charge.account.available < charge.amount) return false;
    if (!this.#holder.isValid) return false;
    for (const charge of charges as readonly AccountCharge[]) {
      charge.account.available -= charge.amount;
      this.#begin(charge);
    }
    return true;
  }

  #granted(claim: Claim, now: number): void {
    const isWanted = this.#claims.answer(claim, undefined);
    for (const charge of claim.charges) {
      if (charge.account) this.#begin(charge);
      else if (isWanted) charge.counted = { in: "store", at: now };
      else this.#writer.refund({ guard: charge, takenAt: now });
    }
    // It has been answered without the database meanwhile.
    if (!isWanted) this.settle(claim.charges.filter(isAccount), false);
  }

  #begin({ account, amount }: AccountCharge): void {
    account.inFlight += amount;
    account.amount = amount;
    this.#accounts.active.add(account);
    if (account.limited) this.#accounts.inFlight.add(account);
    this.#watcher.wake();
    this.onUse();
  }

  #inHand({ account, amount }: AccountCharge): boolean {
    return account.available >= amount && this.#holder.isValid;
  }

  /** The first charge that cannot be decided from memory. */
  #needingStore(charges: readonly Charge[]): Charge | undefined {
    return charges.find((charge) =>
      charge.account ? charge.account.limited && !this.#inHand(charge) : charge.fallback === "refuse",
    );
  }

  /** What has a limit comes from its allowance, and the rest is counted later. */
  #withoutStore(charges: readonly Charge[], why: string): Reserved {
    const needing = this.#needingStore(charges);
    if (needing) return { charge: needing, error: { code: "STORE_UNAVAILABLE", message: `${why}.` } };
    const refusal = this.#localGuards.take(charges, this.#context.clock.now());
    if (refusal) return refusal;
    for (const charge of charges) {
      if (!charge.account) continue;
      if (this.#inHand(charge)) {
        charge.account.available -= charge.amount;
      } else {
        charge.account.owed += charge.amount;
        this.#accounts.toWrite.add(charge.account);
        this.#writer.loop.schedule();
      }
      this.#begin(charge);
    }
    return undefined;
  }

  #reserveWithLocalGuards(charges: readonly Charge[], deadlineAt: number): Reserved | Promise<Reserved> {
    const refusal = this.#localGuards.take(charges, this.#context.clock.now());
    if (refusal) return refusal;
    const unlessGranted = (reserved: Reserved) => {
      if (reserved) this.settle(charges.filter(isGuard), false);
      return reserved;
    };
    const reserving = this.reserve(charges.filter(isAccount), deadlineAt);
    return reserving instanceof Promise ? reserving.then(unlessGranted) : unlessGranted(reserving);
  }

  #refundGuard(guard: GuardCharge): void {
    const { counted } = guard;
    guard.counted = undefined;
    if (counted?.in === "memory") this.#localGuards.refund(guard, counted.at);
    if (counted?.in === "store") this.#writer.refund({ guard, takenAt: counted.at });
  }
}
