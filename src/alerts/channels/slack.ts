import { z } from "zod";
import { httpUrl } from "../../http/options.js";
import { isSuccess } from "../../http/status.js";
import { parseConfig } from "../../validate.js";
import { type BuiltInChannel, refused } from "./delivery.js";
import { robotChannel } from "./robot.js";
import { type LanguageOption, language } from "./text.js";

/** The webhook decides which Slack channel gets the alerts. Its address is a credential. */
export interface SlackOptions extends LanguageOption {
  /** The incoming webhook's address. */
  url: string;
}

const schema = z.strictObject({ url: httpUrl, language });

/** Slack answers with a bare word. One that is not listed could be anything, and is not repeated. */
const CODES = new Map([
  ["action_prohibited", "an administrator has restricted posting"],
  ["channel_is_archived", "the channel is archived"],
  ["channel_not_found", "the channel does not exist"],
  ["invalid_payload", "the request was malformed"],
  ["invalid_token", "the webhook is no longer valid"],
  ["no_service", "the webhook is disabled or removed"],
  ["rollup_error", "the service failed"],
]);

/** Alerts to a Slack incoming webhook. */
export function slack(options: SlackOptions): BuiltInChannel {
  const { url, ...wording } = parseConfig(schema, options, "slack options");
  return robotChannel({
    ...wording,
    service: "Slack",
    identity: new URL(url).pathname,
    // The service allows about a message a second, and advises at most 4,000 characters.
    intervalMs: 1100,
    limit: { of: "text", bytes: 4000 },
    escape: (text) =>
      text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;").replaceAll("@", "＠"),
    request: (text) => ({ url, payload: { text, mrkdwn: false, unfurl_links: false, unfurl_media: false } }),
    failure(response) {
      const word = typeof response.body === "string" ? response.body.trim() : "";
      if (word === "ok" && isSuccess(response)) return undefined;
      const why = CODES.get(word);
      return why ? refused("Slack", response, word, { why }) : refused("Slack", response);
    },
  });
}
