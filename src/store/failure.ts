import { VerimuxError } from "../errors.js";

/**
 * Why work on the database failed.
 * - `conflict`: the server undid the work, as after a deadlock, and it may simply be run again.
 * - `lock_timeout`: the server undid the work because a lock stayed taken.
 * - `read_only`: the server answers, but takes no writes from this account.
 * - `not_connected`: no connection could be opened, so nothing was run.
 * - `no_answer`: what became of the statement is unknown.
 */
export type FailureReason = "conflict" | "lock_timeout" | "read_only" | "not_connected" | "no_answer" | "other";

/** It leaves out the driver's error, which can hold the connection's settings. */
export class DatabaseError extends VerimuxError {
  readonly #reason: FailureReason;

  constructor(reason: FailureReason, message: string) {
    super("STORE_UNAVAILABLE", `The database is unavailable: ${message}`);
    this.#reason = reason;
  }

  get reason(): FailureReason {
    return this.#reason;
  }
}

export const reasonOf = (error: unknown) => (error instanceof DatabaseError ? error.reason : undefined);

/** A mistake in the code, even when it is a driver that trips over it. */
export const isBug = (error: unknown) => [TypeError, RangeError, ReferenceError].some((type) => error instanceof type);

/** The code and message of a driver's error, which Prisma's adapter may have wrapped. */
export function detailsOf(error: unknown): { code: string; message: string } {
  const own: Record<string, unknown> = Object(error);
  const cause: Record<string, unknown> = Object(own.cause);
  const unreachable = cause.kind === "DatabaseNotReachable" && `cannot reach ${cause.host}:${cause.port ?? ""}`;
  return {
    code: String(cause.originalCode ?? own.errno ?? own.rawCode ?? own.code),
    message: String(
      unreachable || (cause.originalMessage ?? cause.reason ?? own.sqlMessage ?? (own.message || own.code || error)),
    ),
  };
}
