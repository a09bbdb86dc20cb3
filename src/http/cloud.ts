// What the APIs of Tencent Cloud and Alibaba Cloud have in common.
import { z } from "zod";
import { FAILURE_KINDS, type FailureKind, ProviderError } from "../errors.js";
import { withoutText } from "../privacy.js";
import type { CallContext } from "../provider.js";
import { callable, invalid, parseConfig } from "../validate.js";
import { handlerOptions } from "./adapter.js";
import type { HttpResponse } from "./message.js";
import { credential } from "./options.js";
import { restAfter, statusFailure } from "./status.js";

/** Keys that change: a function, or a credential object of the vendor's own SDK. It is asked for each attempt. */
export type Credentials<Keys> = (() => Keys | Promise<Keys>) | { getCredential(): Keys | Promise<Keys> };

export interface CloudApiOptions {
  /** The API's version, such as `2021-01-11`. */
  version: string;
  /** Such as `SendSms`, or a function that names it for each call. */
  action: string | ((input: never, context: CallContext) => string);
  /** What the action's own error codes mean. They are taken as unbilled, and `A` also covers `A.B`. */
  failures?: Readonly<Record<string, FailureKind>>;
}

const actionName = z.string().regex(/^\w{1,128}$/);

export const cloudApiOptions = {
  ...handlerOptions,
  version: z.string().regex(/^\d{4}-\d\d-\d\d$/, "must be the API's version, such as 2021-01-11"),
  action: z.union([actionName, callable()], "must be an action's name, or a function that gives one"),
  failures: z.record(z.string(), z.enum(FAILURE_KINDS)).default({}),
};

/** A temporary key's token. The SDKs give an empty one, or null, for a key that needs none. */
export const sessionToken = z.preprocess((token) => token || undefined, credential.optional());

export const credentialsOption = z
  .custom<Credentials<object>>(
    (value) => typeof value === "function" || typeof Object(value).getCredential === "function",
    "must be a function, or an object with getCredential()",
  )
  .optional();

/**
 * Gives the keys for each attempt, from options that hold either the fields of `keys` or `credentials`.
 * The SDKs' role providers renew their keys themselves, so nothing is kept here.
 */
export function keySource<Keys>(
  keys: z.ZodType<Keys> & { shape: object },
  options: object,
  what: string,
): () => Keys | Promise<Keys> {
  const { credentials, ...rest }: { credentials?: Credentials<unknown> } = options;
  if (!credentials) {
    const fixed = parseConfig(keys, rest, what);
    return () => fixed;
  }
  const field = Object.keys(keys.shape).find((name) => Reflect.get(rest, name) !== undefined);
  if (field) throw invalid("INVALID_CONFIG", what, [{ field, message: "cannot be given beside credentials" }]);
  return async () => {
    try {
      return keys.parse(await (typeof credentials === "function" ? credentials() : credentials.getCredential()));
    } catch (thrown) {
      // Not `unauthorized`, which would park the vendor over one failed renewal.
      const failure = new ProviderError("unavailable", { billed: "no", code: "CREDENTIALS_UNAVAILABLE" });
      throw Object.assign(failure, { cause: withoutText(thrown) });
    }
  };
}

/** What a dotted code means: an unlisted `Throttling.User` means what `Throttling` does. */
export function kindOf(kinds: Readonly<Record<string, FailureKind>>, code: string): FailureKind | undefined {
  const [family = ""] = code.split(".", 1);
  return Object.hasOwn(kinds, code) ? kinds[code] : Object.hasOwn(kinds, family) ? kinds[family] : undefined;
}

/** The failure for an error code. If its kind is not known, the status decides, and it may have been billed. */
export function codedFailure(
  response: HttpResponse,
  kind: FailureKind | undefined,
  details: { code?: string; reference?: string; retryAfterMs?: number },
): ProviderError {
  if (!kind) return statusFailure(response, details);
  const rest = kind === "throttled" ? (details.retryAfterMs ?? restAfter(response)) : undefined;
  return new ProviderError(kind, { ...details, billed: "no", status: response.status, retryAfterMs: rest });
}
