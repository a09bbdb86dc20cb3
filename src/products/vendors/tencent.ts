import { z } from "zod";
import { credential, endpoint } from "../../http/options.js";
import { tc3Signer } from "../../http/tc3.js";
import { send } from "../../http/transport.js";
import { parseConfig } from "../../validate.js";
import type { IdentityProvider } from "../input.js";
import { type CodeTable, conclude, lookUp, lookUpFamily, type Reading, vendorCode, vendorReference } from "./codes.js";
import * as means from "./meanings.js";

/** An API key that may call Tencent Cloud's FaceID service. */
export interface TencentOptions {
  secretId: string;
  secretKey: string;
  /** Only with temporary credentials. */
  token?: string;
  /** Such as `ap-guangzhou`. The service does not need one. */
  region?: string;
  /** Default: `https://faceid.tencentcloudapi.com`. */
  endpoint?: string;
}

const optionsSchema = z.strictObject({
  secretId: credential,
  secretKey: credential,
  token: credential.optional(),
  region: z
    .string()
    .regex(/^[a-z0-9-]{1,64}$/, "must be a region such as ap-guangzhou")
    .optional(),
  endpoint: endpoint.prefault("https://faceid.tencentcloudapi.com"),
});

// The two actions give the same numbers different meanings: -4 is an outage in one and a mismatch in the other.
const ID_CARD_RESULTS: CodeTable = {
  "0": means.MATCH,
  "-1": means.MISMATCH,
  "-2": means.BAD_INPUT,
  "-3": means.BAD_INPUT,
  "-4": means.DOWN,
  "-5": ["not_found", "no"],
  "-6": means.DOWN,
  "-7": means.NOT_THIS_PERSON,
};

const PHONE_RESULTS: CodeTable = {
  "0": means.MATCH,
  "-4": means.MISMATCH,
  "-6": means.BAD_INPUT,
  "-7": means.BAD_INPUT,
  "-8": means.BAD_INPUT,
  "-9": ["not_found", "no"],
  "-11": means.DOWN,
  "-12": means.NOT_THIS_PERSON,
  "-13": means.NOT_THIS_PERSON,
};

const ERRORS: CodeTable = {
  "UnauthorizedOperation.Arrears": means.NO_CREDIT,
  "UnauthorizedOperation.ChargeStatusException": means.NO_CREDIT,
  UnauthorizedOperation: means.NO_ACCESS,
  AuthFailure: means.NO_ACCESS,
  "FailedOperation.StsUnAuthErrError": means.NO_ACCESS,
  RequestLimitExceeded: means.THROTTLED,
  "FailedOperation.RequestLimitExceeded": means.THROTTLED,
  "FailedOperation.IdentityAuthLimitExceeded": means.NOT_THIS_PERSON,
  IpNotInWhitelist: means.NO_ACCESS,
  IpInBlacklist: means.NO_ACCESS,
  LimitExceeded: means.NO_CREDIT,
  // These fault the request's form, not the person.
  InvalidParameter: means.DOWN,
  InvalidParameterValue: means.DOWN,
  UnsupportedRegion: means.DOWN,
  ActionOffline: means.DOWN,
  MissingParameter: means.DOWN,
  UnknownParameter: means.DOWN,
  InvalidAction: means.DOWN,
  NoSuchVersion: means.DOWN,
  InternalError: means.DOWN,
  ServiceUnavailable: means.DOWN,
  "FailedOperation.UnKnown": means.DOWN_MAYBE_BILLED,
  "FailedOperation.DecryptSystemError": means.DOWN_MAYBE_BILLED,
};

const bodySchema = z.object({
  Response: z.object({
    Result: vendorCode.nullish(),
    Error: z.object({ Code: z.string() }).nullish(),
    RequestId: vendorReference,
  }),
});

function read(body: unknown, results: CodeTable): Reading {
  const found = bodySchema.safeParse(body).data?.Response;
  const reference = found?.RequestId;
  if (found?.Error) return { code: found.Error.Code, meaning: lookUpFamily(ERRORS, found.Error.Code), reference };
  const code = found?.Result ?? undefined;
  return { code, meaning: lookUp(results, code), reference };
}

/** Tencent Cloud FaceID: `IdCardVerification`, or `PhoneVerification` when there is a mobile. */
export function tencentIdentity(options: TencentOptions): IdentityProvider {
  const { secretId, secretKey, token, region, endpoint } = parseConfig(
    optionsSchema,
    options,
    "tencentIdentity options",
  );
  const url = `${endpoint}/`;
  const sign = tc3Signer(secretId, secretKey, "faceid", url);
  return {
    async call({ name, idNumber, mobile }, { signal }) {
      const body = JSON.stringify({ IdCard: idNumber, Name: name, Phone: mobile });
      const timestamp = Math.floor(Date.now() / 1000);
      const headers: Record<string, string> = {
        authorization: sign(body, timestamp),
        "content-type": "application/json",
        "x-tc-action": mobile === undefined ? "IdCardVerification" : "PhoneVerification",
        "x-tc-timestamp": String(timestamp),
        "x-tc-version": "2018-03-01",
      };
      if (region) headers["x-tc-region"] = region;
      if (token) headers["x-tc-token"] = token;
      const response = await send({ method: "POST", url, headers, body, signal });
      const reading = read(response.body, mobile === undefined ? ID_CARD_RESULTS : PHONE_RESULTS);
      return conclude(response, reading, [name, idNumber, mobile, secretId, secretKey, token]);
    },
  };
}
