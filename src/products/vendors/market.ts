import { z } from "zod";
import { FAILURE_KINDS, type FailureKind } from "../../errors.js";
import { encodeFields, FORM } from "../../http/encode.js";
import { credential, endpoint } from "../../http/options.js";
import { isSuccess } from "../../http/status.js";
import { type HttpResponse, send } from "../../http/transport.js";
import { parseConfig } from "../../validate.js";
import type { IdentityProvider } from "../input.js";
import { type CodeTable, conclude, lookUp, type Reading, requireElements, vendorCode } from "./codes.js";
import { gatewayError } from "./market-gateway.js";

/** One of a seller's codes, or several. `1` and `"1"` are the same; `"01"` is another. */
type Codes = string | number | readonly (string | number)[];

/** One seller's protocol, copied from the product's listing. */
export interface AlibabaMarketOptions {
  appCode: string;
  /** The product's base URL, from its listing. */
  endpoint: string;
  /** The product's path, such as `/eid/check`. */
  path?: string;
  /** Default: POST. */
  method?: "GET" | "POST";
  /** Where the parameters go. Default: `query` for GET, `form` for POST. */
  sendAs?: "form" | "query" | "json";
  /** The product's parameter names. Naming `mobile` makes it a three-element product. */
  fields: { name: string; idNumber: string; mobile?: string };
  /** The field that says the call worked, and its value when it did. It may be the verdict's own field. */
  success: { field: string; value: Codes };
  /** Where the verdict is, as a dotted path, and what its values mean. There is no default: sellers disagree. */
  verdict: { field: string; match: Codes; mismatch: Codes; notFound?: Codes };
  /** What other values of the `success` field mean. */
  failures?: Record<string, FailureKind>;
}

const code = z.union([z.string().min(1), z.number()]);
const codes = z
  .union([code, z.array(code).min(1)], { error: "must be the seller's code, or a list of them" })
  .transform((value) => [value].flat().map(String));
const path = z
  .string()
  .regex(/^[^.]+(\.[^.]+)*$/, "must be a field's path, such as result.res")
  .transform((field) => field.split("."));
const parameter = z.string().min(1);
const distinct = (values: (string | undefined)[]) => new Set(values).size === values.length;

const optionsSchema = z
  .strictObject({
    appCode: credential,
    endpoint,
    path: z
      .string()
      .regex(/^\/[^?#\s]*$/, "must start with / and have no query")
      .optional(),
    method: z.enum(["GET", "POST"]).default("POST"),
    sendAs: z.enum(["form", "query", "json"]).optional(),
    fields: z
      .strictObject({ name: parameter, idNumber: parameter, mobile: parameter.optional() })
      .refine(({ name, idNumber, mobile }) => distinct([name, idNumber, mobile]), "must be different names"),
    success: z.strictObject(
      { field: path, value: codes },
      {
        error: ({ input }) =>
          input ? undefined : "must be stated, or a failed call's leftover value could pass for a verdict",
      },
    ),
    verdict: z
      .strictObject(
        { field: path, match: codes, mismatch: codes, notFound: codes.optional() },
        { error: ({ input }) => (input ? undefined : "must be stated, because sellers use 1 for opposite verdicts") },
      )
      .refine(({ match, mismatch, notFound = [] }) => distinct([...match, ...mismatch, ...notFound]), {
        message: "gives one value two meanings",
        when: ({ issues }) => issues.length === 0,
      }),
    failures: z.record(z.string(), z.enum(FAILURE_KINDS)).default({}),
  })
  .refine(({ method, sendAs = "query" }) => method === "POST" || sendAs === "query", {
    path: ["sendAs"],
    message: "must be query for GET",
  });

function codeAt(body: unknown, field: string[]): string | undefined {
  let value = body;
  for (const key of field) {
    value = typeof value === "object" && value !== null ? lookUp(value as Record<string, unknown>, key) : undefined;
  }
  return typeof value === "boolean" ? String(value) : vendorCode.safeParse(value).data;
}

/** A product bought on Alibaba Cloud Market and called with an APPCODE. Its listing gives the options. */
export function alibabaMarket(options: AlibabaMarketOptions): IdentityProvider {
  const parsed = parseConfig(optionsSchema, options, "alibabaMarket options");
  const { appCode, method, fields, success, verdict, failures } = parsed;
  const sendAs = parsed.sendAs ?? (method === "GET" ? "query" : "form");
  const url = parsed.endpoint + (parsed.path ?? "");
  const headers: Record<string, string> = { authorization: `APPCODE ${appCode}` };
  if (sendAs !== "query") headers["content-type"] = `${sendAs === "json" ? "application/json" : FORM}; charset=UTF-8`;

  const verdicts: CodeTable = Object.fromEntries([
    ...verdict.match.map((value) => [value, ["match", "yes"]]),
    ...verdict.mismatch.map((value) => [value, ["mismatch", "yes"]]),
    ...(verdict.notFound ?? []).map((value) => [value, ["not_found", "yes"]]),
  ]);

  function read(response: HttpResponse): Reading {
    const status = codeAt(response.body, success.field);
    if (success.value.some((value) => value === status)) {
      const code = codeAt(response.body, verdict.field);
      return { code, meaning: lookUp(verdicts, code) };
    }
    const kind = lookUp(failures, status);
    return { code: status, meaning: kind && [kind, isSuccess(response) ? "maybe" : "no"] };
  }

  return {
    async call({ name, idNumber, mobile }, { signal }) {
      requireElements(mobile, fields.mobile !== undefined);
      const values = {
        [fields.name]: name,
        [fields.idNumber]: idNumber,
        ...(fields.mobile && { [fields.mobile]: mobile }),
      };
      const text = sendAs === "json" ? JSON.stringify(values) : encodeFields(values);
      const target = sendAs === "query" ? { url: `${url}?${text}` } : { url, body: text };
      const response = await send({ method, headers, signal, ...target });
      const reference = response.headers["x-ca-request-id"];
      const reading: Reading = { ...(gatewayError(response) ?? read(response)), reference };
      // The id shows that the gateway answered, and it deducts a call exactly when the status is 200.
      if (reference) reading.billed = response.status === 200 ? "yes" : "no";
      return conclude(response, reading, [name, idNumber, mobile, appCode]);
    },
  };
}
