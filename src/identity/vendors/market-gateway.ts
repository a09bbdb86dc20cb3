import type { HttpResponse } from "../../http/message.js";
import { isSuccess } from "../../http/status.js";
import {
  type CodeTable,
  DOWN,
  DOWN_MAYBE_BILLED,
  lookUp,
  NO_ACCESS,
  NO_CREDIT,
  type Reading,
  THROTTLED,
} from "./codes.js";

const CODES: CodeTable = {
  B403MQ: NO_CREDIT,
  B403ME: NO_CREDIT,
  USER_ARREARS: NO_CREDIT,
  B403MI: NO_ACCESS,
  A400AC: NO_ACCESS,
  A401AC: NO_ACCESS,
  A400MA: NO_ACCESS,
  I403AA: NO_ACCESS,
  A403EP: NO_ACCESS,
  A403IP: NO_ACCESS,
  // The seller is in arrears. The buyer's account is in order.
  B403MO: DOWN,
  B403OD: DOWN,
  // The options do not fit the product.
  I400MP: DOWN,
  I400IP: DOWN,
  I404DO: DOWN,
  I404NF: DOWN,
  D504CO: DOWN,
  D503BB: DOWN,
  D503CB: DOWN,
  X503BZ: DOWN,
  D504TO: DOWN_MAYBE_BILLED,
  D504RE: DOWN_MAYBE_BILLED,
  D504CS: DOWN_MAYBE_BILLED,
  X500ER: DOWN_MAYBE_BILLED,
  X504TO: DOWN_MAYBE_BILLED,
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
  return { code, meaning: code.startsWith("T429") ? THROTTLED : lookUp(CODES, code) };
}
