import { createHmac } from "node:crypto";
import { z } from "zod";
import { credential, httpUrl } from "../../http/options.js";
import { parseConfig } from "../../validate.js";
import type { BuiltInChannel, ServiceRefusal } from "./delivery.js";
import { codedFailure, inert, keyword, robotChannel } from "./robot.js";
import { type LanguageOption, language } from "./text.js";

/** What a Feishu or Lark group shows when a custom bot is added to it. */
export interface FeishuOptions extends LanguageOption {
  /** The bot's webhook address, on Feishu or Lark. */
  url: string;
  /** The bot's signing secret, if it demands a signature. */
  secret?: string;
  /** The bot's keyword, if it demands one. */
  keyword?: string;
}

const schema = z.strictObject({ url: httpUrl, secret: credential.optional(), keyword, language });

const THROTTLED: ServiceRefusal = { why: "too many messages", retryAfterMs: 20_000 };
const CODES: Record<number, ServiceRefusal> = {
  9499: { why: "the request was malformed" },
  11232: THROTTLED,
  19021: { why: "the signature is wrong, or the clock is off" },
  19022: { why: "this IP address is not allowed" },
  19024: { why: "the bot's keyword is missing" },
  99991400: THROTTLED,
};

/** 9499 stands for a bad body and for throttling, and only `msg` tells which. */
const saysThrottled = z.object({ msg: z.string().regex(/too many request/i) });
const failure = codedFailure("Feishu", "code", CODES);
const throttledFailure = codedFailure("Feishu", "code", { ...CODES, 9499: THROTTLED });

/** Unlike DingTalk's: the text is the key, the message is empty, and the time is in seconds. */
function signature(secret: string) {
  const timestamp = String(Math.floor(Date.now() / 1000));
  return { timestamp, sign: createHmac("sha256", `${timestamp}\n${secret}`).digest("base64") };
}

/** Alerts to a Feishu or Lark group's custom bot. */
export function feishu(options: FeishuOptions): BuiltInChannel {
  const { url, secret, ...wording } = parseConfig(schema, options, "feishu options");
  return robotChannel({
    ...wording,
    service: "Feishu",
    identity: new URL(url).pathname,
    // The service allows 100 messages a minute, 5 a second and 20 KB.
    intervalMs: 700,
    limit: { of: "body", bytes: 19_000 },
    escape: inert,
    request: (text) => ({ url, payload: { ...(secret && signature(secret)), msg_type: "text", content: { text } } }),
    failure: (response) => (saysThrottled.safeParse(response.body).success ? throttledFailure : failure)(response),
  });
}
