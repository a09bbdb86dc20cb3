import { RecentMap } from "../collections.js";
import type { Account } from "./account.js";
import type { Accounts } from "./accounts.js";
import { Batch, type GuardRefund, keysOf } from "./batch.js";
import type { Charge } from "./charges.js";
import type { Claim, Claims } from "./claims.js";
import type { BatchLoop, LimitClock } from "./clock.js";
import { type AccountOutcome, type Grants, grant, ownAllowance } from "./grant.js";
import type { Holder } from "./holder.js";
import type { LocalGuards } from "./local-guards.js";
import { refusalFor, type Shortage, shortageOf } from "./refusal.js";
import type { LimitStore } from "./store.js";
import { WARM_CALLS } from "./traffic.js";

/** How long picks avoid a provider that was found full. */
const AVOID_MS = 250;
const MAX_FULL_GUARDS = 2000;

export interface WriterContext {
  store: LimitStore;
  clock: LimitClock;
  holder: Holder;
  accounts: Accounts;
  claims: Claims;
  localGuards: LocalGuards;
  /** The claim's charges are stored, its guards as of `now`. */
  onGranted(claim: Claim, now: number): void;
}

/** Stores what calls ask for and give back, one batch at a time, and each batch exactly once. */
export class CounterWriter {
  readonly loop: BatchLoop;
  readonly #context: WriterContext;
  /** A hint, like a counter's `full`. */
  readonly #fullGuards = new RecentMap<boolean>(MAX_FULL_GUARDS);
  #refunds: GuardRefund[] = [];
  #reports = false;
  /** A batch whose commit was sent and not answered. */
  #unconfirmed: { batch: Batch; confirm(): void } | undefined;

