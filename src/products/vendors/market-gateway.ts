import type { HttpResponse } from "../../http/message.js";
import { isSuccess } from "../../http/status.js";
import { type CodeTable, lookUp, type Reading } from "./codes.js";
import * as means from "./meanings.js";

const CODES: CodeTable = {
  B403MQ: means.NO_CREDIT,
  B403ME: means.NO_CREDIT,
  USER_ARREARS: means.NO_CREDIT,
  B403MI: means.NO_ACCESS,
  A400AC: means.NO_ACCESS,
  A401AC: means.NO_ACCESS,
  A400MA: means.NO_ACCESS,
  I403AA: means.NO_ACCESS,
  A403EP: means.NO_ACCESS,
  A403IP: means.NO_ACCESS,
  // The seller is in arrears. The buyer's account is in order.
  B403MO: means.DOWN,
  B403OD: means.DOWN,
  // The options do not fit the product.
  I400MP: means.DOWN,
  I400IP: means.DOWN,
  I404DO: means.DOWN,
  I404NF: means.DOWN,
  D504CO: means.DOWN,
  D503BB: means.DOWN,
  D503CB: means.DOWN,
  X503BZ: means.DOWN,
  D504TO: means.DOWN_MAYBE_BILLED,
  D504RE: means.DOWN_MAYBE_BILLED,
  D504CS: means.DOWN_MAYBE_BILLED,
  X500ER: means.DOWN_MAYBE_BILLED,
  X504TO: means.DOWN_MAYBE_BILLED,
};

/** Older gateways send a message and no code. Those whose status alone would mislead are given today's code. */
const MESSAGES: [RegExp, string][] = [
  [/^(Api Market Subscription )?quota exhausted/i, "B403MQ"],
  [/^(Api Market Subscription|Quota) expired/i, "B403ME"],
  [/^(Api Market Subscription|Provider Account) overdue/i, "B403MO"],
  [/^User Arrears/i, "USER_ARREARS"],
  [/^(Throttled by|Too Many Requests)/i, "T429"],
  [/^Invalid AppCode/i, "A400AC"],
  [/^Need authorization/i, "A400MA"],
];

/** The error, if Alibaba's API gateway made this response and not the seller behind it. */
export function gatewayError(response: HttpResponse): Reading | undefined {
  if (isSuccess(response)) return undefined;
  const message = response.headers["x-ca-error-message"] ?? "";
  const code = response.headers["x-ca-error-code"] ?? MESSAGES.find(([pattern]) => pattern.test(message))?.[1];
  if (code === undefined) return undefined;
  return { code, meaning: code.startsWith("T429") ? means.THROTTLED : lookUp(CODES, code) };
}
