// Errors as the gateway sends them: application/problem+json, after RFC 9457.
import { randomUUID } from "node:crypto";
import { STATUS_CODES } from "node:http";
import { type ErrorCode, VerimuxError } from "../index.js";
import { logBug } from "../server/guards.js";

const CALL_STATUSES = {
  INVALID_INPUT: 400,
  SOURCE_CLOSED: 403,
  UNKNOWN_SOURCE: 403,
  CONFLICT: 422,
  QUOTA_EXCEEDED: 429,
  RATE_LIMITED: 429,
  ABORTED: 499,
  INVALID_CONFIG: 500,
  ALL_FAILED: 502,
  NO_PROVIDER: 503,
  OVERLOADED: 503,
  STORE_UNAVAILABLE: 503,
  SHUT_DOWN: 503,
  DEADLINE_EXCEEDED: 504,
} satisfies Record<ErrorCode, number>;

/** The status of each code: the library's, and those that only HTTP has. */
export const STATUSES = {
  ...CALL_STATUSES,
  WRONG_KEY: 401,
  NOT_FOUND: 404,
  WRONG_METHOD: 405,
  TOO_SLOW: 408,
  TOO_LARGE: 413,
  NOT_JSON: 415,
  HEADERS_TOO_LARGE: 431,
  INTERNAL: 500,
};

export type ProblemCode = keyof typeof STATUSES;

/** In place of the library's messages that speak to an operator, or may name the database's host and user. */
const DETAILS: Partial<Record<ErrorCode, string>> = {
  UNKNOWN_SOURCE: "This key's source no longer exists.",
  STORE_UNAVAILABLE: "The gateway's database is unavailable.",
  SHUT_DOWN: "The gateway is shutting down.",
};

/** A response, whichever kind of server will send it. */
export interface GatewayReply {
  status: number;
  headers: Record<string, string>;
  body: string;
}

/** A request that the gateway turns down itself. `detail` never repeats any of it. Not an `Error`: it needs no stack. */
export class HttpProblem {
  constructor(
    readonly code: ProblemCode,
    readonly detail: string,
    readonly extras: Partial<Pick<VerimuxError, "requestId" | "issues" | "attempts" | "reasons" | "resetsAt">> = {},
    readonly headers: Record<string, string> = {},
  ) {}
}

export const invalidField = (field: string, message: string, code = "invalid") =>
  new HttpProblem("INVALID_INPUT", `Invalid input: ${field || "the body"}: ${message}`, {
    issues: [{ field, message, code, values: {} }],
  });

function problemOf(error: unknown): HttpProblem {
  if (error instanceof HttpProblem) return error;
  if (error instanceof VerimuxError) {
    const { code, message, requestId, issues, attempts, reasons, resetsAt } = error;
    const headers = resetsAt && {
      "retry-after": `${Math.max(1, Math.ceil((resetsAt.getTime() - Date.now()) / 1000))}`,
    };
    return new HttpProblem(code, DETAILS[code] ?? message, { requestId, issues, attempts, reasons, resetsAt }, headers);
  }
  logBug("gateway", Object(error));
  return new HttpProblem("INTERNAL", "The gateway failed. Its log says where.");
}

/** The reply to anything that was thrown. */
export function problemReply(error: unknown): GatewayReply {
  const { code, detail, extras, headers } = problemOf(error);
  const status = STATUSES[code];
  const { requestId = randomUUID(), attempts = [] } = extras;
  const title = STATUS_CODES[status] ?? "Client Closed Request";
  return {
    status,
    headers: { "content-type": "application/problem+json", ...headers },
    body: JSON.stringify({ title, status, code, detail, ...extras, requestId, attempts }),
  };
}
