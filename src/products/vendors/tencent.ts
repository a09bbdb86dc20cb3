import { z } from "zod";
import type { FailureKind } from "../../errors.js";
import { type TencentAccess, tencentAccess, tencentAdapter } from "../../http/tencent-api.js";
import { type Elements, PRODUCT_NAMES, type Product, productOf } from "../../product.js";
import { parseConfig } from "../../validate.js";
import type { BuiltInProvider } from "../adapter.js";
import {
  type CodeTable,
  conclude,
  lookUp,
  type Meaning,
  productsOption,
  vendorCode,
  vendorReference,
} from "./codes.js";
import * as means from "./meanings.js";

/** An API key that may call Tencent Cloud's FaceID service, which needs no region. */
export interface TencentOptions extends TencentAccess {
  /** Default: all six. */
  products?: readonly Product[];
}

const optionsSchema = z.strictObject({ ...tencentAccess, products: productsOption(PRODUCT_NAMES) });

const ACTIONS: Record<Product, string> = {
  id_2: "IdCardVerification",
  mobile_2: "CheckPhoneAndName",
  mobile_3: "PhoneVerification",
  card_2: "BankCard2EVerification",
  card_3: "BankCardVerification",
  card_4: "BankCard4EVerification",
};

/** The card actions number the same meanings differently: card_2's code, card_3's, card_4's. */
const CARD_RESULTS: [Meaning, number | null, number | null, number][] = [
  [means.MATCH, 0, 0, 0],
  [means.MISMATCH, -1, -1, -1], // no reason given, as in Tencent's own example of a mismatch
  [means.MISMATCH, -4, -5, -6],
  [means.UNUSABLE_CARD, -5, -6, -7], // card-not-present payment is not enabled
  [means.UNUSABLE_CARD, -6, -7, -8], // confiscated
  [means.NO_SUCH_CARD, -7, -8, -9], // invalid number
  [means.NO_SUCH_CARD, -8, -9, -10], // no issuer
  [means.UNUSABLE_CARD, -9, -10, -11], // dormant
  [means.UNUSABLE_CARD, -10, -11, -12], // fraudulent or retained
  [means.UNUSABLE_CARD, -11, -12, -13], // lost
  [means.UNUSABLE_CARD, -12, -13, -14], // expired
  [means.UNUSABLE_CARD, -13, -14, -15], // restricted
  [means.UNUSABLE_CARD, -14, -15, -16], // too many wrong PINs
  [means.NOT_THIS_CARD, -15, -16, -17], // the issuer has no such check
  [means.UNUSABLE_CARD, -18, -20, -21], // abnormal state
  [means.BAD_INPUT, -2, -2, -2], // name
  [means.BAD_INPUT, null, -3, -3], // ID number
  [means.BAD_INPUT, -3, -4, -4], // card number
  [means.BAD_INPUT, null, null, -5], // mobile
  [means.DOWN, -16, -17, -18],
  [means.NOT_THIS_PERSON, -17, -18, -19], // too many checks today
  [means.NOT_THIS_PERSON, null, -19, -20], // not a resident's ID card
];

const cardResults = (column: 1 | 2 | 3): CodeTable =>
  Object.fromEntries(CARD_RESULTS.filter((row) => row[column] !== null).map((row) => [row[column], row[0]]));

// Each action gives the same numbers other meanings: -1 is a mismatch in id_2, and no record in mobile_2.
const RESULTS: Record<Product, CodeTable> = {
  id_2: {
    "0": means.MATCH,
    "-1": means.MISMATCH,
    "-2": means.BAD_INPUT,
    "-3": means.BAD_INPUT,
    "-4": means.DOWN,
    "-5": means.NO_RECORD,
    "-6": means.DOWN,
    "-7": means.NOT_THIS_PERSON,
  },
  mobile_2: {
    "0": means.MATCH,
    "1": means.MISMATCH,
    "-1": means.NO_RECORD,
    "-2": means.DOWN,
    "-3": means.DOWN,
    "-4": means.BAD_INPUT,
    "-5": means.BAD_INPUT,
    "-6": means.NOT_THIS_PERSON,
    "-13": means.NOT_THIS_PERSON,
  },
  mobile_3: {
    "0": means.MATCH,
    "-4": means.MISMATCH,
    "-6": means.BAD_INPUT,
    "-7": means.BAD_INPUT,
    "-8": means.BAD_INPUT,
    "-9": means.NO_RECORD,
    "-11": means.DOWN,
    "-12": means.NOT_THIS_PERSON,
    "-13": means.NOT_THIS_PERSON,
  },
  card_2: cardResults(1),
  card_3: cardResults(2),
  card_4: cardResults(3),
};

const FAILURES: Record<string, FailureKind> = {
  "UnauthorizedOperation.ChargeStatusException": "out_of_credit",
  LimitExceeded: "out_of_credit",
  "FailedOperation.StsUnAuthErrError": "unauthorized",
  "FailedOperation.RequestLimitExceeded": "throttled",
  "FailedOperation.IdentityAuthLimitExceeded": "unsupported",
  InternalError: "unavailable",
};

const bodySchema = z.object({
  Response: z.object({ Result: vendorCode.optional().catch(undefined), RequestId: vendorReference }),
});

/** Tencent Cloud FaceID, for all six products. */
export function tencentIdentity(options: TencentOptions): BuiltInProvider {
  const what = "tencentIdentity options";
  return tencentAdapter(
    {
      ...parseConfig(optionsSchema, options, what),
      service: "faceid",
      version: "2018-03-01",
      action: (input: Elements) => ACTIONS[productOf(input)],
      failures: FAILURES,
      request({ name, idNumber, mobile, cardNumber }: Elements) {
        const mobileField = idNumber === undefined ? "Mobile" : "Phone";
        return { json: { IdCard: idNumber, Name: name, BankCard: cardNumber, [mobileField]: mobile } };
      },
      response(response, input: Elements) {
        const { Result: code, RequestId: reference } = bodySchema.parse(response.body).Response;
        return conclude(response, { code, meaning: lookUp(RESULTS[productOf(input)], code), reference });
      },
    },
    what,
  ) as BuiltInProvider;
}
