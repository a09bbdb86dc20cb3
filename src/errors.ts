/** Whether the vendor charges for an attempt. `"maybe"` is counted as if it did. */
export type Billed = "yes" | "no" | "maybe";

export const FAILURE_KINDS = [
  "unavailable",
  "throttled",
  "out_of_credit",
  "unauthorized",
  "unsupported",
  "rejected",
] as const;

/** Why an adapter has no answer. Every kind fails over to the next provider. */
export type FailureKind = (typeof FAILURE_KINDS)[number];

/** How an attempt ended. */
export type AttemptResult = "ok" | FailureKind | "timeout" | "cancelled" | "adapter_error";

/** One request to one provider. */
export interface Attempt {
  provider: string;
  result: AttemptResult;
  billed: Billed;
  durationMs: number;
  /** The HTTP status of a failure. */
  status?: number;
  /** The vendor's code for a failure, if it is short and holds no input value. */
  code?: string;
  /** The vendor's id for the request, under the same rule. */
  reference?: string;
}

export const ERROR_CODES = [
  "INVALID_INPUT",
  "UNKNOWN_SOURCE",
  "SOURCE_CLOSED",
  "QUOTA_EXCEEDED",
  "RATE_LIMITED",
  "NO_PROVIDER",
  "ALL_FAILED",
  "DEADLINE_EXCEEDED",
  "ABORTED",
  "OVERLOADED",
  "STORE_UNAVAILABLE",
  "SHUT_DOWN",
  "INVALID_CONFIG",
  "CONFLICT",
] as const;

/** What went wrong. None of these is a verdict on the person. */
export type ErrorCode = (typeof ERROR_CODES)[number];

/** Why a provider named by a source cannot be tried now. */
export type SkipReason =
  "zero_weight" | "no_adapter" | "not_offered" | "closed" | "full" | "parked" | "resting" | "busy";

/** One thing wrong with an input, an option or a row. The message never repeats personal data. */
export interface Issue {
  /** The field's path, such as `idNumber`; empty for the value as a whole. */
  field: string;
  /** In English. `wordIssue` of `verimux/fields` also words it in Chinese. */
  message: string;
  /** Stays the same when the wording changes. It is `"invalid"` where there is no more exact one. */
  code: string;
  /** What the wording needs, such as `max`. */
  values: Readonly<Record<string, string | number>>;
}

/** An issue whose code may be left to default. */
export type IssueDraft = Pick<Issue, "field" | "message"> & Partial<Issue>;

export interface ErrorDetails {
  attempts?: readonly Attempt[];
  requestId?: string;
  resetsAt?: Date;
  reasons?: Readonly<Record<string, SkipReason>>;
  issues?: readonly IssueDraft[];
  cause?: unknown;
}

/**
 * Makes `instanceof` hold for errors from any copy of this package, since frameworks such as Next.js load it twice.
 * A subclass keeps the ordinary test.
 */
export function recognizeCopies(errorClass: { prototype: Error }, name: string): void {
  const brand = Symbol.for(`verimux.${name}`);
  Object.defineProperty(errorClass.prototype, brand, { value: true });
  Object.defineProperty(errorClass, Symbol.hasInstance, {
    value(this: unknown, value: unknown) {
      return this === errorClass ? brand in Object(value) : Function.prototype[Symbol.hasInstance].call(this, value);
    },
  });
}

/** Every error that the library throws at its caller. Branch on `code`. */
export class VerimuxError extends Error {
  static {
    recognizeCopies(VerimuxError, "VerimuxError");
  }

  override readonly name = "VerimuxError";
  readonly code: ErrorCode;
  /** The attempts made before the call failed, in order. */
  readonly attempts: readonly Attempt[];
  declare readonly requestId?: string;
  /** With `QUOTA_EXCEEDED` and `RATE_LIMITED`: when there is room again. */
  declare readonly resetsAt?: Date;
  /** With `NO_PROVIDER`: why each provider was out. */
  declare readonly reasons?: Readonly<Record<string, SkipReason>>;
  /** With `INVALID_INPUT` and `INVALID_CONFIG`: each field that is wrong, and why. */
  declare readonly issues?: readonly Issue[];

  constructor(code: ErrorCode, message: string, { cause, attempts = [], issues, ...details }: ErrorDetails = {}) {
    super(message, cause === undefined ? undefined : { cause });
    this.code = code;
    this.attempts = attempts;
    if (issues) this.issues = issues.map(({ code = "invalid", values = {}, ...issue }) => ({ ...issue, code, values }));
    Object.assign(this, details);
  }
}

/** Does not repeat the name, in case a caller has mixed up its arguments and it is personal data. */
export const unknownSource = () =>
  new VerimuxError("UNKNOWN_SOURCE", "No source has that name. Create it with sources.set().");

export const shutDown = () => new VerimuxError("SHUT_DOWN", "close() has been called.");

/** What an adapter knows about a failure besides its kind. */
export interface ProviderErrorOptions {
  /** Default: `"maybe"` for `unavailable`, otherwise `"no"`. */
  billed?: Billed;
  /** `false` if the adapter gave up before sending anything. Reports then count neither a call nor a failure. */
  sent?: false;
  /** With `throttled`: how long the vendor asks to be left alone. */
  retryAfterMs?: number;
  /** The HTTP status. */
  status?: number;
  /** The vendor's code for the failure. */
  code?: string;
  /** The vendor's id for the request. */
  reference?: string;
}

/** What an adapter throws to report a failure. It takes no message, because vendors' text echoes personal data. */
export class ProviderError extends Error {
  static {
    recognizeCopies(ProviderError, "ProviderError");
  }

  override readonly name = "ProviderError";
  readonly kind: FailureKind;
  readonly billed: Billed;
  declare readonly sent?: false;
  declare readonly retryAfterMs?: number;
  declare readonly status?: number;
  declare readonly code?: string;
  declare readonly reference?: string;

  constructor(kind: FailureKind, { billed, sent, retryAfterMs, status, code, reference }: ProviderErrorOptions = {}) {
    super(`The provider failed: ${kind}`);
    this.kind = kind;
    this.billed = billed ?? (kind === "unavailable" && sent !== false ? "maybe" : "no");
    for (const [key, value] of Object.entries({ sent, retryAfterMs, status, code, reference })) {
      if (value !== undefined) Object.assign(this, { [key]: value });
    }
  }
}

/** A bug in the user's own part of an adapter. The call fails over, and the vendor is neither blamed nor retried. */
export class AdapterError extends Error {
  static {
    recognizeCopies(AdapterError, "AdapterError");
  }

  override readonly name = "AdapterError";
  /** `"no"` means that nothing was sent. */
  readonly billed: Billed;

  constructor(cause: unknown, { billed }: { billed: Billed }) {
    super("The adapter's own code threw an error.", { cause });
    this.billed = billed;
  }
}
