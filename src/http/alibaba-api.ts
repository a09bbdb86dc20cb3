import { z } from "zod";
import type { FailureKind } from "../errors.js";
import { parseConfig } from "../validate.js";
import { signAcs3 } from "./acs3.js";
import { type AdapterFactory, type Handlers, httpAdapter } from "./adapter.js";
import {
  type CloudApiOptions,
  type Credentials,
  cloudApiOptions,
  codedFailure,
  credentialsOption,
  keySource,
  kindOf,
  sessionToken,
} from "./cloud.js";
import type { Fields } from "./encode.js";
import type { HttpResponse } from "./message.js";
import { credential, endpoint } from "./options.js";
import { isSuccess } from "./status.js";

/** A fixed AccessKey, or `credentials` for one that changes. */
export interface AlibabaAccess {
  accessKeyId?: string;
  accessKeySecret?: string;
  /** Only with a temporary key. */
  securityToken?: string;
  credentials?: Credentials<{ accessKeyId?: string; accessKeySecret?: string; securityToken?: string | null }>;
}

export interface AlibabaApiOptions extends AlibabaAccess, CloudApiOptions {
  /** Such as `https://dysmsapi.aliyuncs.com`. A bare host, as Alibaba's pages give it, means https. */
  endpoint: string;
}

const keys = z.object({ accessKeyId: credential, accessKeySecret: credential, securityToken: sessionToken });
const withScheme = (given: unknown) =>
  typeof given === "string" && /^[\w.-]+$/.test(given) ? `https://${given}` : given;

export const alibabaAccess = { ...keys.partial().shape, credentials: credentialsOption };
const optionsSchema = z.strictObject({
  ...alibabaAccess,
  ...cloudApiOptions,
  endpoint: z.preprocess(withScheme, endpoint),
});
const partsSchema = z.strictObject({ query: z.looseObject({}).optional(), form: z.looseObject({}).optional() });

/** Lists and objects go as `Key.1` and `Key.Sub`. */
function flatten(parameters: object, prefix = "", fields: Fields = {}): Fields {
  for (const [key, value] of Object.entries(parameters)) {
    const name = prefix + (Array.isArray(parameters) ? Number(key) + 1 : key);
    if (value === null || value === undefined) continue;
    if (typeof value === "object" && !(value instanceof Date)) flatten(value, `${name}.`, fields);
    else fields[name] = value instanceof Date ? value.toISOString() : String(value);
  }
  return fields;
}

/** The errors of the gateway in front of every Alibaba API. With them the action was not carried out. */
const GATEWAY_ERRORS: Record<string, FailureKind> = {
  InvalidAccessKeyId: "unauthorized",
  InvalidSecurityToken: "unauthorized",
  InvalidTimeStamp: "unauthorized",
  SignatureDoesNotMatch: "unauthorized",
  IncompleteSignature: "unauthorized",
  SignatureNonceUsed: "unavailable",
  InvalidApi: "unavailable",
  ServiceUnavailable: "unavailable",
};

const envelope = z.object({
  Code: z
    .union([z.string(), z.number().transform(String)])
    .optional()
    .catch(undefined),
  RequestId: z.string().optional().catch(undefined),
});

function failureIn(response: HttpResponse, failures: Record<string, FailureKind>) {
  const { body, headers } = response;
  const isText = typeof body === "string";
  // The gateway may answer in XML, which a success never is, since JSON is asked for.
  const fields = isText ? { Code: /<Code>([\w.]{1,64})<\/Code>/.exec(body)?.[1] } : body;
  const { Code: code, RequestId: reference } = envelope.safeParse(fields).data ?? {};
  const kind =
    code && (kindOf(failures, code) ?? (code.includes("Throttling") ? "throttled" : kindOf(GATEWAY_ERRORS, code)));
  if (!kind && !isText && isSuccess(response)) return undefined;
  const wait = Number(headers["x-acs-retry-after"]);
  return codedFailure(response, kind || undefined, { code, reference, retryAfterMs: wait > 0 ? wait : undefined });
}

/** Each action says whether it takes its parameters in the query or in a form. */
type AlibabaParts = { query?: object; form?: object };

/** `what` names the options in an error. */
export function alibabaAdapter(options: AlibabaApiOptions & Handlers<AlibabaParts, never, unknown>, what: string) {
  const { endpoint, version, failures, ...parsed } = parseConfig(optionsSchema, options, what);
  const currentKeys = keySource(keys, parsed, what);
  const { action } = options;

  return httpAdapter(options as Handlers<AlibabaParts, unknown, unknown>, {
    async prepare(parts, input, context) {
      const { query, form } = partsSchema.parse(parts);
      const key = await currentKeys();
      const request = signAcs3(key, {
        endpoint: `${endpoint}/`,
        version,
        action: typeof action === "string" ? action : action(input as never, context),
        query: query && flatten(query),
        form: form && flatten(form),
      });
      return { request: { ...request, signal: context.signal }, secrets: () => [input, key] };
    },
    failureIn: (response) => failureIn(response, failures),
  });
}

/**
 * `httpProvider` for any RPC action of Alibaba Cloud. `request` gives `{ query }` or `{ form }`. Each service has its
 * own `Code` for success, which `response` must check.
 */
export const alibabaApi = ((options: Parameters<typeof alibabaAdapter>[0]) =>
  alibabaAdapter(options, "alibabaApi options")) as AdapterFactory<AlibabaApiOptions, AlibabaParts>;
