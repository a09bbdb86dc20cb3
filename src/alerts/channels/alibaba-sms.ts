import { z } from "zod";
import { ProviderError } from "../../errors.js";
import { type AlibabaAccess, alibabaAccess, alibabaAdapter } from "../../http/alibaba-api.js";
import type { HttpResponse } from "../../http/message.js";
import { credential, endpoint } from "../../http/options.js";
import { isSuccess, statusFailure } from "../../http/status.js";
import { callable, parseConfig } from "../../validate.js";
import type { Alert, Language } from "../alert.js";
import { ChannelError } from "../channel.js";
import { eventName, flatten, formatTime } from "../message.js";
import { type BuiltInChannel, pacedChannel, refused, type ServiceRefusal } from "./delivery.js";
import { cut, type LanguageOption, language, languageOf, mobileOf, namesOf, runLength } from "./text.js";

/** The variables that a template may use. One that does not apply to an alert is `-`. */
export type SmsVariables = Record<"name" | "event" | "used" | "limit" | "resets" | "runs_out", string>;

/** Text messages need a sender name and a template that Alibaba Cloud has approved. */
export interface AlibabaSmsOptions extends AlibabaAccess, LanguageOption {
  /** An approved sender name. */
  signName: string;
  /** An approved template, such as `SMS_123456789`. */
  templateCode: string;
  /** For a template whose variables have other names. */
  templateParams?(variables: SmsVariables, alert: Alert): Record<string, string>;
  /** Gets the alerts of rows that have no usable `contactMobile`. */
  fallbackTo?: string;
  /** Default: `https://dysmsapi.aliyuncs.com`. */
  endpoint?: string;
}

const schema = z.strictObject({
  ...alibabaAccess,
  signName: z.string().trim().min(1).max(100),
  templateCode: credential,
  templateParams: callable<NonNullable<AlibabaSmsOptions["templateParams"]>>().optional(),
  fallbackTo: z.string().refine(mobileOf, "must be one mobile number").optional(),
  endpoint: endpoint.default("https://dysmsapi.aliyuncs.com"),
  language,
});

const WHAT = "alibabaSms options";
const SERVICE = "Alibaba SMS";
const MAX_VARIABLE_LENGTH = 35;
/** A number gets 50 messages a day. More alerts than this in a row, of one kind for one number, go as one summary. */
const MAX_SEPARATE = 5;

const CAPPED: ServiceRefusal = { why: "the account's sending cap is reached", retryAfterMs: 3_600_000 };
const NO_BALANCE: ServiceRefusal = { why: "the account has no balance" };
const NOT_ACTIVATED: ServiceRefusal = { why: "the account has not activated SMS" };
const BAD_SENDER: ServiceRefusal = { why: "the sender name is not approved" };
const THROTTLED: ServiceRefusal = { why: "too many requests", retryAfterMs: 5000 };
const CODES = new Map<string | undefined, ServiceRefusal>([
  ["InvalidAccessKeyId.NotFound", { why: "the access key is unknown" }],
  ["SignatureDoesNotMatch", { why: "the access key's secret is wrong" }],
  ["isp.RAM_PERMISSION_DENY", { why: "the access key may not send SMS" }],
  ["isp.SYSTEM_ERROR", { why: "the service has a fault" }],
  ["isv.ACCOUNT_ABNORMAL", { why: "the account is suspended" }],
  ["isv.ACCOUNT_NOT_EXISTS", { why: "the account does not exist" }],
  ["isv.AMOUNT_NOT_ENOUGH", NO_BALANCE],
  ["isv.BLACK_KEY_CONTROL_LIMIT", { why: "a variable holds a forbidden word", permanent: true }],
  // Only this number is over its limit, so the channel goes on.
  ["isv.BUSINESS_LIMIT_CONTROL", { why: "too many messages to this number" }],
  ["isv.DAY_LIMIT_CONTROL", CAPPED],
  ["isv.DENY_IP_RANGE", { why: "this IP address is not allowed" }],
  ["isv.INVALID_JSON_PARAM", { why: "the template's variables are malformed" }],
  ["isv.INVALID_PARAMETERS", { why: "an option is malformed" }],
  ["isv.MOBILE_NUMBER_ILLEGAL", { why: "the number is not valid", permanent: true }],
  ["isv.MONTH_LIMIT_CONTROL", CAPPED],
  ["isv.OUT_OF_SERVICE", NO_BALANCE],
  ["isv.PARAM_LENGTH_LIMIT", { why: "a variable is too long", permanent: true }],
  ["isv.PARAM_NOT_SUPPORT_URL", { why: "a variable looks like a URL", permanent: true }],
  ["isv.PRODUCT_UN_SUBSCRIPT", NOT_ACTIVATED],
  ["isv.PRODUCT_UNSUBSCRIBE", NOT_ACTIVATED],
  ["isv.SMS_CONTENT_ILLEGAL", { why: "the content was refused", permanent: true }],
  ["isv.SMS_SIGN_ILLEGAL", BAD_SENDER],
  ["isv.SMS_SIGNATURE_ILLEGAL", BAD_SENDER],
  ["isv.SMS_TEMPLATE_ILLEGAL", { why: "the template is not approved" }],
  ["isv.TEMPLATE_MISSING_PARAMETERS", { why: "the template has a variable that was not given" }],
]);

