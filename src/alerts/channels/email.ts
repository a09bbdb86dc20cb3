import { z } from "zod";
import { parseConfig } from "../../validate.js";
import type { Alert, Language } from "../alert.js";
import { ChannelError } from "../channel.js";
import { eventName } from "../message.js";
import { type BuiltInChannel, pacedChannel } from "./delivery.js";
import { type LanguageOption, language, languageOf, lineOf, namesOf, runLength } from "./text.js";

/** An SMTP account. Each alert goes to its row's `contactEmail`. */
export interface EmailOptions extends LanguageOption {
  /** The SMTP server. */
  host: string;
  /** Default: 465 if `secure`, else 587. */
  port?: number;
  /** TLS from the first byte. Default: true on port 465. Otherwise STARTTLS is used when the server offers it. */
  secure?: boolean;
  /** Refuses to go on without TLS. Default: true when there is a password to protect. */
  requireTLS?: boolean;
  auth?: { user: string; pass: string };
  /** For a server with a private certificate. */
  tls?: { ca?: string; servername?: string; rejectUnauthorized?: boolean };
  /** An address, or `Name <address>`. */
  from: string;
  /** Gets the alerts of rows that have no usable `contactEmail`. */
  fallbackTo?: string;
  /** The least time between two mails. Default: 250. */
  intervalMs?: number;
}

/** One bare address: no list, group, display name or line break. */
const address = z.email({ pattern: z.regexes.html5Email, error: "must be one e-mail address" }).max(254);
const text = z.string().min(1);

const schema = z.strictObject({
  host: text.regex(/^[\w.:-]+$/, "must be a host name or an IP address"),
  port: z.int().min(1).max(65_535).optional(),
  secure: z.boolean().optional(),
  requireTLS: z.boolean().optional(),
  auth: z.strictObject({ user: text, pass: text }).optional(),
  tls: z.strictObject({ ca: text, servername: text, rejectUnauthorized: z.boolean() }).partial().optional(),
  from: text
    .max(320)
    .refine(
      (from) => address.safeParse(/^[^<>\r\n]*<(.+)>$/.exec(from)?.[1] ?? from).success,
      "must be an address, or Name <address>",
    ),
  fallbackTo: address.optional(),
  intervalMs: z.int().min(0).max(3_600_000).default(250),
  language,
});

const MAX_ALERTS = 200;
const MAX_NAMES_LENGTH = 80;
const THROTTLED_MS = 60_000;

const CAUSES: Record<string, string> = {
  EAUTH: "the login was refused",
  EENVELOPE: "the sender or recipient was refused",
  EMESSAGE: "the content was refused",
  ETLS: "TLS could not be started",
};

/** Of nodemailer's error, `response` is the server's own text, which is read but never stored. */
const smtpError = z
  .object({
    code: z.string().regex(/^[A-Z_]{2,32}$/),
    responseCode: z.int().min(200).max(599).optional().catch(undefined),
    command: z.string().optional(),
    response: z.string().optional().catch(undefined),
  })
  .catch({ code: "EUNKNOWN", responseCode: undefined });

/** RFC 3463's code, which follows the reply's own. */
const ENHANCED_CODE = /^\d{3}[ -]#?([245]\.\d{1,3}\.\d{1,3})(?![.\d])/;
/** Those that fault the recipient's address. Others fault the sender's, or are policy, which passes or can be changed. */
const BAD_RECIPIENT = ["5.1.1", "5.1.2", "5.1.3", "5.1.6", "5.1.10"];
const NO_SUCH_MAILBOX =
  /\b(user|mailbox|recipient|account)( \S+)? (not found|unknown|(does not|doesn't|not) exist)|\b(no such|unknown) (user|mailbox|recipient)|(用户|邮箱|收件人)(地址)?不存在/i;

function isUnknownMailbox(response: string): boolean {
  const enhanced = ENHANCED_CODE.exec(response)?.[1];
  if (enhanced) return BAD_RECIPIENT.includes(enhanced);
  // Some servers only find fault with the sender once they have a recipient.
  return response.startsWith("5") && NO_SUCH_MAILBOX.test(response) && !/\bsender\b|发件人/i.test(response);
}

function failure(error: unknown): ChannelError {
  const { code, responseCode, command, response = "" } = smtpError.parse(error);
  const facts = responseCode ? `${code}, SMTP ${responseCode}` : code;
  return new ChannelError(`The mail was not sent: ${CAUSES[code] ?? "the connection failed"} (${facts})`, {
    retryAfterMs: responseCode === 421 ? THROTTLED_MS : undefined,
    permanent: command === "RCPT TO" && isUnknownMailbox(response),
  });
}

function subjectOf(alerts: readonly [Alert, ...Alert[]], language: Language): string {
  const events = new Set(alerts.map(({ type }) => eventName(type, language)));
  return `[verimux] ${[...events].join(", ")}: ${namesOf(alerts, language, MAX_NAMES_LENGTH)}`;
}

/** Alerts by SMTP, as plain text, to the row's `contactEmail`. */
export function email(options: EmailOptions): BuiltInChannel {
  const { from, fallbackTo, intervalMs, language, ...server } = parseConfig(schema, options, "email options");
  const requireTLS = server.requireTLS ?? server.auth !== undefined;
  const recipientOf = ({ contact }: Alert) => address.safeParse(contact.email?.trim()).data ?? fallbackTo;

  return pacedChannel({
    service: "email",
    identity: `${server.host}:${server.port}:${server.auth?.user ?? from}`,
    intervalMs,
    fit: (alerts) => runLength(alerts.slice(0, MAX_ALERTS), recipientOf),
    async send(alerts, signal) {
      const to = recipientOf(alerts[0]);
      if (!to) throw new ChannelError("The row has no usable contactEmail", { permanent: true });
      const { createTransport } = await import("nodemailer");
      const mail = {
        from,
        to: { name: "", address: to },
        subject: subjectOf(alerts, languageOf(alerts[0], language)),
        text: alerts.map((alert) => lineOf(alert, language)).join("\n\n"),
        headers: { "auto-submitted": "auto-generated" },
        signal,
      };
      try {
        await createTransport({ ...server, requireTLS }).sendMail(mail);
      } catch (error) {
        throw failure(error);
      }
    },
  });
}
