import type { KeyObject } from "node:crypto";
import { type Attempt, type ErrorCode, VerimuxError } from "../errors.js";
import type { Charge, Limits } from "../limits/limits.js";
import type { CacheRow } from "../store/cache.js";
import { DAY_MS } from "../time.js";
import { invalid } from "../validate.js";
import type { Attempts } from "./attempt.js";
import { fromStored, type StoredAnswer, toStored } from "./cache.js";
import type { Answer, Call, IdempotencyKey } from "./call.js";
import { digestOf, EntryKey } from "./encryption.js";
import { type CallEntries, type CallEntry, LEASE_MS } from "./entries.js";
import { CallFailure, KeyInUse } from "./failure.js";

const CONFLICT = new CallFailure("CONFLICT", "This idempotency key has been used for another input.");
const NO_DATABASE = new CallFailure(
  "STORE_UNAVAILABLE",
  "The database is unavailable, so the first call with this idempotency key cannot be found.",
);
const FIRST_CALL_LOST = new CallFailure(
  "ALL_FAILED",
  "The first call with this idempotency key may have been carried out before its process stopped, so it was not sent again.",
);

/** What the first call leaves. With neither an answer nor a failure, the next call with the key may go out. */
interface FirstCall {
  /** A digest of the product and the input. Like all the rest, it is stored encrypted. */
  question: string;
  requestId: string;
  attempts: readonly Attempt[];
  answer?: StoredAnswer & { cached?: true };
  failure?: { code: ErrorCode; message: string };
}

/** One call's use of its key. */
class KeyedCall implements IdempotencyKey {
  charge: Charge | undefined;
  /** Set once it is this call's to store a result. */
  owned: CallEntry | undefined;
  /** Set once the call has ended. */
  storeResult: (() => void) | undefined;

  constructor(
    readonly cipher: EntryKey,
    readonly question: string,
    private readonly requestId: string,
    private readonly context: IdempotencyContext,
    required: boolean,
  ) {
    this.charge = context.limits.onceCharge(this.#id, DAY_MS, required);
  }

  /** Named by when the key was taken, so a result of the day before is never found, and new rows lie together. */
  entrySince(since: number): CallEntry {
    return { id: `${since.toString(36)}/${this.#id}`, holder: this.requestId };
  }

  granted(at: number | undefined): void {
    this.charge = undefined;
    if (at === undefined) return;
    this.owned = this.entrySince(at);
    if (this.storeResult) this.storeResult();
    else this.context.entries.keepLeased(this.owned);
  }

  get #id(): string {
    return this.cipher.id.slice(0, 22);
  }
}

export interface IdempotencyContext {
  entries: CallEntries;
  limits: Limits;
  attempts: Attempts;
  secret: KeyObject | undefined;
  now: () => number;
}

/**
 * Pays once for each idempotency key. The key is a charge with a cap of 1, so the first call takes it in the same
 * round trip as its other charges. Those that are refused wait for its result, as they would for a cached answer.
 */
export class Idempotency {
  readonly #context: IdempotencyContext;

  constructor(context: IdempotencyContext) {
    this.#context = context;
  }

  /** Runs `answer`, unless another call has the key. */
  async once(call: Call, given: string, answer: () => Promise<Answer>): Promise<Answer> {
    const key = this.#keyFor(call, given);
    call.key = key;
    let result: { answer?: Answer; failure?: unknown } = {};
    try {
      result.answer = await this.#asFirst(call, answer).catch(async (failure) => {
        if (!(failure instanceof KeyInUse)) throw failure;
        return (await this.#replay(call, key, failure.since)) ?? answer();
      });
      return result.answer;
    } catch (failure) {
      result = { failure };
      throw failure;
    } finally {
      // The key may yet be granted, to a call that has stopped waiting for it.
      key.storeResult = () => this.#store(call, key, result.answer, result.failure);
      key.storeResult();
    }
  }

  #keyFor({ source, product, input, requestId }: Call, given: string): KeyedCall {
    const cipher = new EntryKey(this.#context.secret as KeyObject, [source.name, given, "idempotency", "key"]);
    let question: string;
    try {
      question = digestOf([product.name, input]);
    } catch {
      throw invalid("INVALID_INPUT", "call options", [
        { field: "idempotencyKey", message: "needs an input that is plain data" },
      ]);
    }
    return new KeyedCall(cipher, question, requestId, this.#context, !product.idempotent);
  }

  /** A call that ends with no attempt, as from the cache or for want of a provider, has yet to ask for its key. */
  async #asFirst(call: Call, answer: () => Promise<Answer>): Promise<Answer> {
    const reserveKey = () => this.#context.attempts.reserveKey(call);
    const answered = await answer().catch(async (failure) => {
      const mayBeDuplicate =
        failure instanceof CallFailure && failure.code !== "STORE_UNAVAILABLE" && !call.deadline.failure();
      if (mayBeDuplicate) await reserveKey();
      throw failure;
    });
    await reserveKey();
    return answered;
  }

  /** The first call's result; or undefined if it left none, and this call is to go out in its place. */
  async #replay(call: Call, key: KeyedCall, since: number): Promise<Answer | undefined> {
    const { entries, now } = this.#context;
    const { product, deadline } = call;
    key.charge = undefined;
    const entry = key.entrySince(since);
    const firstCallIn = ({ encrypted }: CacheRow) =>
      encrypted ? (key.cipher.decrypt(encrypted) as FirstCall | undefined) : undefined;
    // A quick first call never writes a lease, so the key itself stands for one at first.
    const leasedUntil = performance.now() + Math.min(LEASE_MS, since + LEASE_MS - now());
    let wasReleased = false;
    const row = await entries.wait(entry, {
      deadline,
      isReady(stored) {
        const first = firstCallIn(stored);
        return Boolean(first?.answer ?? first?.failure);
      },
      mayLease(stored) {
        wasReleased = firstCallIn(stored) !== undefined;
        return wasReleased || performance.now() > leasedUntil;
      },
    });
    if (row === "away" && !product.idempotent) throw NO_DATABASE;
    if (typeof row === "string") {
      key.owned = entry;
      if (!product.idempotent && !wasReleased) throw FIRST_CALL_LOST;
      return undefined;
    }

    const { question, requestId, attempts, answer, failure } = firstCallIn(row) as FirstCall;
    if (question !== key.question) throw CONFLICT;
    if (failure) throw new VerimuxError(failure.code, failure.message, { requestId, attempts });
    const checked = answer && (await fromStored(call, answer));
    if (!checked) throw CONFLICT;
    return { ...checked, replayOf: { requestId, attempts } };
  }

  #store(call: Call, { owned, cipher, question }: KeyedCall, answer: Answer | undefined, thrown: unknown): void {
    if (!owned) return;
    const { entries, now } = this.#context;
    const { requestId, attempts, product } = call;
    const first: FirstCall = { question, requestId, attempts };
    if (!product.idempotent && (call.mayBeBilled || thrown === FIRST_CALL_LOST)) {
      const unkept = new CallFailure("ALL_FAILED", "The call was carried out, but its answer could not be kept.");
      const { code, message } = (thrown instanceof CallFailure ? thrown : unkept).toError(requestId, attempts);
      first.failure = { code, message };
    }
    const stored = answer && { ...toStored(call, answer), cached: answer.cached };
    const encrypted =
      (stored && cipher.encrypt({ question, requestId, attempts, answer: stored })) ?? String(cipher.encrypt(first));
    const storedAt = now();
    entries.release(owned, { storedAt, expiresAt: storedAt + DAY_MS, encrypted });
  }
}
