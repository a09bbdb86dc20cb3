import type { z } from "zod";
import { AdapterError, type AttemptResult, type Billed, FAILURE_KINDS, ProviderError } from "../errors.js";
import { safeToken, withoutText } from "../privacy.js";

/** How an attempt ended, with nothing in it that could hold personal data, but for the answer itself. */
export interface AttemptEnd {
  result: AttemptResult;
  billed: Billed;
  /** False if no request left. */
  sent?: false;
  /** What the adapter resolved to, and what the output schema made of it. */
  raw?: unknown;
  value?: unknown;
  retryAfterMs?: number;
  status?: number;
  code?: string;
  reference?: string;
  error?: Error;
}

export const TIMED_OUT: AttemptEnd = { result: "timeout", billed: "maybe" };
export const CANCELLED: AttemptEnd = { result: "cancelled", billed: "maybe" };

const isBilled = (value: unknown): value is Billed => value === "yes" || value === "no" || value === "maybe";

/** The schema may be asynchronous, and only then is the result a promise. */
export function classifyAnswer(
  answer: unknown,
  output: z.ZodType | undefined,
  input: unknown,
): AttemptEnd | Promise<AttemptEnd> {
  const read = (checked: { value?: unknown; issues?: unknown }): AttemptEnd => {
    if (checked.issues) return { result: "unavailable", billed: "maybe", code: "malformed_answer" };
    const { billed, reference }: { billed?: unknown; reference?: unknown } = Object(answer);
    return {
      result: "ok",
      billed: isBilled(billed) ? billed : "yes",
      raw: answer,
      value: checked.value,
      reference: safeToken(reference, input),
    };
  };
  const checked = output?.["~standard"].validate(answer) ?? { value: answer };
  return checked instanceof Promise ? checked.then(read) : read(checked);
}

/** By name too, since an adapter's package may bring the class of a release that has no brand. */
const isProviderError = (thrown: unknown): thrown is ProviderError =>
  thrown instanceof ProviderError || (thrown instanceof Error && thrown.name === "ProviderError");

export function classifyError(thrown: unknown, input: unknown): AttemptEnd {
  try {
    if (thrown instanceof AdapterError) {
      const { billed, cause } = thrown;
      return {
        result: "adapter_error",
        billed,
        sent: billed === "no" ? false : undefined,
        error: withoutText(cause, input),
      };
    }
    if (isProviderError(thrown) && FAILURE_KINDS.includes(thrown.kind)) {
      const { kind, billed, sent, retryAfterMs, status, code, reference } = thrown;
      return {
        result: kind,
        billed: isBilled(billed) ? billed : new ProviderError(kind).billed,
        sent: sent === false && billed === "no" ? false : undefined,
        retryAfterMs: Number.isFinite(retryAfterMs) ? retryAfterMs : undefined,
        status: Number.isInteger(status) && Number(status) < 1000 ? status : undefined,
        code: safeToken(code, input),
        reference: safeToken(reference, input),
        error: thrown.cause === undefined ? undefined : withoutText(thrown.cause, input),
      };
    }
  } catch {
    // One of its getters threw.
  }
  return { result: "unavailable", billed: "maybe", error: withoutText(thrown, input) };
}
