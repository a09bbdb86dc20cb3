import { z } from "zod";
import type { Language } from "./alerts/alert.js";
import type { Channel } from "./alerts/channel.js";
import { NAME_SCHEMAS, plainName, productName } from "./config/schemas.js";
import type { Logger } from "./log.js";
import { isProduct } from "./product.js";
import type { Provider } from "./provider.js";
import { DAY_MS } from "./time.js";
import { callable } from "./validate.js";

/** Options of `createAdmin`, which routers and verifiers take too. */
export interface AdminOptions {
  /** `file:`, `postgresql://` or `mysql://`. Default: VERIMUX_DATABASE_URL, else `file:./verimux.db`. */
  database?: string;
  /** `"check"` runs no DDL, and fails if the tables are not up to date. Default: `"apply"`. */
  migrate?: "apply" | "check";
  /** Where alerts go, by name. */
  channels?: Readonly<Record<string, Channel>>;
  /** The language of `alert.message`. Default: `"en"`. */
  language?: Language;
  /** Default: warnings and errors go to standard error. */
  logger?: Logger;
  /** The calendar's clock, in epoch milliseconds. Default: `Date.now`. */
  now?: () => number;
  /** Keys the HMACs of the cache, subjects, persons and idempotency keys. Default: VERIMUX_SECRET. */
  secret?: string;
}

/** Options that `createRouter` and `createVerifier` share. */
export interface EngineOptions extends AdminOptions {
  /** Gives numbers in [0, 1). Default: `Math.random`. */
  random?: () => number;
  /** The longest that a call may take, with all its attempts. Default: 10,000. */
  deadlineMs?: number;
  /**
   * For platforms that freeze a process between requests: it holds no allowance, takes no job, and stores everything
   * before a call resolves. Default: whether this is Lambda, Vercel, Cloud Functions, Function Compute or SCF.
   */
  serverless?: boolean;
  /** Calls that may wait for a provider at its cap; more get `OVERLOADED`. Default: 10,000. */
  maxWaiting?: number;
  /** Calls that may be under way at once; more get `OVERLOADED`. Default: 100,000. */
  maxCalls?: number;
  /** With `false`, this process takes no jobs. Default: `true`. */
  jobs?: boolean;
  /** How long a silent process keeps its jobs. Default: 5,000. */
  jobLeaseMs?: number;
  /** How often the weights of sources with `auto_balance` are worked out. Default: 10,000. */
  balanceEveryMs?: number;
  /** How long the ledger and delivered alerts are kept. Default: 90. */
  retentionDays?: number;
}

/** Options of `createRouter`. The types of input and answer come from the schema and the adapters. */
export interface RouterOptions<Schema extends z.ZodType, Answer> extends EngineOptions {
  /** Checks and cleans each call's input before anything is paid for. It must not be asynchronous. */
  input: Schema;
  /** Checks each answer. One that does not fit is a failure of its provider. */
  output?: z.ZodType<Answer>;
  providers: Readonly<Record<string, Provider<z.output<Schema>, Answer>>>;
  /** Whether a call may be carried out twice. Without it, one that may have been is never sent again. */
  idempotent?: boolean;
  /** Names what this router calls, such as `sms`, in offers, health, the cache and reports. Default: `"call"`. */
  product?: string;
}

/** Options of one call. */
export interface CallOptions {
  signal?: AbortSignal;
  /** In place of the router's own. */
  deadlineMs?: number;
  /** Calls with the same key go to the same provider while it is available. */
  stickyKey?: string;
  /** Your own reference for the user, by which `calls.list` finds the call and `subject_limit` counts. Needs `secret`. */
  subject?: string;
  /** The same source and key within 24 hours give the first call's result, and are paid for once. Needs `secret`. */
  idempotencyKey?: string;
}

/** Checks an object's methods and passes the object itself on, since they may need their `this`. */
const withMethods = <T>(...names: string[]) =>
  z.custom<T>(
    (value) => names.every((name) => typeof Object(value)[name] === "function"),
    `must have ${names.join("(), ")}()`,
  );

