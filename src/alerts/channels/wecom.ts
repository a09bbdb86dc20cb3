import { z } from "zod";
import { httpUrl } from "../../http/options.js";
import { parseConfig } from "../../validate.js";
import type { BuiltInChannel, ServiceRefusal } from "./delivery.js";
import { codedFailure, inert, robotChannel } from "./robot.js";
import { type LanguageOption, language } from "./text.js";

/** A WeCom group's robot. It has no secret, so its address is the credential. */
export interface WecomOptions extends LanguageOption {
  /** The robot's webhook address, with its `key`. */
  url: string;
}

const schema = z.strictObject({ url: httpUrl, language });

const CODES: Record<number, ServiceRefusal> = {
  45009: { why: "too many messages", retryAfterMs: 61_000 },
  45033: { why: "too many messages at once", retryAfterMs: 5000 },
  93000: { why: "no robot has this key" },
};

/** Alerts to a WeCom group robot, mentioning the contact's mobile. */
export function wecom(options: WecomOptions): BuiltInChannel {
  const { url, ...wording } = parseConfig(schema, options, "wecom options");
  return robotChannel({
    ...wording,
    service: "WeCom",
    identity: new URL(url).searchParams.get("key") ?? url,
    // The service allows 20 messages a minute.
    intervalMs: 3300,
    limit: { of: "text", bytes: 2048 },
    escape: inert,
    mentions: true,
    request: (content, mobiles) => ({
      url,
      payload: { msgtype: "text", text: { content, mentioned_mobile_list: mobiles } },
    }),
    failure: codedFailure("WeCom", "errcode", CODES),
  });
}
