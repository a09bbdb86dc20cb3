import { z } from "zod";
import { type AlibabaAccess, alibabaAccess, alibabaAdapter } from "../../http/alibaba-api.js";
import type { HttpResponse } from "../../http/message.js";
import { endpoint } from "../../http/options.js";
import { type Elements, PRODUCT_NAMES, PRODUCTS, type Product, productOf } from "../../product.js";
import { parseConfig } from "../../validate.js";
import type { BuiltInProvider } from "../adapter.js";
import {
  type CodeTable,
  conclude,
  lookUp,
  productsOption,
  type Reading,
  vendorCode,
  vendorReference,
} from "./codes.js";
import * as means from "./meanings.js";

/** An AccessKey that may call Alibaba Cloud's ID Verification (cloudauth). */
export interface AlibabaOptions extends AlibabaAccess {
  /** Default: `https://cloudauth.aliyuncs.com`. */
  endpoint?: string;
  /** Default: all six. */
  products?: readonly Product[];
}

const optionsSchema = z.strictObject({
  ...alibabaAccess,
  endpoint: endpoint.prefault("https://cloudauth.aliyuncs.com"),
  products: productsOption(PRODUCT_NAMES),
});

const ACTIONS: Record<Product, string> = {
  id_2: "Id2MetaVerify",
  mobile_2: "Mobile2MetaVerify",
  mobile_3: "Mobile3MetaSimpleVerify",
  card_2: "BankMetaVerify",
  card_3: "BankMetaVerify",
  card_4: "BankMetaVerify",
};

/** The service's codes look like HTTP statuses, and mean other things. */
const ERRORS: CodeTable = {
  400: means.BAD_INPUT,
  401: means.BAD_INPUT,
  402: means.DOWN,
  403: means.NOT_THIS_PERSON,
  405: means.NOT_THIS_PERSON,
  410: means.NO_ACCESS,
  411: means.NO_ACCESS,
  412: means.NO_CREDIT,
  500: means.DOWN_MAYBE_BILLED,
};

const VERDICTS: CodeTable = { 1: means.MATCH, 2: means.MISMATCH, 3: means.NO_RECORD };

/** For a card, `BizCode` 2 also covers lost and expired cards, so alone it is no verdict. */
const CARD_VERDICTS: CodeTable = { 1: means.MATCH, 2: means.NOT_THIS_CARD, 3: means.NOT_THIS_PERSON };

/** By `BizCode` and `SubCode`. */
const CARD_REASONS: CodeTable = {
  "2.201": means.MISMATCH,
  "2.206": means.NO_SUCH_CARD,
  "2.207": means.NO_SUCH_CARD,
  ...Object.fromEntries(
    [202, 203, 204, 205, 208, 209, 210, 211, 213, 214, 216].map((code) => [`2.${code}`, means.UNUSABLE_CARD]),
  ),
  "3.304": means.BAD_INPUT,
};

/** Residence permits and permanent residents' cards. Alibaba may not cover them, and another vendor may. */
const NOT_MAINLAND = /^(8[1-3]|9)/;

const optionalCode = vendorCode.optional().catch(undefined);
const bodySchema = z.object({
  Code: vendorCode,
  RequestId: vendorReference,
  ResultObject: z.object({ BizCode: optionalCode, SubCode: optionalCode }).optional().catch(undefined),
});

function read({ body }: HttpResponse, { idNumber = "", cardNumber }: Elements): Reading {
  const { Code, RequestId: reference, ResultObject } = bodySchema.safeParse(body).data ?? {};
  const { BizCode, SubCode } = ResultObject ?? {};
  if (Code === "200" && cardNumber) {
    const meaning = lookUp(CARD_REASONS, `${BizCode}.${SubCode}`) ?? lookUp(CARD_VERDICTS, BizCode);
    return { code: SubCode ?? BizCode, meaning, reference };
  }
  const code = Code === "200" ? BizCode : Code;
  const isUncovered = (code === "401" || code === "3") && NOT_MAINLAND.test(idNumber);
  return {
    code,
    meaning: isUncovered ? means.NOT_THIS_PERSON : lookUp(Code === "200" ? VERDICTS : ERRORS, code),
    reference,
  };
}

function request(input: Elements) {
  const { name, idNumber, mobile, cardNumber } = input;
  const form = { IdentifyNum: idNumber, Mobile: mobile, ParamType: "normal", UserName: name };
  if (!cardNumber) return { form };
  const ProductType = `BANK_CARD_${PRODUCTS[productOf(input)].elements.length}_META`;
  // In the query, as Alibaba's own SDK sends this one action.
  return { query: { ...form, BankCard: cardNumber, ProductType, VerifyMode: "VERIFY_BANK_CARD" } };
}

/** Alibaba Cloud Cloudauth, for all six products. */
export function alibabaIdentity(options: AlibabaOptions): BuiltInProvider {
  const what = "alibabaIdentity options";
  return alibabaAdapter(
    {
      ...parseConfig(optionsSchema, options, what),
      version: "2019-03-07",
      action: (input: Elements) => ACTIONS[productOf(input)],
      request,
      response: (response, input: Elements) => conclude(response, read(response, input)),
      otherStatus(response, input: Elements) {
        const reading = read(response, input);
        return reading.meaning && conclude(response, reading);
      },
    },
    what,
  ) as BuiltInProvider;
}
