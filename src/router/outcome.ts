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

/** The schema may be asynchronous, and only then is the result a promise. */
export function outcomeOfAnswer(
  answer: unknown,
  output: z.ZodType | undefined,
  input: unknown,
): Outcome | Promise<Outcome> {
  const read = (checked: { value?: unknown; issues?: unknown }): Outcome => {
    if (checked.issues) return { result: "unavailable", billed: "maybe", code: "malformed_answer" };
    const { billed, reference }: { billed?: unknown; reference?: unknown } = Object(answer);
    return {
      result: "ok",
      billed: isBilled(billed) ? billed : "yes",
      value: checked.value,
      reference: safeToken(reference, input),
    };
  };
  const checked = output?.["~standard"].validate(answer) ?? { value: answer };
  return checked instanceof Promise ? checked.then(read) : read(checked);
}

/** By name too, since an adapter from another package may bring its own copy of the class. */
const isProviderError = (thrown: unknown): thrown is ProviderError =>
  thrown instanceof ProviderError || (thrown instanceof Error && thrown.name === "ProviderError");

export function outcomeOfError(thrown: unknown, input: unknown): Outcome {
  try {
    if (isProviderError(thrown) && FAILURE_KINDS.includes(thrown.kind)) {
      const { kind, billed, retryAfterMs, status, code, reference } = thrown;
      return {
        result: kind,
        billed: isBilled(billed) ? billed : new ProviderError(kind).billed,
        retryAfterMs: Number.isFinite(retryAfterMs) ? retryAfterMs : undefined,
        status: Number.isInteger(status) && Number(status) < 1000 ? status : undefined,
        code: safeToken(code, input),
        reference: safeToken(reference, input),
      };
    }
  } catch {
    // One of its getters threw.
  }
  return { result: "unavailable", billed: "maybe", error: withoutText(thrown, input) };
}
