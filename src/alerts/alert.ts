export const ALERT_TYPES = [
  "threshold",
  "exhausted",
  "provider_down",
  "provider_recovered",
  "provider_account",
  "config_invalid",
  "test",
] as const;

/** `test` comes only from `alerts.test`. */
export type AlertType = (typeof ALERT_TYPES)[number];

/** English or simplified Chinese. */
export type Language = "en" | "zh";

/** The person named on the alert's row. */
export interface Contact {
  name: string | null;
  mobile: string | null;
  email: string | null;
}

/** Something that a row's contact should know. It holds no personal data of the people checked. */
export interface Alert {
  /** The same on every delivery, so that a receiver can drop repeats. */
  id: string;
  type: AlertType;
  scope: "source" | "provider";
  /** The row's name. */
  name: string;
  /** `used`, `limit`, `period` and `threshold` are null except in `threshold` and `exhausted` alerts. */
  used: number | null;
  limit: number | null;
  period: "day" | "month" | "total" | null;
  /** The row's warn threshold, in percent. */
  threshold: number | null;
  /** When the period ends; null for a total limit. */
  resetsAt: Date | null;
  /** When the limit is reached at today's pace; null if the period resets first, or the limit is reached already. */
  runsOutAt: Date | null;
  /**
   * The cause. `provider_down`: `hanging`, `slow` or `failing`. `provider_account`: `out_of_credit` or
   * `unauthorized`. `config_invalid`: the fields that are wrong, and why.
   */
  reason: string | null;
  /** The row's time zone, in which messages give times. */
  timeZone: string;
  contact: Contact;
  /** All of the above as one line of plain text. */
  message: string;
  at: Date;
}
