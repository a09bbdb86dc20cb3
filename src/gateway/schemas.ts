// What travels to and from the gateway. The elements' own rules are the library's `productSchemas`.
import { z } from "zod";
import { type Attempt, OUTCOMES, PRODUCTS, type Product, productSchemas, type VerifyResult } from "../index.js";
import { type ProblemCode, STATUSES } from "./problem.js";

/** A shutdown waits for the calls under way, so no client may ask for longer. */
const MAX_DEADLINE_MS = 60_000;
const PRODUCT_NAMES = Object.keys(PRODUCTS) as Product[];

/** The fields of a body that are options of the call. Many JSON libraries send null for a field that is not set. */
export const callFields = z.object({
  subject: z
    .string("must be a text of 1 to 1,000 characters")
    .min(1)
    .max(1000)
    .nullish()
    .describe("Your own reference for the user, by which calls are found and limited."),
  deadlineMs: z
    .int("must be a whole number from 1 to 60,000")
    .min(1)
    .max(MAX_DEADLINE_MS)
    .nullish()
    .describe("The longest that the call may take, with all its attempts."),
});

/** The body for each product. */
export const requestSchemas = PRODUCT_NAMES.map((product) => ({
  product,
  schema: z.strictObject({ product: z.enum([product]), ...productSchemas[product].shape, ...callFields.shape }),
}));

const attempt = z.object({
  provider: z.string(),
  result: z.string().describe("ok, or how it failed, such as timeout."),
  billed: z.enum(["yes", "no", "maybe"]),
  durationMs: z.number(),
  status: z.int().optional(),
  code: z.string().optional(),
  reference: z.string().optional(),
} satisfies Record<keyof Attempt, z.ZodType>);

const result = z.object({
  outcome: z.enum(OUTCOMES),
  product: z.enum(PRODUCT_NAMES),
  provider: z.string(),
  attempts: z.array(attempt),
  requestId: z.string(),
  cached: z.boolean(),
  ambiguous: z.boolean().optional().describe("The vendor has one code for a mismatch and for no record."),
  disputed: z.boolean().optional().describe("A second provider was asked, and the two differed."),
  replayed: z.boolean().optional().describe("This is the result of an earlier call with the same Idempotency-Key."),
} satisfies Record<keyof VerifyResult, z.ZodType>);

const time = z.string().meta({ format: "date-time" });

const period = z.object({
  used: z.int(),
  held: z.int().describe("Taken ahead by running processes, and not spent yet."),
  stranded: z.int().describe("Held by processes that have gone silent. Some may have been spent."),
  limit: z.int().nullable(),
  resetsAt: time,
});

const budget = z
  .object({ used: z.string(), held: z.string(), stranded: z.string(), limit: z.string(), resetsAt: time })
  .describe("The same in money, as exact decimals, for a source that has a monthly budget.");

const usage = z.object({ day: period, month: period, budget: budget.optional() });

const issue = z.object({
  field: z.string(),
  message: z.string(),
  code: z.string(),
  values: z.record(z.string(), z.union([z.string(), z.number()])),
});

const problem = z.object({
  title: z.string(),
  status: z.int(),
  code: z.enum(Object.keys(STATUSES) as ProblemCode[]).describe("Branch on this. None is a verdict on the person."),
  detail: z.string(),
  requestId: z.string(),
  attempts: z.array(attempt).describe("With none, the request cost nothing."),
  issues: z.array(issue).optional().describe("With INVALID_INPUT: each field that is wrong."),
  reasons: z.record(z.string(), z.string()).optional().describe("With NO_PROVIDER: why each provider was out."),
  resetsAt: time.optional().describe("With status 429: when there is room again."),
});

/** Under their names in the OpenAPI document. */
export const RESPONSE_SCHEMAS = {
  Attempt: attempt,
  Result: result,
  Period: period,
  Budget: budget,
  Usage: usage,
  Issue: issue,
  Problem: problem,
  Health: z.object({ status: z.enum(["ok"]) }),
};
