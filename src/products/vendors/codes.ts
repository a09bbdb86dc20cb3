import { z } from "zod";
import { type Billed, type FailureKind, ProviderError } from "../../errors.js";
import type { HttpResponse } from "../../http/message.js";
import { isSuccess, restAfter, statusFailure } from "../../http/status.js";
import { safeToken } from "../../privacy.js";
import { type Elements, type Product, productOf } from "../../product.js";
import { type IdentityAnswer, OUTCOMES, type Outcome } from "../adapter.js";

/** What a vendor's code means, and whether it is charged for. */
export type Meaning = readonly [Outcome | FailureKind, Billed, "ambiguous"?];
export type CodeTable = Readonly<Record<string, Meaning>>;

/** Vendors send the same code as a string in one place and as a number in another. */
export const vendorCode = z.union([z.string(), z.number().transform(String)]);

/** A reference is never worth losing an answer for. */
export const vendorReference = z.union([z.string(), z.int()]).optional().catch(undefined);

/** Only a table's own entries count: "constructor" is a code like any other unknown one. */
export function lookUp<T>(table: Readonly<Record<string, T>>, code: string | undefined): T | undefined {
  return code !== undefined && Object.hasOwn(table, code) ? table[code] : undefined;
}

/** The `products` option of an adapter that can offer these. */
export const productsOption = (offered: readonly [Product, ...Product[]]) =>
  z
    .array(z.enum(offered))
    .min(1, "must name at least one product")
    .default(() => [...offered]);

/** What an adapter found in a response. */
export interface Reading {
  code?: string;
  meaning?: Meaning;
  reference?: string | number;
  /** Where the billing does not depend on the meaning. */
  billed?: Billed;
}

const isOutcome = (result: string): result is Outcome => (OUTCOMES as readonly string[]).includes(result);

/**
 * Gives the answer or throws the failure that a reading stands for. With no known meaning the status decides, so an
 * unknown code is never a verdict. `secrets` are the input and the credentials, which a code or reference may echo;
 * an adapter that is written on `httpAdapter` leaves them to that.
 */
export function conclude(response: HttpResponse, reading: Reading, secrets?: unknown): IdentityAnswer {
  const reference = safeToken(reading.reference, secrets);
  const details = () => ({ code: safeToken(reading.code, secrets), reference, billed: reading.billed });
  if (!reading.meaning) throw statusFailure(response, details());
  const [result, usually, ambiguous] = reading.meaning;
  const billed = reading.billed ?? usually;
  if (!isOutcome(result)) {
    const retryAfterMs = result === "throttled" ? restAfter(response) : undefined;
    throw new ProviderError(result, { ...details(), billed, status: response.status, retryAfterMs });
  }
  if (!isSuccess(response)) throw statusFailure(response, details());
  const answer: IdentityAnswer = { outcome: result, billed };
  if (reference !== undefined) answer.reference = reference;
  if (ambiguous) answer.ambiguous = true;
  return answer;
}

/** For an adapter that is called directly: refuses, unsent, the elements of a product that it does not offer. */
export function requireProduct(products: readonly Product[], input: Elements): void {
  if (!products.includes(productOf(input)))
    throw new ProviderError("unsupported", { sent: false, code: "NOT_OFFERED" });
}
