import type { KeyObject } from "node:crypto";
import type { FleetHealth } from "../health/fleet.js";
import type { Limits } from "../limits/limits.js";
import type { Logger } from "../log.js";
import { FailureLog } from "../poller.js";
import type { CacheRow } from "../store/cache.js";
import { type Answer, type Call, verdictOf } from "./call.js";
import { classifyAnswer } from "./classify.js";
import { EntryKey } from "./encryption.js";
import type { CallEntries, CallEntry } from "./entries.js";

/** A cache that takes longer than this, or than a quarter of the deadline, is a miss. */
const TIMEOUT_MS = 850;

/** An answer as it is kept. `value` is checked again on the way out. */
export interface StoredAnswer {
  provider: string;
  value: unknown;
  disputed?: true;
}

/** A router's output schema may transform, so its answer is kept as it came. An identity check keeps only the verdict. */
export function toStored({ product }: Call, { provider, value, raw, disputed }: Answer): StoredAnswer {
  return { provider, value: product.isIdentity ? value : raw, disputed };
}

/** Undefined if the answer would not pass as a fresh one. */
export async function fromStored({ product, input }: Call, stored: StoredAnswer): Promise<Answer | undefined> {
  try {
    const { result, value } = await classifyAnswer(stored.value, product.output, input);
    return result === "ok" ? { ...stored, value, raw: stored.value } : undefined;
  } catch {
    // The user's schema threw.
    return undefined;
  }
}

type CacheEntry = CallEntry & { key: EntryKey };

export interface CacheContext {
  entries: CallEntries;
  limits: Limits;
  health: FleetHealth;
  secret: KeyObject | undefined;
  now: () => number;
  logger: Logger;
}

/** Answers for sources with `cache_seconds`, shared by all processes. It only ever saves a call, and never fails one. */
export class AnswerCache {
  readonly #context: CacheContext;
  readonly #unusable: FailureLog;

  constructor(context: CacheContext) {
    this.#context = context;
    this.#unusable = new FailureLog(context.logger, "cache answers");
  }

  appliesTo({ source }: Call): boolean {
    return Boolean(source.fields.cacheSeconds) && !this.#context.limits.away;
  }

  /** Gives the stored answer, waiting for an identical call under way in any process; or else runs `ask`. */
  async through(call: Call, ask: () => Promise<Answer>): Promise<Answer> {
    const entry = this.#entryFor(call);
    if (!entry) return ask();
    let answer: Answer | undefined;
    try {
      answer = await this.#lookUp(call, entry);
      call.throwIfClosed();
      answer ??= await ask();
      return answer;
    } finally {
      if (!answer?.cached) this.#store(call, entry, answer);
    }
  }

  #entryFor({ source, product, input, requestId }: Call): CacheEntry | undefined {
    const { secret } = this.#context;
    try {
      const question = product.cacheScope ? [source.name, input, product.cacheScope] : [source.name, input];
      const key = secret && new EntryKey(secret, question);
      if (key) return { id: key.id, key, holder: requestId };
      this.#unusable.failed("cache_seconds needs the secret option, or VERIMUX_SECRET");
    } catch {
      this.#unusable.failed("the input is not plain data");
    }
    return undefined;
  }

  async #lookUp(call: Call, entry: CacheEntry): Promise<Answer | undefined> {
    const { entries, health, now } = this.#context;
    const { deadline, source, product } = call;
    if (entries.isStalled(TIMEOUT_MS)) return undefined;
    const keepMs = Number(source.fields.cacheSeconds) * 1000;
    const isReady = ({ encrypted, storedAt, expiresAt }: CacheRow) =>
      encrypted !== null && now() < Math.min(expiresAt, storedAt + keepMs);
    const timeoutMs = Math.min(TIMEOUT_MS, deadline.ms / 4);
    const row = await entries.wait(entry, { deadline, isReady, timeoutMs });
    if (typeof row === "string") return undefined;
    const stored = entry.key.decrypt(String(row.encrypted)) as StoredAnswer | undefined;
    const answer = stored && (await fromStored(call, stored));
    if (!answer) return undefined;
    // People whom a faulty provider has refused must get a fresh answer when they are checked again.
    if (product.isIdentity && verdictOf(answer).outcome !== "match") {
      const checking = health.stillTrusts({ provider: answer.provider, product: product.name }, now() - row.storedAt);
      if (!(await deadline.race(checking, timeoutMs))) return undefined;
    }
    return { ...answer, cached: true };
  }

  /** Copies the answer at once, before the caller can change it. Failures are never kept. */
  #store(call: Call, entry: CacheEntry, answer: Answer | undefined): void {
    const encrypted = answer && !answer.unconfirmed && entry.key.encrypt(toStored(call, answer));
    const storedAt = this.#context.now();
    const expiresAt = storedAt + Number(call.source.fields.cacheSeconds) * 1000;
    this.#context.entries.release(entry, encrypted ? { storedAt, expiresAt, encrypted } : undefined);
  }
}
