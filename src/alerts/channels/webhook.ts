import { z } from "zod";
import { credential, httpUrl } from "../../http/options.js";
import { isSuccess } from "../../http/status.js";
import { parseConfig } from "../../validate.js";
import { type BuiltInChannel, deliver, JSON_TYPE, refused, type ServiceRefusal, signalOf } from "./delivery.js";
import { type LanguageOption, language, lineOf } from "./text.js";

/** A receiver of your own, which gets each alert as signed JSON. */
export interface WebhookOptions extends LanguageOption {
  url: string;
  /** `whsec_` and the Base64 of 24 to 64 random bytes. The receiver checks signatures with the same one. */
  secret: string;
}

const SECRET = "must be whsec_ and the Base64 of 24 to 64 random bytes, as from `openssl rand -base64 32`";

const schema = z.strictObject({
  url: httpUrl,
  secret: credential
    .transform((secret) => secret.replace(/^whsec_/, ""))
    .refine((key) => {
      const bytes = Buffer.byteLength(key, "base64");
      return z.base64().safeParse(key).success && bytes >= 24 && bytes <= 64;
    }, SECRET),
  language,
});

const GONE: ServiceRefusal = { why: "the receiver wants no more", permanent: true };

/** Alerts as JSON to a URL of yours, signed as Standard Webhooks says. */
export function webhook(options: WebhookOptions): BuiltInChannel {
  const { url, secret, language } = parseConfig(schema, options, "webhook options");
  return {
    async send(alert, context) {
      const signal = signalOf(context);
      const { Webhook } = await import("standardwebhooks");
      const data = { ...alert, message: lineOf(alert, language) };
      const body = JSON.stringify({ type: alert.type, timestamp: alert.at, data });
      // The time of this delivery, not of the alert: receivers refuse old timestamps, and a retry may be hours late.
      const now = new Date();
      const headers = {
        ...JSON_TYPE,
        "webhook-id": alert.id,
        "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
        "webhook-signature": new Webhook(secret).sign(alert.id, now, body),
      };
      const response = await deliver("The webhook", { method: "POST", url, headers, body, signal });
      if (isSuccess(response)) return;
      throw refused("The webhook", response, undefined, response.status === 410 ? GONE : undefined);
    },
  };
}
