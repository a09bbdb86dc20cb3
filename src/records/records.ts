import type { Attempt, ErrorCode } from "../errors.js";
import { dayAt } from "../limits/calendar.js";
import type { Logger } from "../log.js";
import { keptAlive } from "../poller.js";
import type { Value } from "../store/dialect.js";
import { setCallEnd } from "../store/ledger.js";
import type { RecordBatch } from "./batch.js";
import { hourNumber } from "./periods.js";
import { type Calls, createQueries, type LedgerUsage, type QueryContext } from "./queries.js";
import { orderOf } from "./request-id.js";
import { NO_PRICE } from "./sums.js";
import { RecordWriter } from "./writer.js";

export type { Calls, LedgerUsage } from "./queries.js";
export { newRequestId } from "./request-id.js";

/** The same object for a call's attempts and for its end. Times are the calendar's. */
export interface RecordedCall {
  readonly requestId: string;
  readonly at: number;
  readonly source: { readonly name: string; readonly fields: { readonly timeZone: string } };
  readonly product: { readonly name: string };
  /** An HMAC, in 22 characters of base64url. */
  readonly subject: string | undefined;
  /** Kept here by `Records`: its last attempt, and the prices of the billed ones. */
  lastAttempt?: { batch: RecordBatch; row: Value[]; provider: string; prices: string };
}

export interface EndedAttempt {
  attempt: Attempt;
  /** When its unit was counted, and the provider's zone, which together give the provider's day. */
  at: number;
  timeZone: string;
  price: string | null;
  /** False if no request left, as for an input that the adapter cannot serve. That is no call and no failure. */
  sent: boolean;
  purpose: "answer" | "second_opinion" | "shadow";
}

export interface EndedCall {
  result: "ok" | ErrorCode;
  outcome: string | undefined;
  provider: string | undefined;
  /** Also true for a replay under an idempotency key. */
  cached: boolean;
  durationMs: number;
}

export interface RecordsContext extends Omit<QueryContext, "flush"> {
  logger: Logger;
}

/** Of a process's refused calls, so many a second get a row. The rest are only in the sums. */
const REFUSALS_A_SECOND = 100;

const flag = (value: boolean) => (value ? "1" : "");

/** The start of the key of a call's sums. The fields of each kind's keys are in `KEY_FIELDS`. */
const whenOf = ({ at, source }: RecordedCall) => `${dayAt(at, source.fields.timeZone).date}\t${hourNumber(at)}`;

/** Keeps the ledger and the call records, behind the calls, and reports on them. */
export class Records {
  readonly usage: LedgerUsage;
  readonly calls: Calls;
  readonly #writer: RecordWriter;
  readonly #now: () => number;
  #refusals = { second: 0, count: 0 };

  constructor(context: RecordsContext) {
    this.#now = context.now;
    this.#writer = new RecordWriter(context.database, context.now, context.logger);
    ({ usage: this.usage, calls: this.calls } = createQueries({ ...context, flush: () => this.flush() }));
  }

  addAttempt(call: RecordedCall, { attempt, at, timeZone, price, sent, purpose }: EndedAttempt): void {
    if (!sent) return;
    const { provider, result, billed, durationMs, reference = null } = attempt;
    const { requestId, source, product } = call;
    const batch = this.#writer.batch();
    // biome-ignore format: the groups of columns
    const row = [
      at, requestId, orderOf(requestId) ?? null, source.name, product.name, provider,
      result, billed, Math.round(durationMs), price, reference, purpose === "answer" ? null : purpose,
      null, null, null, null,
    ];
    batch.addRow("ledger", row);

    // A cancelled attempt says nothing about the vendor.
    const timed = result !== "cancelled";
    const what = `${flag(timed)}\t${flag(timed && result !== "ok")}\t${billed}\t${price ?? ""}`;
    const key = `${dayAt(at, timeZone).date}\t\t${provider}\t${product.name}\t${what}`;
    batch.sums.attempts.of(source.name, key).add(durationMs);

    if (purpose === "shadow") return;
    let prices = call.lastAttempt?.prices ?? "";
    if (billed === "yes") prices += `${prices && " "}${price ?? NO_PRICE}`;
    call.lastAttempt = { batch, row, provider, prices };
  }

  /** Comes after the call's attempts. If the last one's row is not yet stored, that row holds the call's end too. */
  addCall(call: RecordedCall, { result, outcome, provider, cached, durationMs }: EndedCall): void {
    const { requestId, at, source, product, subject = null, lastAttempt: last } = call;
    const isRefused = !last && result !== "ok";
    const sharesRow =
      last && !cached && last.provider === (provider ?? last.provider) && this.#writer.isOpen(last.batch);
    const batch = sharesRow ? last.batch : this.#writer.batch();

    const end = [result, Math.round(durationMs), outcome ?? null, subject];
    if (sharesRow) setCallEnd(last.row, end);
    else if (!isRefused || this.#keepsRefusal()) {
      const start = [at, requestId, orderOf(requestId) ?? null, source.name, product.name];
      batch.addRow("call", [...start, provider ?? null, cached, ...end]);
    }

    const what = `${flag(!isRefused)}\t${result}\t${outcome ?? ""}\t${flag(cached)}\t${last?.prices ?? ""}`;
    batch.sums.calls.of(source.name, `${whenOf(call)}\t${provider ?? ""}\t${product.name}\t${what}`).add(durationMs);
  }

  /** `provider` gave the call's first answer, and `other` the shadow's or the second opinion. */
  addComparison(
    call: RecordedCall,
    { provider, other, same }: { provider: string; other: string; same: boolean },
  ): void {
    const key = `${whenOf(call)}\t${provider}\t${call.product.name}\t\t${other}\t${flag(same)}`;
    this.#writer.batch().sums.comparisons.of(call.source.name, key).add(0);
  }

  /** A wait for a new call, if calls come faster than a working database can store their records. */
  catchUp(): Promise<void> | undefined {
    return this.#writer.catchUp();
  }

  /** Resolves once everything so far is stored, or a try has failed. */
  flush(): Promise<void> {
    return keptAlive(this.#writer.flush());
  }

  /** The caller waits only so long for this, and then calls `stop`. */
  drain(): Promise<void> {
    return this.#writer.drain();
  }

  stop(): void {
    this.#writer.stop();
  }

  #keepsRefusal(): boolean {
    const second = Math.floor(this.#now() / 1000);
    if (second !== this.#refusals.second) this.#refusals = { second, count: 0 };
    return ++this.#refusals.count <= REFUSALS_A_SECOND;
  }
}