const answer = z.object({ Code: z.string() });

function checkAccepted(response: HttpResponse): true {
  const code = answer.safeParse(response.body).data?.Code;
  if (code === "OK" && isSuccess(response)) return true;
  throw statusFailure(response, { code });
}

/** The failure's code is already known to hold no key and no number. */
function channelError({ status, code, retryAfterMs }: ProviderError): ChannelError {
  if (status === undefined) return new ChannelError(`${SERVICE} did not answer (${code})`);
  const known = code?.includes("Throttling") ? THROTTLED : CODES.get(code);
  const headers: HttpResponse["headers"] =
    retryAfterMs === undefined ? {} : { "retry-after": String(retryAfterMs / 1000) };
  return refused(SERVICE, { status, headers, body: undefined }, code, known);
}

function variablesOf(alerts: readonly [Alert, ...Alert[]], language: Language): SmsVariables {
  const [{ type, used, limit, resetsAt, runsOutAt, timeZone }] = alerts;
  return {
    // Alibaba refuses a value that looks like a domain or an IP address.
    name: namesOf(alerts, language, MAX_VARIABLE_LENGTH).replaceAll(".", "_"),
    event: eventName(type, language),
    used: String(used ?? "-"),
    limit: String(limit ?? "-"),
    resets: resetsAt ? formatTime(resetsAt, timeZone) : "-",
    runs_out: runsOutAt ? formatTime(runsOutAt, timeZone) : "-",
  };
}

const fitted = (value: string) => cut(flatten(String(value)), (text) => text.length <= MAX_VARIABLE_LENGTH);

/** Alerts by Alibaba Cloud SMS, through an approved template, to the row's `contactMobile`. */
export function alibabaSms(options: AlibabaSmsOptions): BuiltInChannel {
  const { signName, templateCode, templateParams, fallbackTo, language, ...access } = parseConfig(
    schema,
    options,
    WHAT,
  );
  const api = alibabaAdapter(
    {
      ...access,
      version: "2017-05-25",
      action: "SendSms",
      request: (query: object) => ({ query }),
      response: checkAccepted,
      otherStatus: checkAccepted,
    },
    WHAT,
  );
  const recipientOf = ({ contact }: Alert) => (mobileOf(contact.mobile) ?? mobileOf(fallbackTo))?.replace("+", "");

  return pacedChannel({
    service: "sms",
    identity: access.accessKeyId ?? signName,
    intervalMs: 100,
    fit(alerts) {
      const alike = runLength(alerts, (alert) => recipientOf(alert)?.concat(alert.type));
      return alike > MAX_SEPARATE ? alike : 1;
    },
    async send(alerts, signal) {
      const [first] = alerts;
      const to = recipientOf(first);
      if (!to) throw new ChannelError("The row has no usable contactMobile", { permanent: true });
      const variables = variablesOf(alerts, languageOf(first, language));
      const params = Object.entries(templateParams?.(variables, first) ?? variables);
      const query = {
        PhoneNumbers: to,
        SignName: signName,
        TemplateCode: templateCode,
        TemplateParam: JSON.stringify(Object.fromEntries(params.map(([name, value]) => [name, fitted(value)]))),
        OutId: first.id,
      };
      try {
        await api.call(query, { signal, requestId: first.id });
      } catch (error) {
        throw error instanceof ProviderError ? channelError(error) : error;
      }
    },
  });
}
