import type { Entry } from "../config/row.js";
import { type Attempt, type ErrorCode, type ErrorDetails, type SkipReason, VerimuxError } from "../errors.js";
import type { Refusal } from "../limits/grant.js";

/** Why a call failed. It becomes a `VerimuxError` once the call's attempts have all ended. */
export class Failure {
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

const some = (parts: string[]) =>
  parts.slice(0, 10).join(", ") + (parts.length > 10 ? ` and ${parts.length - 10} more` : "");

function describe({ provider, result, status, code }: Attempt): string {
  const detail = [status, code].filter((part) => part !== undefined).join(" ");
  return `${provider} ${result}${detail && ` (${detail})`}`;
}

export const ABORTED = new Failure("ABORTED", "The caller aborted the call.");
export const QUEUE_FULL = new Failure("OVERLOADED", "Every provider is at its cap, and too many calls are waiting.");

export const TOO_LATE = new Failure("OVERLOADED", "Every provider stayed at its cap until too near the deadline.");

export const timeUp = (deadlineMs: number, waiting: boolean) =>
  waiting
    ? new Failure("OVERLOADED", `Every provider stayed at its cap until the deadline of ${deadlineMs} ms.`)
    : new Failure("DEADLINE_EXCEEDED", `No answer within the deadline of ${deadlineMs} ms.`);

export function sourceClosed(name: string, entry: Entry<"source"> | undefined): Failure {
  const invalid = entry?.issues.map(({ field, message }) => `${field}: ${message}`).join("; ");
  return new Failure(
    "SOURCE_CLOSED",
    `The source "${name}" is closed.${invalid ? ` Its row is invalid: ${invalid}` : ""}`,
  );
}

export function quotaExceeded({ account, counter }: Refusal): Failure {
  const resetsAt = new Date(Number(counter.resetsAt));
  const limit = `${counter.period === "day" ? "daily" : "monthly"} limit of ${counter.limit}`;
  const message = `The source "${account.entry.name}" has reached its ${limit}, which resets at ${resetsAt.toISOString()}.`;
  return new Failure("QUOTA_EXCEEDED", message, { resetsAt });
}

export function noProvider(source: string, reasons: Map<string, SkipReason>): Failure {
  const why = some(Array.from(reasons, ([name, reason]) => `${name} ${reason}`));
  return new Failure("NO_PROVIDER", `No provider can take a call for "${source}": ${why}.`, {
    reasons: Object.fromEntries(reasons),
  });
}

export function allFailed(attempts: readonly Attempt[], halted: boolean, cause: Error | undefined): Failure {
  if (attempts.every(({ result }) => result === "rejected")) {
    const message = "Every provider that was tried says that the input is wrong.";
    return new Failure("INVALID_INPUT", message, { issues: [{ field: "", message }] });
  }
  const message = halted
    ? "The call may have been carried out, so it was not sent again."
    : "Every provider that could be tried has failed.";
  return new Failure("ALL_FAILED", message, { cause });
}
