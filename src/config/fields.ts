import { z } from "zod";
import { VerimuxError } from "../errors.js";
import { type BalanceMethod, parseWeights, STRATEGIES, type Strategy, type Weight } from "../selection/index.js";
import { nameProblem } from "../selection/names.js";
import type { Scope } from "../store/config.js";

/** What sources and providers both have. A null limit means none, and 0 means no calls. */
export type SharedFields = {
  open: boolean;
  dailyLimit: number | null;
  monthlyLimit: number | null;
  /** The percentage of a limit at which the contact is warned; null for no warning. */
  warnThreshold: number | null;
  contactName: string | null;
  contactMobile: string | null;
  contactEmail: string | null;
  /** The IANA zone whose calendar gives days and months. */
  timeZone: string;
};

/** What can be set on a source, a business system that makes calls. */
export type SourceFields = SharedFields & {
  /** Such as `"A:30,B:90"`. */
  weights: string;
  /** Weights of a second tier, used when no provider of the first is healthy and has room. */
  backup: string | null;
  strategy: Strategy;
  /** Also ask a second provider once the first has taken this long. Both may be billed. */
  hedgeAfterMs: number | null;
  /** Give a repeated call the stored answer for this long. */
  cacheSeconds: number | null;
  autoBalance: BalanceMethod | null;
};

/** What can be set on a provider, a paid vendor. */
export type ProviderFields = SharedFields & {
  /** All prepaid calls ever bought. */
  totalLimit: number | null;
  timeoutMs: number;
  /** For each process. */
  maxPerSecond: number | null;
  /** For each process. */
  maxConcurrent: number | null;
  /** A decimal string, such as `"0.25"`. */
  unitPrice: string | null;
};

export interface FieldsOf {
  source: SourceFields;
  provider: ProviderFields;
}

const SHARED_DEFAULTS: SharedFields = {
  open: true,
  dailyLimit: null,
  monthlyLimit: null,
  warnThreshold: 80,
  contactName: null,
  contactMobile: null,
  contactEmail: null,
  timeZone: "Asia/Shanghai",
};

export const DEFAULTS: FieldsOf = {
  source: {
    ...SHARED_DEFAULTS,
    weights: "",
    backup: null,
    strategy: "random",
    hedgeAfterMs: null,
    cacheSeconds: null,
    autoBalance: null,
  },
  provider: {
    ...SHARED_DEFAULTS,
    totalLimit: null,
    timeoutMs: 3000,
    maxPerSecond: null,
    maxConcurrent: null,
    unitPrice: null,
  },
};

const parsedWeights = new Map<string, readonly Weight[]>();

/** Parses a weights text, once for all the rows that have it. */
export function weightsOf(text: string | null): readonly Weight[] {
  if (!text) return [];
  let weights = parsedWeights.get(text);
  if (!weights) {
    weights = parseWeights(text);
    if (parsedWeights.size >= 2000) parsedWeights.clear();
    parsedWeights.set(text, weights);
  }
  return weights;
}

const weights = z.string().superRefine((text, context) => {
  try {
    text ? weightsOf(text) : parseWeights(text);
  } catch (error) {
    if (!(error instanceof VerimuxError)) throw error;
    context.addIssue(error.issues?.[0]?.message ?? error.message);
  }
});

const knownZones = new Set([SHARED_DEFAULTS.timeZone]);

function isZone(timeZone: string): boolean {
  if (knownZones.has(timeZone)) return true;
  // Newer runtimes take offsets too, and processes must agree on what is valid.
  if (!/^[a-z]/i.test(timeZone)) return false;
  try {
    new Intl.DateTimeFormat("en", { timeZone });
    knownZones.add(timeZone);
    return true;
  } catch {
    return false;
  }
}

const GARBLED = /[\p{Cc}\p{Cs}\uFFFD]/u;

/** One line of text that every database stores as it is. */
export const line = (max: number) =>
  z
    .string()
    .max(max)
    .refine((text) => !GARBLED.test(text), "holds a control character or garbled text");

/** Blank text means that the field is not set. */
const optional = <T>(schema: z.ZodType<T>) =>
  z.preprocess((value) => (typeof value === "string" ? value.trim() || null : value), schema.nullable());

function whole(min: number, max: number) {
  const error = `must be a whole number from ${min} to ${max.toLocaleString("en")}`;
  return z.int({ error, abort: true }).min(min, error).max(max, error);
}

const limit = whole(0, 1e12).nullable();
const PRICE = 'must be a decimal string such as "0.25", with at most 8 decimals';

const shared = {
  open: z.boolean("must be true or false"),
  dailyLimit: limit,
  monthlyLimit: limit,
  warnThreshold: whole(1, 100).nullable(),
  contactName: optional(line(100)),
  contactMobile: optional(line(32).regex(/^\+?[\d\s()-]{5,}$/, "must be one phone number")),
  contactEmail: optional(line(254).regex(/^[^\s@,;<>]+@[^\s@,;<>]+$/, "must be one email address")),
  timeZone: z.string().max(64).refine(isZone, "must be an IANA time zone, such as Asia/Shanghai"),
};

export const FIELD_SCHEMAS: { [S in Scope]: { [F in keyof FieldsOf[S]]: z.ZodType<FieldsOf[S][F]> } } = {
  source: {
    ...shared,
    weights,
    backup: optional(weights),
    strategy: z.enum(STRATEGIES),
    hedgeAfterMs: whole(0, 600_000).nullable(),
    cacheSeconds: whole(0, 366 * 86_400).nullable(),
    autoBalance: optional(z.enum(["mirror", "fill"])),
  },
  provider: {
    ...shared,
    totalLimit: limit,
    timeoutMs: whole(1, 600_000),
    maxPerSecond: whole(0, 1e6).nullable(),
    maxConcurrent: whole(0, 1e6).nullable(),
    unitPrice: optional(z.string(PRICE).regex(/^\d{1,12}(\.\d{1,8})?$/, PRICE)),
  },
};

/** The rule for the names of sources, channels and jobs. */
export const plainName = line(64)
  .min(1, "cannot be empty")
  .refine((name) => name === name.trim(), "cannot start or end with a space");

export const NAME_SCHEMAS: Record<Scope, z.ZodType<string>> = {
  source: plainName,
  provider: line(128).superRefine((name, context) => {
    const problem = nameProblem(name);
    if (problem) context.addIssue(problem);
  }),
};
