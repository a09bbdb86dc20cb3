export const ALERT_TYPES = [
  "threshold",
  "exhausted",
  "units_stranded",
  "provider_down",
  "provider_recovered",
  "provider_account",
  "provider_answers",
  "source_down",
  "source_recovered",
  "store_down",
  "store_recovered",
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
  /** `store` is verimux's own database. An offer's alerts are its provider's, with a `product`. */
  scope: "source" | "provider" | "store";
  /** The row's name. */
  name: string;
  /** Further sources that went down or recovered with this one. */
  others: string[];
  /** Set on the alerts of an offer, and of a provider's health. */
  product: string | null;
  /** `used`, `limit`, `unit` and `period` are null except in alerts about a limit. */
  used: number | null;
  limit: number | null;
  /** `money` for a monthly budget. */
  unit: "calls" | "money" | null;
  period: "day" | "month" | "total" | null;
  /** The threshold that was reached, in percent. */
  threshold: number | null;
  /** How much of the limit is stranded, in `units_stranded`. */
  stranded: number | null;
  /** When the period ends; null for a total limit. */
  resetsAt: Date | null;
  /** When the limit is reached at today's pace; null if the period resets first, or the limit is reached already. */
  runsOutAt: Date | null;
  /** When the trouble began, if that is known to be earlier than `at`. */
  since: Date | null;
  /**
   * The cause. `provider_down`: `hanging`, `slow`, `failing` or `wrong_answers`. `provider_account`: `out_of_credit` or
   * `unauthorized`. `provider_answers`: `many_negatives` or `all_match`. `source_down`: the error code that most calls
   * end with. `config_invalid`: the fields that are wrong, and why.
   */
  reason: string | null;
  /** The row's time zone, in which messages give times. */
  timeZone: string;
  contact: Contact;
  /** All of the above as one line of plain text. */
  message: string;
  at: Date;
}

/** Those parts of an alert that only some types have. */
export type AlertFacts = Omit<Alert, "id" | "type" | "scope" | "name" | "timeZone" | "contact" | "message" | "at">;

export function withDefaults(facts: Partial<AlertFacts>): AlertFacts {
  return {
    others: [],
    product: null,
    used: null,
    limit: null,
    unit: facts.period ? "calls" : null,
    period: null,
    threshold: null,
    stranded: null,
    resetsAt: null,
    runsOutAt: null,
    since: null,
    reason: null,
    ...facts,
  };
}

/** An alert from the JSON that is stored. Those of schema version 1 have fewer facts. */
export function parseAlert(body: string): Alert {
  const alert = JSON.parse(body);
  for (const field of ["at", "resetsAt", "runsOutAt", "since"]) if (alert[field]) alert[field] = new Date(alert[field]);
  return { ...alert, ...withDefaults(alert) };
}
