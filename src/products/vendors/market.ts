import { z } from "zod";
import { FAILURE_KINDS, type FailureKind } from "../../errors.js";
import { encodeFields, FORM } from "../../http/encode.js";
import { credential, endpoint } from "../../http/options.js";
import { isSuccess } from "../../http/status.js";
import { type HttpResponse, send } from "../../http/transport.js";
import { type ElementName, PRODUCT_NAMES, PRODUCTS, type Product, productOf } from "../../product.js";
import { parseConfig } from "../../validate.js";
import type { BuiltInProvider } from "../adapter.js";
import { conclude, lookUp, type Meaning, type Reading, requireProduct, vendorCode } from "./codes.js";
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
  /** The seller's parameter name for each element that it checks. */
  fields: { name: string; idNumber?: string; mobile?: string; cardNumber?: string };
  /** Default: the one product that has the elements in `fields`. List others if the seller takes fewer too. */
  products?: readonly Product[];
  /** The field that says the call worked, and its value when it did. It may be the verdict's own field. */
  success: { field: string; value: Codes };
  /** Where the verdict is, as a dotted path, and what its values mean. There is no default: sellers disagree. */
  verdict: {
    field: string;
    match: Codes;
    mismatch: Codes;
    notFound?: Codes;
    unusableCard?: Codes;
    unsupported?: Codes;
  };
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
      .strictObject({
        name: parameter,
        idNumber: parameter.optional(),
        mobile: parameter.optional(),
        cardNumber: parameter.optional(),
      })
      .refine((fields) => distinct(Object.values(fields).filter(Boolean)), "must be different names"),
    products: z.array(z.enum(PRODUCT_NAMES)).min(1).optional(),
    success: z.strictObject(
      { field: path, value: codes },
      {
        error: ({ input }) =>
          input ? undefined : "must be stated, or a failed call's leftover value could pass for a verdict",
      },
    ),
    verdict: z
      .strictObject(
        {
          field: path,
          match: codes,
          mismatch: codes,
          notFound: codes.optional(),
          unusableCard: codes.optional(),
          unsupported: codes.optional(),
        },
        { error: ({ input }) => (input ? undefined : "must be stated, because sellers use 1 for opposite verdicts") },
      )
      .refine(({ field: _, ...values }) => distinct(Object.values(values).flatMap((listed) => listed ?? [])), {
        message: "gives one value two meanings",
        when: ({ issues }) => issues.length === 0,
      }),
    failures: z.record(z.string(), z.enum(FAILURE_KINDS)).default({}),
  })
  .refine(({ method, sendAs = "query" }) => method === "POST" || sendAs === "query", {
    path: ["sendAs"],
    message: "must be query for GET",
  })
  .transform((options) => ({ ...options, products: options.products ?? [productOf(options.fields)] }))
  .refine(
    ({ fields, products }) => products.every((name) => PRODUCTS[name].elements.every((element) => fields[element])),
    {
      path: ["fields"],
      message: "must name a parameter for each element of the product",
      when: ({ issues }) => issues.length === 0,
    },
  );

function codeAt(body: unknown, field: string[]): string | undefined {
  let value = body;
  for (const key of field) {
    value = typeof value === "object" && value !== null ? lookUp(value as Record<string, unknown>, key) : undefined;
  }
  return typeof value === "boolean" ? String(value) : vendorCode.safeParse(value).data;
}

/** A product bought on Alibaba Cloud Market and called with an APPCODE. Its listing gives the options. */
export function alibabaMarket(options: AlibabaMarketOptions): BuiltInProvider {
  const parsed = parseConfig(optionsSchema, options, "alibabaMarket options");
  const { appCode, method, fields, products, success, verdict, failures } = parsed;
  const sendAs = parsed.sendAs ?? (method === "GET" ? "query" : "form");
  const url = parsed.endpoint + (parsed.path ?? "");
  const headers: Record<string, string> = { authorization: `APPCODE ${appCode}` };
  if (sendAs !== "query") headers["content-type"] = `${sendAs === "json" ? "application/json" : FORM}; charset=UTF-8`;

  const { match, mismatch, notFound, unusableCard, unsupported } = verdict;
  const results = Object.entries({ match, mismatch, not_found: notFound, unusable_card: unusableCard, unsupported });
  const verdicts = Object.fromEntries(
    results.flatMap(([result, values = []]) => values.map((value) => [value, [result, "yes"] as Meaning])),
  );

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
    products,
    async call(input, { signal }) {
      requireProduct(products, input);
      const elements: readonly ElementName[] = PRODUCTS[productOf(input)].elements;
      const values = Object.fromEntries(elements.map((element) => [fields[element], input[element]]));
      const text = sendAs === "json" ? JSON.stringify(values) : encodeFields(values);
      const target = sendAs === "query" ? { url: `${url}?${text}` } : { url, body: text };
      const response = await send({ method, headers, signal, ...target });
      const reference = response.headers["x-ca-request-id"];
      const reading: Reading = { ...(gatewayError(response) ?? read(response)), reference };
      // The id shows that the gateway answered, and it deducts a call exactly when the status is 200.
      if (reference) reading.billed = response.status === 200 ? "yes" : "no";
      return conclude(response, reading, [values, appCode]);
    },
  };
}
