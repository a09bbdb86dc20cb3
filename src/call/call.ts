import type { Span } from "@opentelemetry/api";
import type { z } from "zod";
import type { ConfigCache } from "../config/cache.js";
import type { Entry } from "../config/row.js";
import type { Attempt, VerimuxError } from "../errors.js";
import type { Hasher } from "../hmac.js";
import type { Charge } from "../limits/limits.js";
import { newRequestId, type RecordedCall } from "../records/records.js";
import { Deadline } from "./deadline.js";
import { sourceClosed } from "./failure.js";

/** What the call path needs to know about a product. */
export interface ProductRules {
  readonly name: string;
  /** Whether a call may be carried out twice. */
  readonly idempotent: boolean;
  /** Whether it may go to a second provider that is not needed for an answer, as in a hedge or a shadow. */
  readonly parallel: boolean;
  readonly output: z.ZodType | undefined;
  /** Its answers have an `outcome`. */
  readonly isIdentity?: true;
  /** Keeps its cache entries apart. Identity products need none, since their inputs have different fields. */
  readonly cacheScope?: string;
}

/** A call as a verifier or a router hands it over. */
export interface CallRequest {
  source: unknown;
  product: ProductRules;
  /** Checked and cleaned, unless `invalid` says why not. */
  input: unknown;
  invalid?: VerimuxError;
  /** What `person_limit` counts by. */
  person?: string;
}

/** What a provider answered, now or earlier. */
export interface Answer {
  provider: string;
  /** What the output schema made of `raw`. */
  value: unknown;
  raw: unknown;
  disputed?: true;
  /** It needed a second opinion and that failed, so it is not worth caching. */
  unconfirmed?: true;
  cached?: true;
  /** It is the result of this earlier call with the same idempotency key. */
  replayOf?: { requestId: string; attempts: readonly Attempt[] };
}

/** The part of an identity product's answer that the call path reads. */
export const verdictOf = ({ value }: Answer) => value as { outcome: string; ambiguous?: boolean };

/** A call's idempotency key, as its attempts see it. */
export interface IdempotencyKey {
  /** Until it has been granted or refused. It is never given back. */
  readonly charge: Charge | undefined;
  /** `at` is when the database took it, unless that was away. */
  granted(at: number | undefined): void;
}

export interface CallSettings {
  deadlineMs: number;
  signal?: AbortSignal;
  stickyKey?: string;
  /** An HMAC. */
  subject?: string;
  idempotencyKey?: string;
}

/** What all the steps of one call share. */
export class Call {
  /** When it began, by the calendar's clock and by the monotonic one. */
  readonly at: number;
  readonly startedAt = performance.now();
  readonly requestId: string;
  readonly product: ProductRules;
  readonly input: unknown;
  readonly subject: string | undefined;
  readonly stickyKey: string | undefined;
  readonly idempotencyKey: string | undefined;
  readonly deadline: Deadline;
  readonly attempts: Attempt[] = [];
  span: Span | undefined;
  /** Its own charges, from when they are granted until `execute` settles them. */
  charges: readonly Charge[] | undefined;
  key: IdempotencyKey | undefined;
  lastAttempt: RecordedCall["lastAttempt"];
  /** The row as it was last seen. */
  source: Entry<"source">;
  readonly #person: string | undefined;
  readonly #config: ConfigCache;
  readonly #hasher: Hasher;

  constructor(
    source: Entry<"source">,
    { product, input, person }: CallRequest,
    { deadlineMs, signal, stickyKey, subject, idempotencyKey }: CallSettings,
    { config, hasher, now }: { config: ConfigCache; hasher: Hasher; now: () => number },
  ) {
    this.at = now();
    this.requestId = newRequestId(this.at);
    this.source = source;
    this.product = product;
    this.input = input;
    this.subject = subject;
    this.stickyKey = stickyKey;
    this.idempotencyKey = idempotencyKey;
    this.deadline = new Deadline(this.startedAt + deadlineMs, deadlineMs, signal);
    this.#person = person;
    this.#config = config;
    this.#hasher = hasher;
  }

  /** An HMAC, which only a source with a `person_limit` asks for. */
  get person(): string | undefined {
    return this.#person && this.#hasher.hash("person", this.#person);
  }

  /** Whether any vendor may charge for it, or may have carried it out. */
  get mayBeBilled(): boolean {
    return this.attempts.some(({ result, billed }) => result === "ok" || billed !== "no");
  }

  /** Takes up an edit of the source's row, and throws if it is closed or gone. */
  throwIfClosed(): void {
    const current = this.#config.rows.source.get(this.source.name);
    this.source = current ?? this.source;
    if (!current?.fields.open) throw sourceClosed(this.source);
  }
}
