import { z } from "zod";
import { encodeFields, FORM } from "../../http/encode.js";
import { credential, endpoint } from "../../http/options.js";
import { send } from "../../http/transport.js";
import { parseConfig } from "../../validate.js";
import type { BuiltInProvider } from "../adapter.js";
import {
  type CodeTable,
  conclude,
  lookUp,
  productsOption,
  type Reading,
  requireProduct,
  vendorCode,
  vendorReference,
} from "./codes.js";
import * as means from "./meanings.js";

/** The key of Juhe's two-element ID card product. */
export interface JuheOptions {
  key: string;
  /** Default: `https://op.juhe.cn`. */
  endpoint?: string;
  products?: readonly "id_2"[];
}

const optionsSchema = z.strictObject({
  key: credential,
  endpoint: endpoint.prefault("https://op.juhe.cn"),
  products: productsOption(["id_2"]),
});

const VERDICTS: CodeTable = { 1: means.MATCH, 2: means.MISMATCH };

const ERRORS: CodeTable = {
  // Failed queries are free, but whether "no such record" counts as one is not published.
  210301: ["not_found", "maybe"],
  210302: means.DOWN,
  210303: means.DOWN,
  210304: means.BAD_INPUT,
  210305: means.DOWN,
  210306: means.BAD_INPUT,
  10001: means.NO_ACCESS,
  10002: means.NO_ACCESS,
  10003: means.NO_ACCESS,
  10004: means.NO_ACCESS,
  10005: means.NO_ACCESS,
  10007: means.NO_ACCESS,
  10008: means.NO_ACCESS,
  10009: means.NO_ACCESS,
  10011: means.THROTTLED,
  10012: means.NO_CREDIT,
  10013: means.NO_CREDIT,
  10014: means.DOWN_MAYBE_BILLED,
  10020: means.DOWN,
  10021: means.NO_ACCESS,
};

const bodySchema = z.object({
  error_code: vendorCode,
  result: z.object({ res: vendorCode, orderid: vendorReference }).optional().catch(undefined),
});

function read(body: unknown): Reading {
  const { error_code: code, result } = bodySchema.safeParse(body).data ?? {};
  if (code !== "0") return { code, meaning: lookUp(ERRORS, code) };
  return { code: result?.res, meaning: lookUp(VERDICTS, result?.res), reference: result?.orderid };
}

/** Juhe's ID card check. It offers `id_2` only. */
export function juheIdentity(options: JuheOptions): BuiltInProvider {
  const { key, endpoint, products } = parseConfig(optionsSchema, options, "juheIdentity options");
  const url = `${endpoint}/idcard/query`;
  return {
    products,
    async call(input, { signal }) {
      requireProduct(products, input);
      const { name, idNumber } = input;
      // A form, where the vendor's sample has a query: proxies log URLs.
      const body = encodeFields({ key, idcard: idNumber, realname: name, orderid: 1 });
      const response = await send({ method: "POST", url, headers: { "content-type": FORM }, body, signal });
      return conclude(response, read(response.body), [name, idNumber, key]);
    },
  };
}
