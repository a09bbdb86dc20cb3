import type { z } from "zod";
import { type AttemptResult, type Billed, FAILURE_KINDS, ProviderError } from "../errors.js";
import { safeToken, withoutText } from "../privacy.js";

/** How an attempt ended, with nothing in it that could hold personal data, but for the answer itself. */
export interface Outcome {
  result: AttemptResult;
  billed: Billed;
  value?: unknown;
  retryAfterMs?: number;
  status?: number;
  code?: string;
  reference?: string;
  error?: Error;
}

export const TIMED_OUT: Outcome = { result: "timeout", billed: "maybe" };
export const CANCELLED: Outcome = { result: "cancelled", billed: "maybe" };

const isBilled = (value: unknown): value is Billed => value === "yes" || value === "no" || value === "maybe";

export function outcomeOfAnswer(answer: unknown, output: z.ZodType | undefined, input: unknown): Outcome {
  const parsed = output?.safeParse(answer);
  if (parsed && !parsed.success) return { result: "unavailable", billed: "maybe", code: "malformed_answer" };
  const { billed, reference }: { billed?: unknown; reference?: unknown } = Object(answer);
  return {
    result: "ok",
    billed: isBilled(billed) ? billed : "yes",
    value: parsed ? parsed.data : answer,
    reference: safeToken(reference, input),
  };
}

export function outcomeOfError(thrown: unknown, input: unknown): Outcome {
  // By name, since an adapter from another package may bring its own copy of the class.
  const error = thrown instanceof Error && thrown.name === "ProviderError" ? (thrown as ProviderError) : undefined;
  if (!error || !FAILURE_KINDS.includes(error.kind))
    return { result: "unavailable", billed: "maybe", error: withoutText(thrown, input) };
  const { kind, billed, retryAfterMs, status } = error;
  return {
    result: kind,
    billed: isBilled(billed) ? billed : new ProviderError(kind).billed,
    retryAfterMs: Number.isFinite(retryAfterMs) ? retryAfterMs : undefined,
    status: Number.isInteger(status) && Number(status) < 1000 ? status : undefined,
    code: safeToken(error.code, input),
    reference: safeToken(error.reference, input),
  };
}
