import type { Entry } from "../config/row.js";
import { type Attempt, type ErrorCode, type ErrorDetails, type SkipReason, VerimuxError } from "../errors.js";
import type { LimitRefusal } from "../limits/limits.js";

/** Thrown by any step of a call. It becomes a `VerimuxError` once the call's attempts have all ended. */
export class CallFailure {
  readonly code: ErrorCode;
  readonly #message: string;
  readonly #details: ErrorDetails;

  constructor(code: ErrorCode, message: string, details: ErrorDetails = {}) {
    this.code = code;
    this.#message = message;
    this.#details = details;
  }

  toError(requestId: string, attempts: readonly Attempt[]): VerimuxError {
    const tried = attempts.length > 0 ? ` Attempts: ${some(attempts.map(describe))}.` : "";
    return new VerimuxError(this.code, this.#message + tried, { ...this.#details, requestId, attempts });
  }
}

/** Another call has had this idempotency key since that time, by the calendar's clock. */
export class KeyInUse {
  constructor(readonly since: number) {}
}

const some = (parts: string[]) =>
  parts.slice(0, 10).join(", ") + (parts.length > 10 ? ` and ${parts.length - 10} more` : "");

function describe({ provider, result, status, code }: Attempt): string {
  const detail = [status, code].filter((part) => part !== undefined).join(" ");
  return `${provider} ${result}${detail && ` (${detail})`}`;
}

export const ABORTED = new CallFailure("ABORTED", "The caller aborted the call.");
export const QUEUE_FULL = new CallFailure(
  "OVERLOADED",
  "Every provider is at its cap, and too many calls are waiting.",
);

export const TOO_LATE = new CallFailure("OVERLOADED", "Every provider stayed at its cap until too near the deadline.");

export const RATE_CUT_OFF = new CallFailure(
  "STORE_UNAVAILABLE",
  "The database is unavailable, and this process has no share of the provider's shared_per_second.",
);

export const HEDGE_LOST = new CallFailure("ABORTED", "Another attempt has answered.");

export const deadlineExceeded = (deadlineMs: number) =>
  new CallFailure("DEADLINE_EXCEEDED", `No answer within the deadline of ${deadlineMs} ms.`);

export const waitedInVain = (deadlineMs: number) =>
  new CallFailure("OVERLOADED", `Every provider stayed at its cap until the deadline of ${deadlineMs} ms.`);

export function sourceClosed({ name, issues }: Entry<"source">): CallFailure {
  const invalid = issues.map(({ field, message }) => `${field}: ${message}`).join("; ");
  return new CallFailure(
    "SOURCE_CLOSED",
    `The source "${name}" is closed.${invalid ? ` Its row is invalid: ${invalid}` : ""}`,
  );
}

export const refused = ({ code, message, resetsAt }: NonNullable<LimitRefusal["error"]>) =>
  new CallFailure(code, message, resetsAt && { resetsAt });

export function noProvider(source: string, reasons: Map<string, SkipReason>): CallFailure {
  const why = some(Array.from(reasons, ([name, reason]) => `${name} ${reason}`));
  return new CallFailure("NO_PROVIDER", `No provider can take a call for "${source}": ${why}.`, {
    reasons: Object.fromEntries(reasons),
  });
}

export function allFailed(attempts: readonly Attempt[], halted: boolean, cause: Error | undefined): CallFailure {
  if (attempts.every(({ result }) => result === "rejected")) {
    const message = "Every provider that was tried says that the input is wrong.";
    return new CallFailure("INVALID_INPUT", message, { issues: [{ field: "", message }] });
  }
  const message = halted
    ? "The call may have been carried out, so it was not sent again."
    : attempts.every(({ result }) => result === "adapter_error")
      ? `The adapter's own code threw ${cause?.name}. The error's cause shows where.`
      : "Every provider that could be tried has failed.";
  return new CallFailure("ALL_FAILED", message, { cause });
}