  constructor(context: WriterContext) {
    this.#context = context;
    this.loop = context.clock.batchLoop(() => this.#write());
  }

  refund(refund: GuardRefund): void {
    this.#refunds.push(refund);
    this.loop.schedule();
  }

  /** Asks for a commit that tells what has been spent, and that this process is in touch. */
  report(): void {
    this.#reports = true;
    this.loop.schedule();
  }

  async #write(): Promise<void> {
    const { claims } = this.#context;
    try {
      if (this.#unconfirmed) await this.#resolveUnconfirmed();
      while (!(await this.#writeBatch()));
      claims.worked();
    } catch (error) {
      claims.failed(error);
      throw error;
    }
  }

  async #resolveUnconfirmed(): Promise<void> {
    const { store, holder } = this.#context;
    const stored = await store.resolveCommit(holder.id, holder.commits);
    const unconfirmed = this.#unconfirmed;
    this.#unconfirmed = undefined;
    if (stored) return unconfirmed?.confirm();
    if (unconfirmed) this.#undo(unconfirmed.batch, !holder.mayBePruned);
    holder.commits += 2;
  }

  /** Gives false if it must be run again, because the holder's row was pruned or released. */
  async #writeBatch(): Promise<boolean> {
    const { clock, holder, accounts, claims } = this.#context;
    const undecided = await this.#prepare(claims.take());
    const work = undecided.length + accounts.toWrite.size + this.#refunds.length;
    // Only a write shows that a database which was away is back.
    if (work === 0 && !this.#reports && !claims.away) return true;
    for (const account of holder.isKnown ? [] : accounts.active) {
      if (!account.stored) continue;
      account.keepAtMost(0);
      accounts.lock(account);
    }
    const contents = { claims: undecided, refunds: this.#refunds, reports: this.#reports };
    const batch = new Batch(accounts, { ...contents, mayDraw: holder.isValid, now: clock.now() });
    this.#refunds = [];
    this.#reports = false;
    let stored = false;
    try {
      stored = (await this.#addIfRoom(batch)) || (await this.#writeUnderLock(batch));
      holder.isKnown = stored;
      return stored;
    } finally {
      if (!stored && !this.#unconfirmed) this.#undo(batch, true);
    }
  }

  /** Does what needs no lock and no commit of the holder's. Gives the claims that are still undecided. */
  async #prepare(taken: Claim[]): Promise<Claim[]> {
    const { store, accounts, claims } = this.#context;
    const budgets = new Set<Account>();
    const note = (account: Account | undefined) => account?.row.isBudget && !account.opened && budgets.add(account);
    for (const { charges } of taken) for (const { account } of charges) note(account);
    accounts.toLock.forEach(note);
    try {
      if (budgets.size > 0) await store.openBudgets([...budgets]);
      for (const account of budgets) account.opened = true;
      const wereFull = taken.filter(({ charges }) => charges.some(this.#wasFull));
      const decided = wereFull.length > 0 ? await this.#refuseStillFull(wereFull) : undefined;
      return decided ? taken.filter((claim) => !decided.has(claim)) : taken;
    } catch (error) {
      claims.retry(taken);
      throw error;
    }
  }

  readonly #wasFull = (charge: Charge) =>
    charge.account ? charge.account.counters.some(({ full }) => full) : this.#fullGuards.get(charge.id);

  /** A plain read turns away claims on what is full, which would otherwise send every batch through the locks. */
  async #refuseStillFull(suspects: readonly Claim[]): Promise<Set<Claim>> {
    const { store, clock, holder } = this.#context;
    const charges = suspects.flatMap((claim) => claim.charges);
    const accounts = [...new Set(charges.flatMap(({ account }) => account ?? []))];
    const guards = charges.filter((charge) => charge.account === undefined);
    const state = await store.read(keysOf(accounts, guards), "calls_wait");
    for (const account of accounts) ownAllowance(state, holder.id, account).held = 0;
    const inHand = ({ available, owed }: Account) => available - Math.min(0, owed);
    const decided = new Set<Claim>();
    for (const claim of suspects) {
      const shortage = shortageOf(claim.charges, state, inHand, clock.now());
      const counter = shortage?.counter;
      if (!shortage) for (const charge of claim.charges) this.#noteRoom(charge);
      // A counter that is newly full may owe an alert, and asking for allowances is a write too.
      else if (!counter || (counter.full && (!shortage.mayPass || (state.askedMs.get(counter.id) ?? null) !== null))) {
        this.#turnAway(claim, shortage);
        decided.add(claim);
      }
    }
    return decided;
  }

  #noteRoom(charge: Charge): void {
    if (charge.account) for (const counter of charge.account.counters) counter.full = false;
    else if (this.#fullGuards.get(charge.id)) this.#fullGuards.set(charge.id, false);
  }

  async #addIfRoom(batch: Batch): Promise<boolean> {
    const { store, holder } = this.#context;
    const increments = holder.isKnown ? batch.asIncrements() : undefined;
    if (!increments) return false;
    const [update, confirmHolder] = holder.nextCommit(batch.inFlightAtMost());
    const confirm = () => {
      confirmHolder();
      for (const change of batch.changes.values()) {
        const { account, demand, drawn, ceiling, tightenings } = change;
        if (account.tightenings === tightenings) account.ceiling = ceiling;
        if (demand > drawn) for (const counter of account.counters) counter.seenShort = true;
      }
      this.#answer(batch, []);
    };
    this.#unconfirmed = { batch, confirm };
    const stored = await store.addIfRoom({ ...increments, holder: update, now: batch.now });
    this.#unconfirmed = undefined;
    if (stored) confirm();
    return stored;
  }

  /** For a batch that creates a counter, nears an alert, meets a limit or changes an allowance. */
  async #writeUnderLock(batch: Batch): Promise<boolean> {
    const { store, holder } = this.#context;
    const [update, confirmHolder] = holder.nextCommit(batch.inFlightAtMost());
    let grants: Grants;
    const stored = await store.writeUnderLock({
      holder: update,
      resetsHolder: !holder.isKnown,
      keys: batch.keys(),
      decide: (state) => {
        grants = grant(batch, state, holder.id);
        return grants.changes;
      },
      committing: (alerts) => {
        const confirm = () => {
          confirmHolder();
          for (const outcome of grants.outcomes.values()) this.#apply(outcome);
          this.#answer(batch, grants.shortages);
          store.announce(alerts);
        };
        this.#unconfirmed = { batch, confirm };
      },
    });
    const unconfirmed = this.#unconfirmed;
    this.#unconfirmed = undefined;
    if (stored) unconfirmed?.confirm();
    return stored;
  }

  #apply({ change, allowance: { held, wanted }, topUp, standings }: AccountOutcome): void {
    const { clock, accounts } = this.#context;
    const { account } = change;
    account.stored = held + wanted > 0 ? { held, wanted } : undefined;
    account.available += held - change.held;
    account.ceiling = held;
    if (account.stored) accounts.active.add(account);
    if (account.tightenings !== change.tightenings) {
      account.keepAtMost(0);
      accounts.lock(account);
      this.loop.schedule();
    }
    if (change.reviewed) account.topUpAtSpent = account.spent + (account.available / 2 || WARM_CALLS * account.amount);
    if (topUp) {
      account.share = topUp.share;
      account.toppedUpAt = clock.monotonic();
      account.holders = topUp.holders;
    }
    if (standings.size === 0) return;

    let gap = Number.POSITIVE_INFINITY;
    for (const [counter, standing] of standings) {
      counter.alerted = standing.reached;
      counter.seenShort = true;
      gap = Math.min(gap, standing.gap ?? gap);
    }
    account.alertAtSpent = change.spent + gap;
    if (gap < Number.POSITIVE_INFINITY) accounts.nearAlert.add(account);
    else accounts.nearAlert.delete(account);
    if (account.spent >= account.alertAtSpent) {
      accounts.lock(account);
      this.loop.schedule();
    }
  }

  #answer({ claims, now }: Batch, shortages: readonly (Shortage | undefined)[]): void {
    for (const [index, claim] of claims.entries()) {
      const shortage = shortages[index];
      if (shortage) this.#turnAway(claim, shortage);
      else this.#context.onGranted(claim, now);
    }
  }

  #turnAway(claim: Claim, shortage: Shortage): void {
    const { clock, claims, localGuards } = this.#context;
    if (shortage.counter) {
      shortage.counter.full = true;
      shortage.charge.account.avoidUntil = clock.monotonic() + AVOID_MS;
    } else {
      this.#fullGuards.set(shortage.charge.id, true);
      localGuards.noteFull(shortage.charge, shortage.resetsAt);
    }
    if (!shortage.mayPass || !claims.waitForAllowances(claim)) claims.answer(claim, refusalFor(shortage));
  }

  #undo(batch: Batch, certain: boolean): void {
    batch.undo(certain);
    this.#context.claims.retry(batch.claims);
    if (certain) this.#refunds = [...batch.refunds, ...this.#refunds];
    this.#reports ||= batch.reports;
  }
}
