import { z } from "zod";
import { type Billed, type FailureKind, ProviderError } from "../../errors.js";
import type { HttpResponse } from "../../http/message.js";
import { isSuccess, retryAfterMs, statusFailure } from "../../http/status.js";
import { safeToken } from "../../privacy.js";
import type { IdentityAnswer, Outcome } from "../input.js";

/** What a vendor's code means, and whether it is charged for. */
export type Meaning = readonly [Outcome | FailureKind, Billed];
export type CodeTable = Readonly<Record<string, Meaning>>;

/** Vendors send the same code as a string in one place and as a number in another. */
export const vendorCode = z.union([z.string(), z.number().transform(String)]);

/** A reference is never worth losing an answer for. */
export const vendorReference = z.union([z.string(), z.int()]).optional().catch(undefined);

/** Only a table's own entries count: "constructor" is a code like any other unknown one. */
export function lookUp<T>(table: Readonly<Record<string, T>>, code: string | undefined): T | undefined {
  return code !== undefined && Object.hasOwn(table, code) ? table[code] : undefined;
}

/** For dotted codes: an unlisted `Throttling.User` means what `Throttling` means. */
export const lookUpFamily = (table: CodeTable, code: string): Meaning | undefined =>
  lookUp(table, code) ?? lookUp(table, code.split(".", 1)[0]);

/** What an adapter found in a response. */
export interface Reading {
  code?: string;
  meaning?: Meaning;
  reference?: string | number;
  retryAfterMs?: number;
  /** Where the billing does not depend on the meaning. */
  billed?: Billed;
}

/** The vendors' own rate limits are per second. */
const DEFAULT_REST_MS = 1_000;

/**
 * Gives the answer or throws the failure that a reading stands for. With no known meaning the status decides, so an
 * unknown code is never a verdict. `secrets` are the input and the credentials, which a code or reference may echo.
 */
export function conclude(response: HttpResponse, reading: Reading, secrets: unknown): IdentityAnswer {
  const reference = safeToken(reading.reference, secrets);
  const details = () => ({ code: safeToken(reading.code, secrets), reference, billed: reading.billed });
  if (!reading.meaning) throw statusFailure(response, details());
  const [result] = reading.meaning;
  const billed = reading.billed ?? reading.meaning[1];
  if (result === "match" || result === "mismatch" || result === "not_found") {
    if (!isSuccess(response)) throw statusFailure(response, details());
    return reference === undefined ? { outcome: result, billed } : { outcome: result, billed, reference };
  }
  const rest = result === "throttled" ? (reading.retryAfterMs ?? retryAfterMs(response) ?? DEFAULT_REST_MS) : undefined;
  throw new ProviderError(result, { ...details(), billed, status: response.status, retryAfterMs: rest });
}

/** Refuses, unsent, an input whose elements are not the ones that the vendor's product checks. */
export function requireElements(mobile: string | undefined, checksMobile: boolean): void {
  if ((mobile !== undefined) === checksMobile) return;
  throw new ProviderError("unsupported", {
    sent: false,
    code: checksMobile ? "MOBILE_REQUIRED" : "MOBILE_NOT_SUPPORTED",
  });
}
