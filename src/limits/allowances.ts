import { weightsOf } from "../fields/parse.js";
import type { Account } from "./account.js";
import type { Accounts } from "./accounts.js";
import type { ChargedTarget, Charges } from "./charges.js";
import type { LimitClock } from "./clock.js";
import { allowanceCap } from "./counter.js";
import type { ConfigRows } from "./rows.js";
import { WARM_CALLS } from "./traffic.js";

/** Each holder of a row waits this much longer between top-ups, so a fleet of any size makes few of them. */
const PER_HOLDER_MS = 100;
/** How often an allowance that the cap has cut short asks for more. */
const SHARE_MS = 15_000;
/** With more accounts than this, top-ups are put off until each is worth more. */
const MANY_ACCOUNTS = 200;
/** Each account puts off the next look at them all by this long, so looking takes a fixed share of the time. */
const PER_ACCOUNT_MS = 0.2;
/** An allowance of this many calls is worth a top-up of its own. */
const LARGE_CALLS = 500;
/** Keeps the locks of one transaction short. */
const MAX_LOCKED = 4000;

export interface AllowancesContext {
  clock: LimitClock;
  config: ConfigRows;
  accounts: Accounts;
  charges: Charges;
  /** How much traffic an allowance covers. 0 gives none. */
  horizonMs: number;
  /** How long before a day begins its allowance is taken. */
  leadMs: number;
  /** A provider that this process can call for a product. Otherwise, why it cannot. */
  targetOf: (provider: string, product: string) => ChargedTarget | string;
}

/** Decides what each allowance should be. The writer then tops it up or hands it back. */
export class Allowances {
  readonly #context: AllowancesContext;
  #sizedAt = Number.NEGATIVE_INFINITY;

  constructor(context: AllowancesContext) {
    this.#context = context;
  }

  /** For an account whose allowance is half spent, or that has had enough calls to get one. */
  runsLow(account: Account): void {
    const { clock, accounts } = this.#context;
    account.topUpAtSpent = account.spent + Math.max(account.available / 2, (WARM_CALLS - 1) * account.amount);
    // One by one, the small top-ups of many accounts would send every batch through the locks. `sizeAll` gathers them.
    if (accounts.active.size > MANY_ACCOUNTS && account.wanted < LARGE_CALLS * account.amount) return;
    const [now, time] = [clock.now(), clock.monotonic()];
    this.#size(account, now, time, true);
    if (account.wanted > 0) for (const other of this.#shareTraffic([account], now)) this.#size(other, now, time, false);
  }

  sizeAll(): void {
    const { clock, accounts, horizonMs } = this.#context;
    const [now, time] = [clock.now(), clock.monotonic()];
    if (time - this.#sizedAt < Math.min(accounts.active.size * PER_ACCOUNT_MS, horizonMs / 8)) return;
    this.#sizedAt = time;
    this.#shareTraffic(accounts.active, now);
    for (const account of accounts.active) {
      this.#size(account, now, time, false);
      if (account.idle) accounts.active.delete(account);
    }
  }

  /** Another process needs the units of this counter. */
  handBack(account: Account): void {
    account.keepAtMost(0);
    account.share = 0;
    this.#context.accounts.lock(account);
  }

  handBackAll(): void {
    for (const account of this.#context.accounts.active) {
      account.traffic.forget();
      account.wanted = 0;
      if (account.stored) this.handBack(account);
    }
  }

  #size(account: Account, now: number, time: number, isLow: boolean): void {
    const { accounts, leadMs } = this.#context;
    const wanted = this.#wanted(account, now, time);
    account.wanted = wanted;
    if (wanted === 0) {
      if (account.stored) this.handBack(account);
      return;
    }
    if (now >= account.day.end - leadMs) this.#activate(accounts.at(account.row.key, account.day.end), account.amount);

    const size = Math.min(wanted, account.share);
    if (account.available > Math.min(2 * wanted, 1.1 * account.share) + account.amount) {
      account.keepAtMost(size);
      accounts.lock(account);
      return;
    }
    const sinceMs = time - account.toppedUpAt;
    const isShort = account.available < size * (isLow || accounts.active.size > MANY_ACCOUNTS ? 0.6 : 0.9);
    const isDue = isShort ? isLow || sinceMs >= account.holders * PER_HOLDER_MS : size < wanted && sinceMs >= SHARE_MS;
    if (isDue && (isLow || accounts.toLock.size < MAX_LOCKED)) accounts.lock(account);
  }

  #wanted(account: Account, now: number, time: number): number {
    const { accounts, horizonMs, leadMs } = this.#context;
    const { row, day, counters, amount, traffic } = account;
    if (horizonMs === 0) return 0;
    const wanted = traffic.wanted(time, horizonMs, amount);
    if (wanted === 0 || !row.open || row.allowancePercent === 0) return 0;
    if (counters.some(({ limit }) => limit !== null && allowanceCap(limit, row) < amount)) return 0;
    return now < day.end && now >= day.start - leadMs && accounts.at(row.key, day.start) === account ? wanted : 0;
  }

  /** Adds sources' latest calls to the traffic of every provider that could take them. Gives those providers' accounts. */
  #shareTraffic(sources: Iterable<Account>, now: number): Account[] {
    const { config, charges, targetOf } = this.#context;
    // Many sources name the same providers, which are then looked up once.
    const routes = new Map<string, { tiers: (string | null)[]; products: Set<string>; calls: number }>();
    for (const { row, traffic } of sources) {
      const fields =
        traffic.unshared > 0 && traffic.products.size > 0 && config.rows.source.get(row.owner.name)?.fields;
      if (!fields) continue;
      const key = [fields.weights, fields.backup, ...traffic.products].join("\n");
      const route = routes.get(key) ?? { tiers: [fields.weights, fields.backup], products: traffic.products, calls: 0 };
      routes.set(key, route);
      route.calls += traffic.unshared;
      traffic.unshared = 0;
    }
    return [...routes.values()].flatMap(({ tiers, products, calls }) => {
      const amounts = new Map<Account, number>();
      for (const { name, weight } of tiers.flatMap((tier) => weightsOf(tier))) {
        for (const product of weight > 0 ? products : []) {
          const target = targetOf(name, product);
          if (typeof target !== "object") continue;
          for (const { account, amount } of charges.ofAttempt(undefined, target, now)) amounts.set(account, amount);
        }
      }
      for (const [account, amount] of amounts) {
        account.traffic.failover.add(calls * amount, calls);
        this.#activate(account, amount);
      }
      return [...amounts.keys()];
    });
  }

  #activate(account: Account | undefined, amount: number): void {
    if (!account) return;
    if (account.spent === 0) account.amount = amount;
    this.#context.accounts.active.add(account);
  }
}
