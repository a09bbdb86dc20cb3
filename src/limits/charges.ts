import type { Entry } from "../config/row.js";
import { ratesOf } from "../fields/parse.js";
import { offerName } from "../fields/rows.js";
import type { Account } from "./account.js";
import type { Accounts } from "./accounts.js";
import type { Day } from "./calendar.js";
import { toUnits } from "./money.js";
import { offerRow, ownRow, type RowKind, rowKeyOf } from "./rows.js";

/** Units in each counter of an account: one for a call, or its price. */
export interface AccountCharge {
  readonly account: Account;
  readonly amount: number;
}

/** One call in a window of a subject, a person or an idempotency key. It belongs to that call alone. */
export interface GuardCharge {
  readonly account?: undefined;
  readonly id: string;
  /** What is capped, for the error's message. */
  readonly per: "subject" | "person" | "idempotency key";
  readonly calls: number;
  readonly windowMs: number;
  /** With the database away. */
  readonly fallback: "count_alone" | "grant" | "refuse";
  /** Where and when it was counted, once it is granted. */
  counted?: { in: "store" | "memory"; at: number } | undefined;
}

/** Something that a call or an attempt owes to a limit. Only limits/ looks inside. */
export type Charge = AccountCharge | GuardCharge;

/** Whether an attempt's charge is against its source, as the source's budget is, and not against the provider. */
export const isOwedBySource = (charge: Charge) => charge.account?.row.scope === "source";

/** What a call's own charges depend on. */
export interface ChargedCall {
  readonly source: Entry<"source">;
  /** An HMAC of the caller's `subject`, if it gave one. */
  readonly subject: string | undefined;
  /** An HMAC of the person, if the product has one. It is worked out when it is first read. */
  readonly person: string | undefined;
}

/** What an attempt's charges depend on, besides the source. An edit must make a new one. */
export interface ChargedTarget {
  readonly entry: Entry<"provider">;
  readonly product: string;
  readonly offer: Entry<"offer"> | undefined;
  readonly unitPrice: string | null;
}

interface DayCharges {
  readonly day: Day;
  readonly charges: readonly [AccountCharge, ...AccountCharge[]];
  /** In the units of a budget. */
  readonly price: number;
}

const covers = ({ day }: DayCharges, now: number) => now >= day.start && now < day.end;

function guardCharges(source: string, per: "subject" | "person", rates: string, hash: string | undefined) {
  if (hash === undefined) return [];
  return ratesOf(rates).map(({ calls, windowMs }): GuardCharge => {
    return { id: `${hash}/${windowMs}/${source}`, per, calls, windowMs, fallback: "count_alone" };
  });
}

/** Says what calls and attempts owe. A new kind of limit is added here. */
export class Charges {
  readonly #accounts: Accounts;
  readonly #known = new WeakMap<Entry<"source"> | ChargedTarget, DayCharges>();

  constructor(accounts: Accounts) {
    this.#accounts = accounts;
  }

  ofCall(call: ChargedCall, now: number): readonly Charge[] {
    const { charges } = this.#ofSource(call.source, now);
    const { name, fields } = call.source;
    if (fields.subjectLimit === null && fields.personLimit === null) return charges;
    return [
      ...charges,
      ...(fields.subjectLimit ? guardCharges(name, "subject", fields.subjectLimit, call.subject) : []),
      ...(fields.personLimit ? guardCharges(name, "person", fields.personLimit, call.person) : []),
    ];
  }

  ofAttempt(source: Entry<"source"> | undefined, target: ChargedTarget, now: number): readonly AccountCharge[] {
    const { charges, price } = this.#ofTarget(target, now);
    if (!source) return charges;
    this.#ofSource(source, now).charges[0].account.traffic.products.add(target.product);
    if (source.fields.monthlyBudget === null || price === 0) return charges;
    return [this.#charge("source-budget", source, now, price), ...charges];
  }

  #ofSource(source: Entry<"source">, now: number): DayCharges {
    const known = this.#known.get(source);
    return known && covers(known, now) ? known : this.#keep(source, [this.#charge("source", source, now, 1)], 0);
  }

  #ofTarget(target: ChargedTarget, now: number): DayCharges {
    const known = this.#known.get(target);
    if (known && covers(known, now)) return known;
    const { entry, product, offer, unitPrice } = target;
    const price = unitPrice === null ? 0 : toUnits(unitPrice);
    const account =
      this.#accounts.at(rowKeyOf("offer", offerName(entry.name, product)), now) ??
      this.#accounts.add(offerRow(entry, product, offer), now);
    const hasBudget = entry.fields.monthlyBudget !== null && price > 0;
    const budget = hasBudget ? [this.#charge("provider-budget", entry, now, price)] : [];
    return this.#keep(target, [this.#charge("provider", entry, now, 1), { account, amount: 1 }, ...budget], price);
  }

  #charge(kind: Exclude<RowKind, "offer">, entry: Entry<"source"> | Entry<"provider">, now: number, amount: number) {
    const account = this.#accounts.at(rowKeyOf(kind, entry.name), now) ?? this.#accounts.add(ownRow(kind, entry), now);
    return { account, amount };
  }

  #keep(key: Entry<"source"> | ChargedTarget, charges: DayCharges["charges"], price: number): DayCharges {
    const known = { day: charges[0].account.day, charges, price };
    this.#known.set(key, known);
    return known;
  }
}
