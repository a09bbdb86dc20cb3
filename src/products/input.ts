import { z } from "zod";
import type { Billing, Provider } from "../provider.js";
import { cleanIdNumber, cleanMobile, cleanName, RuleFailure } from "./rules.js";

/** A person to check, as an adapter gets it: already cleaned. */
export interface IdentityInput {
  name: string;
  /** 18 characters, with an upper-case X. */
  idNumber: string;
  /** 11 digits. When it is there, all three elements must be checked. */
  mobile?: string;
}

/**
 * A vendor's verdict. A failure is never one.
 * - `match`: the details belong to one person.
 * - `mismatch`: the vendor says that they do not.
 * - `not_found`: the vendor has no record to compare them with, which does not make them wrong.
 */
export type Outcome = "match" | "mismatch" | "not_found";
/** What an adapter returns for a verdict. For anything else it throws a `ProviderError`. */
export type IdentityAnswer = { outcome: Outcome } & Billing;
/** An adapter for `createVerifier`. Given a mobile that it cannot check, it must report `unsupported`. */
export type IdentityProvider = Provider<IdentityInput, IdentityAnswer>;

function cleanedBy<Raw, Clean>(clean: (raw: Raw) => Clean | RuleFailure) {
  return (raw: Raw, context: z.RefinementCtx): Clean => {
    const cleaned = clean(raw);
    if (!(cleaned instanceof RuleFailure)) return cleaned;
    context.addIssue({ code: "custom", message: cleaned.cause, input: undefined });
    return z.NEVER;
  };
}

const text = (ifNumber = "must be a string") =>
  z.string({
    error: ({ input }) => {
      if (input === undefined || input === null) return "is missing";
      return typeof input === "number" ? ifNumber : "must be a string";
    },
  });

/** Checks a person's details and cleans them as people type them. Its messages never repeat a value. */
export const identityInput = z.strictObject({
  name: text().transform(cleanedBy(cleanName)),
  idNumber: text("must be a string: as a number its last digits were lost, as they are in spreadsheets").transform(
    cleanedBy(cleanIdNumber),
  ),
  mobile: text().nullable().transform(cleanedBy(cleanMobile)).optional(),
}) satisfies z.ZodType<IdentityInput>;
