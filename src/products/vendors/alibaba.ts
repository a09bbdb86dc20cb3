import { z } from "zod";
import { signAcs3 } from "../../http/acs3.js";
import { credential, endpoint } from "../../http/options.js";
import { type HttpResponse, send } from "../../http/transport.js";
import { parseConfig } from "../../validate.js";
import type { IdentityProvider } from "../input.js";
import { type CodeTable, conclude, lookUp, lookUpFamily, type Reading, vendorCode, vendorReference } from "./codes.js";
import * as means from "./meanings.js";

/** An AccessKey that may call Alibaba Cloud's ID Verification (cloudauth). */
export interface AlibabaOptions {
  accessKeyId: string;
  accessKeySecret: string;
  /** Only with temporary credentials. */
  securityToken?: string;
  /** Default: `https://cloudauth.aliyuncs.com`. */
  endpoint?: string;
}

const optionsSchema = z.strictObject({
  accessKeyId: credential,
  accessKeySecret: credential,
  securityToken: credential.optional(),
  endpoint: endpoint.prefault("https://cloudauth.aliyuncs.com"),
});

const VERDICTS: CodeTable = { 1: means.MATCH, 2: means.MISMATCH, 3: ["not_found", "no"] };

const ERRORS: CodeTable = {
  // The service's codes look like HTTP statuses, and mean other things.
  400: means.BAD_INPUT,
  401: means.BAD_INPUT,
  402: means.DOWN,
  403: means.NOT_THIS_PERSON,
  405: means.NOT_THIS_PERSON,
  410: means.NO_ACCESS,
  411: means.NO_ACCESS,
  412: means.NO_CREDIT,
  500: means.DOWN_MAYBE_BILLED,
  // The gateway's.
  InvalidAccessKeyId: means.NO_ACCESS,
  InvalidSecurityToken: means.NO_ACCESS,
  InvalidTimeStamp: means.NO_ACCESS,
  SignatureDoesNotMatch: means.NO_ACCESS,
  IncompleteSignature: means.NO_ACCESS,
  SignatureNonceUsed: means.DOWN,
  InvalidApi: means.DOWN,
  ServiceUnavailable: means.DOWN,
};

/** Residence permits and permanent residents' cards. Alibaba may not cover them, and another vendor may. */
const NOT_MAINLAND = /^(8[1-3]|9)/;

const bodySchema = z.object({
  Code: vendorCode,
  RequestId: vendorReference,
  ResultObject: z.object({ BizCode: vendorCode }).optional().catch(undefined),
});

function read({ body, headers }: HttpResponse): Reading {
  // The gateway may answer in XML.
  const fields = typeof body === "string" ? { Code: /<Code>([\w.]{1,64})<\/Code>/.exec(body)?.[1] } : body;
  const found = bodySchema.safeParse(fields).data;
  if (!found) return {};
  const { Code: code, RequestId: reference, ResultObject: result } = found;
  if (code === "200") return { code: result?.BizCode, meaning: lookUp(VERDICTS, result?.BizCode), reference };
  if (!code.includes("Throttling")) return { code, meaning: lookUpFamily(ERRORS, code), reference };
  const wait = Number(headers["x-acs-retry-after"]);
  return { code, meaning: means.THROTTLED, reference, retryAfterMs: wait > 0 ? wait : undefined };
}

/** Alibaba Cloud Cloudauth: `Id2MetaVerify`, or `Mobile3MetaSimpleVerify` when there is a mobile. */
export function alibabaIdentity(options: AlibabaOptions): IdentityProvider {
  const { endpoint, ...credentials } = parseConfig(optionsSchema, options, "alibabaIdentity options");
  return {
    async call({ name, idNumber, mobile }, { signal }) {
      const request = signAcs3(credentials, {
        endpoint: `${endpoint}/`,
        action: mobile === undefined ? "Id2MetaVerify" : "Mobile3MetaSimpleVerify",
        version: "2019-03-07",
        form: { IdentifyNum: idNumber, Mobile: mobile, ParamType: "normal", UserName: name },
      });
      const response = await send({ ...request, signal });
      const reading = read(response);
      if (NOT_MAINLAND.test(idNumber) && (reading.code === "401" || reading.code === "3"))
        reading.meaning = means.NOT_THIS_PERSON;
      return conclude(response, reading, [name, idNumber, mobile, credentials]);
    },
  };
}