/** A record's own errors would only say that a key is invalid, not why, and it would drop `__proto__` unsaid. */
const named = <T>(name: z.ZodType<string>, value: z.ZodType<T>) =>
  z
    .unknown()
    .superRefine((record, context) => {
      for (const key of typeof record === "object" ? Object.keys(record ?? {}) : []) {
        const message = key === "__proto__" ? "cannot be a name" : name.safeParse(key).error?.issues[0]?.message;
        if (message) context.addIssue({ code: "custom", path: [key], message });
      }
      // Written as `{ __proto__: adapter }`, it becomes the object's prototype instead of a key.
      if (record && typeof record === "object" && value.safeParse(Object.getPrototypeOf(record)).success)
        context.addIssue({ code: "custom", path: ["__proto__"], message: "cannot be a name" });
    })
    .pipe(z.record(z.string(), value));

// Every function has a call() of its own, which would take the input for `this` and check the wrong thing.
const adapter = withMethods<Provider<unknown, unknown>>("call")
  .refine(
    (value) => value.call !== Function.prototype.call,
    "must be an adapter, such as { call(input, context) } or tencentIdentity({ ... }), not a function",
  )
  .refine(({ products }) => products === undefined || Array.isArray(products), "its products must be a list of names");

/** Set by AWS Lambda, Vercel, Google Cloud Functions, Alibaba's Function Compute and Tencent's SCF. */
const SERVERLESS_VARIABLES = [
  "AWS_LAMBDA_FUNCTION_NAME",
  "VERCEL",
  "FUNCTION_TARGET",
  "FC_FUNCTION_NAME",
  "SCF_FUNCTIONNAME",
  "TENCENTCLOUD_RUNENV",
];

const deadlineMs = z.number().positive().max(DAY_MS);

export const adminOptions = z.strictObject({
  database: z.string().optional(),
  migrate: z.enum(["apply", "check"]).default("apply"),
  channels: named(plainName, withMethods<Channel>("send")).default({}),
  language: z.enum(["en", "zh"]).default("en"),
  logger: withMethods<Logger>("debug", "info", "warn", "error").optional(),
  now: callable<() => number>()
    .refine((now) => Number.isFinite(now()), "must return epoch milliseconds")
    .optional(),
  secret: z
    .string()
    .min(1)
    .optional()
    .transform((secret) => secret ?? (process.env.VERIMUX_SECRET || undefined)),
});

export const engineOptions = adminOptions.extend({
  providers: named(NAME_SCHEMAS.provider, adapter),
  random: callable<() => number>().optional(),
  deadlineMs: deadlineMs.default(10_000),
  serverless: z.boolean().default(() => SERVERLESS_VARIABLES.some((name) => process.env[name])),
  maxWaiting: z.int().min(0).default(10_000),
  maxCalls: z.int().min(1).default(100_000),
  jobs: z.boolean().default(true),
  jobLeaseMs: z.int().min(500).max(600_000).default(5000),
  balanceEveryMs: z.int().min(100).max(DAY_MS).default(10_000),
  retentionDays: z.int().min(1).max(36_500).default(90),
});

export const routerOptions = engineOptions.extend({
  input: withMethods<z.ZodType>("safeParse"),
  output: withMethods<z.ZodType>("safeParse").optional(),
  idempotent: z.boolean().default(false),
  product: productName
    .refine((name) => !isProduct(name), "is an identity product, which only createVerifier serves")
    .default("call"),
});

export const callOptions = z.strictObject({
  signal: withMethods<AbortSignal>("addEventListener").optional(),
  deadlineMs: deadlineMs.optional(),
  stickyKey: z.string().max(1000).optional(),
  subject: z.string().min(1).max(1000).optional(),
  idempotencyKey: z.string().min(1).max(1000).optional(),
});

export type AdminSettings = z.output<typeof adminOptions>;
export type EngineSettings = z.output<typeof engineOptions>;
