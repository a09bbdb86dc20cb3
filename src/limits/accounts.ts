import { ROW_SCOPES } from "../fields/field.js";
import { Account } from "./account.js";
import { dayAt } from "./calendar.js";
import { type ConfigRows, type LimitedRow, limitedRow, rowKeyOf } from "./rows.js";
import { RowTraffic } from "./traffic.js";

interface RowAccounts {
  row: LimitedRow;
  readonly traffic: RowTraffic;
  accounts: Account[];
}

/** This process's accounts, which follow the configuration, and the lists of those that need attention. */
export class Accounts {
  /** Those that calls have used lately, or that have an allowance. */
  readonly active = new Set<Account>();
  /** Those with a limit that have had calls under way since the last write. */
  readonly inFlight = new Set<Account>();
  /** Those that the next write must cover, and those of them whose counters it must lock and look at. */
  readonly toWrite = new Set<Account>();
  readonly toLock = new Set<Account>();
  /** Those that are charged as far as an alert which settled use has not reached yet. */
  readonly nearAlert = new Set<Account>();
  readonly #config: ConfigRows;
  readonly #byKey = new Map<string, RowAccounts>();
  /** By provider. */
  readonly #offerKeys = new Map<string, Set<string>>();

  constructor(config: ConfigRows) {
    this.#config = config;
    config.onRow((scope, name) => {
      this.#follow(rowKeyOf(scope, name));
      if (scope !== "offer") this.#follow(rowKeyOf(`${scope}-budget`, name));
      if (scope === "provider") for (const key of this.#offerKeys.get(name) ?? []) this.#follow(key);
    }, ROW_SCOPES);
  }

  /** Gives nothing for a row that is gone, unless this process has counted on it. */
  at(rowKey: string, now: number): Account | undefined {
    const known = this.#byKey.get(rowKey);
    if (known) return this.#onDay(known, now);
    const row = limitedRow(this.#config, rowKey);
    return row && this.add(row, now);
  }

  /** For a row that `at` does not know: a call can hold on to one that has just been removed. */
  add(row: LimitedRow, now: number): Account {
    const known = { row, traffic: new RowTraffic(), accounts: [] };
    this.#byKey.set(row.key, known);
    const { name } = row.owner;
    if (row.product !== null) this.#offerKeys.set(name, (this.#offerKeys.get(name) ?? new Set()).add(row.key));
    return this.#onDay(known, now);
  }

  lock(account: Account): void {
    this.toWrite.add(account);
    this.toLock.add(account);
  }

  #onDay(known: RowAccounts, now: number): Account {
    const zone = known.row.owner.fields.timeZone;
    for (const account of known.accounts)
      if (now >= account.day.start && now < account.day.end && account.zone === zone) return account;
    const day = dayAt(now, zone);
    const sameDate = known.accounts.find((account) => account.day.date === day.date);
    sameDate?.moveTo(day);
    if (sameDate) return sameDate;
    const account = new Account(known.row, day, known.traffic);
    known.accounts = [account, ...known.accounts.filter((other, index) => index === 0 || this.active.has(other))];
    return account;
  }

  #follow(key: string): void {
    const known = this.#byKey.get(key);
    if (!known) return;
    known.row = limitedRow(this.#config, key) ?? { ...known.row, open: false };
    for (const account of known.accounts) {
      account.update(known.row);
      // Its allowance may now reach past an alert, which the others must be told to watch for.
      if (account.stored) this.lock(account);
    }
  }
}
