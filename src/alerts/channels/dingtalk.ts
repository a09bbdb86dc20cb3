import { createHmac } from "node:crypto";
import { z } from "zod";
import { credential, httpUrl } from "../../http/options.js";
import { parseConfig } from "../../validate.js";
import type { BuiltInChannel, ServiceRefusal } from "./delivery.js";
import { codedFailure, inert, keyword, robotChannel } from "./robot.js";
import { type LanguageOption, language } from "./text.js";

/** What a DingTalk group shows when a custom robot is added to it. */
export interface DingtalkOptions extends LanguageOption {
  /** The robot's webhook address, with its `access_token`. */
  url: string;
  /** The robot's signing secret (`SEC...`), if it demands a signature. */
  secret?: string;
  /** The robot's keyword, if it demands one. */
  keyword?: string;
}

const schema = z.strictObject({ url: httpUrl, secret: credential.optional(), keyword, language });

const BLOCKED: ServiceRefusal = { why: "the robot is blocked for sending too fast", retryAfterMs: 605_000 };
const UNKNOWN: ServiceRefusal = { why: "no robot has this access token" };
const CONTENT: ServiceRefusal = { why: "the content was refused" };
const CODES: Record<number, ServiceRefusal> = {
  [-1]: { why: "the service is busy" },
  90030: { why: "the webhook's call allowance is spent", retryAfterMs: 3_600_000 },
  130101: BLOCKED,
  300005: UNKNOWN,
  310000: { why: "the robot's signature, keyword or IP address check failed" },
  400013: { why: "the group was dissolved" },
  400101: UNKNOWN,
  400102: { why: "the robot is disabled" },
  400106: UNKNOWN,
  410100: BLOCKED,
  430101: CONTENT,
  430102: CONTENT,
  430103: CONTENT,
  430104: CONTENT,
  660026: { why: "too many messages", retryAfterMs: 60_000 },
};

/** Alerts to a DingTalk group's custom robot, mentioning the contact's mobile. */
export function dingtalk(options: DingtalkOptions): BuiltInChannel {
  const { url, secret, ...wording } = parseConfig(schema, options, "dingtalk options");

  function signedUrl(): string {
    if (!secret) return url;
    const signed = new URL(url);
    const timestamp = String(Date.now());
    signed.searchParams.set("timestamp", timestamp);
    signed.searchParams.set("sign", createHmac("sha256", secret).update(`${timestamp}\n${secret}`).digest("base64"));
    return signed.href;
  }

  return robotChannel({
    ...wording,
    service: "DingTalk",
    identity: new URL(url).searchParams.get("access_token") ?? url,
    // The service allows 20 messages a minute and 20,000 bytes.
    intervalMs: 3300,
    limit: { of: "body", bytes: 19_000 },
    escape: inert,
    mentions: true,
    request: (content, atMobiles) => ({
      url: signedUrl(),
      payload: { msgtype: "text", text: { content }, at: { atMobiles, isAtAll: false } },
    }),
    failure: codedFailure("DingTalk", "errcode", CODES),
  });
}
