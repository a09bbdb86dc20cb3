import { z } from "zod";
import type { FailureKind } from "../errors.js";
import { parseConfig } from "../validate.js";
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
import type { HttpResponse } from "./message.js";
import { credential, endpoint } from "./options.js";
import { statusFailure } from "./status.js";
import { tc3Signer } from "./tc3.js";

/** A fixed API key, or `credentials` for one that changes. */
export interface TencentAccess {
  secretId?: string;
  secretKey?: string;
  /** Only with a temporary key. */
  token?: string;
  credentials?: Credentials<{ secretId?: string; secretKey?: string; token?: string | null }>;
  /** Such as `ap-guangzhou`. Some services need one. */
  region?: string;
  /** Default: `https://<service>.tencentcloudapi.com`. */
  endpoint?: string;
}

export interface TencentApiOptions extends TencentAccess, CloudApiOptions {
  /** Such as `sms`. It is part of the signature. */
  service: string;
}

const keys = z.object({ secretId: credential, secretKey: credential, token: sessionToken });
const label = z.string().regex(/^[a-z0-9-]{1,64}$/, "must be lower-case letters, digits and hyphens");

export const tencentAccess = {
  ...keys.partial().shape,
  credentials: credentialsOption,
  region: label.optional(),
  endpoint: endpoint.optional(),
};
const optionsSchema = z.strictObject({ ...tencentAccess, ...cloudApiOptions, service: label });
const partsSchema = z.strictObject({ json: z.looseObject({}).default({}) });

/** The errors of every Tencent API that show that the action was not carried out. */
const COMMON_ERRORS: Record<string, FailureKind> = {
  "UnauthorizedOperation.Arrears": "out_of_credit",
  UnauthorizedOperation: "unauthorized",
  AuthFailure: "unauthorized",
  IpNotInWhitelist: "unauthorized",
  IpInBlacklist: "unauthorized",
  RequestLimitExceeded: "throttled",
  // These fault the request's form, which a wrong region or version is enough for.
  InvalidParameter: "unavailable",
  InvalidParameterValue: "unavailable",
  MissingParameter: "unavailable",
  UnknownParameter: "unavailable",
  InvalidAction: "unavailable",
  NoSuchVersion: "unavailable",
  UnsupportedRegion: "unavailable",
  ActionOffline: "unavailable",
  ServiceUnavailable: "unavailable",
};

/** Alone, `LimitExceeded` is the account's quota. Its sub-codes are mostly about one recipient. */
const commonKind = (code: string) => (code === "LimitExceeded" ? "out_of_credit" : kindOf(COMMON_ERRORS, code));

const envelope = z.object({
  Response: z.object({
    Error: z.object({ Code: z.string() }).nullish(),
    RequestId: z.string().optional().catch(undefined),
  }),
});

function failureIn(response: HttpResponse, failures: Record<string, FailureKind>) {
  const found = envelope.safeParse(response.body).data?.Response;
  if (!found) return statusFailure(response);
  if (!found.Error) return undefined;
  const code = found.Error.Code;
  return codedFailure(response, kindOf(failures, code) ?? commonKind(code), { code, reference: found.RequestId });
}

type TencentParts = { json?: object };

/** `what` names the options in an error. */
export function tencentAdapter(options: TencentApiOptions & Handlers<TencentParts, never, unknown>, what: string) {
  const { service, version, region, failures, ...parsed } = parseConfig(optionsSchema, options, what);
  const currentKeys = keySource(keys, parsed, what);
  const url = `${parsed.endpoint ?? `https://${service}.tencentcloudapi.com`}/`;
  const sign = tc3Signer(service, url);
  const { action } = options;

  return httpAdapter(options as Handlers<TencentParts, unknown, unknown>, {
    async prepare(parts, input, context) {
      const body = JSON.stringify(partsSchema.parse(parts).json);
      const key = await currentKeys();
      const timestamp = Math.floor(Date.now() / 1000);
      const headers: Record<string, string> = {
        authorization: sign(key, body, timestamp),
        "content-type": "application/json",
        "x-tc-action": typeof action === "string" ? action : action(input as never, context),
        "x-tc-timestamp": String(timestamp),
        "x-tc-version": version,
      };
      if (region) headers["x-tc-region"] = region;
      if (key.token) headers["x-tc-token"] = key.token;
      return { request: { method: "POST", url, headers, body, signal: context.signal }, secrets: () => [input, key] };
    },
    failureIn: (response) => failureIn(response, failures),
  });
}

/** `httpProvider` for any action of Tencent Cloud. `request` gives `{ json }`, and `response` never sees an error. */
export const tencentApi = ((options: Parameters<typeof tencentAdapter>[0]) =>
  tencentAdapter(options, "tencentApi options")) as AdapterFactory<TencentApiOptions, TencentParts>;
