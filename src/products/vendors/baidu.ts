import { z } from "zod";
import { credential, endpoint } from "../../http/options.js";
import { send } from "../../http/transport.js";
import { parseConfig } from "../../validate.js";
import type { BuiltInProvider } from "../adapter.js";
import { baiduTokens } from "./baidu-token.js";
import {
  type CodeTable,
  conclude,
  lookUp,
  productsOption,
  requireProduct,
  vendorCode,
  vendorReference,
} from "./codes.js";
import * as means from "./meanings.js";

/** The keys of a Baidu AI Cloud application. The adapter trades them for access tokens. */
export interface BaiduOptions {
  apiKey: string;
  secretKey: string;
  /** Default: `https://aip.baidubce.com`. */
  endpoint?: string;
  products?: readonly "id_2"[];
}

const optionsSchema = z.strictObject({
  apiKey: credential,
  secretKey: credential,
  endpoint: endpoint.prefault("https://aip.baidubce.com"),
  products: productsOption(["id_2"]),
});

const STALE_TOKEN: CodeTable = { 100: means.NO_ACCESS, 110: means.NO_ACCESS, 111: means.NO_ACCESS };

const CODES: CodeTable = {
  0: means.MATCH,
  // A wrong name, or a number that Baidu does not know.
  222351: ["mismatch", "yes", "ambiguous"],
  222354: ["not_found", "maybe"],
  // About the police photo, and no verdict on the name.
  222350: ["unsupported", "maybe"],
  222355: ["unsupported", "maybe"],
  222022: means.BAD_INPUT,
  222023: means.BAD_INPUT,
  222352: means.BAD_INPUT,
  222353: means.BAD_INPUT,
  222360: ["rejected", "maybe"],
  222361: means.DOWN_MAYBE_BILLED,
  ...Object.fromEntries(Array.from({ length: 16 }, (_, index) => [222901 + index, means.DOWN_MAYBE_BILLED])),
  2: means.DOWN,
  4: means.DOWN,
  6: means.NO_ACCESS,
  17: means.NO_CREDIT,
  18: means.THROTTLED,
  19: means.NO_CREDIT,
  ...STALE_TOKEN,
};

const bodySchema = z.object({ error_code: vendorCode, log_id: vendorReference });

/** Baidu AI `person/idmatch`. It offers `id_2` only. */
export function baiduIdentity(options: BaiduOptions): BuiltInProvider {
  const { apiKey, secretKey, endpoint, products } = parseConfig(optionsSchema, options, "baiduIdentity options");
  const tokens = baiduTokens(endpoint, apiKey, secretKey);

  async function check(body: string, signal: AbortSignal) {
    const token = await tokens.get(signal);
    const url = `${endpoint}/rest/2.0/face/v3/person/idmatch?access_token=${encodeURIComponent(token)}`;
    const response = await send({ method: "POST", url, headers: { "content-type": "application/json" }, body, signal });
    const { error_code: code, log_id: reference } = bodySchema.safeParse(response.body).data ?? {};
    const stale = lookUp(STALE_TOKEN, code) !== undefined;
    if (stale) tokens.discard(token);
    return { token, response, code, reference, stale };
  }

  return {
    products,
    async call(input, { signal }) {
      requireProduct(products, input);
      const { name, idNumber } = input;
      const body = JSON.stringify({ id_card_number: idNumber, name });
      const first = await check(body, signal);
      // A refused token means that no check was made or billed, so one more request is safe.
      const { token, response, code, reference } = first.stale ? await check(body, signal) : first;
      const secrets = [name, idNumber, apiKey, secretKey, token];
      return conclude(response, { code, meaning: lookUp(CODES, code), reference }, secrets);
    },
  };
}
