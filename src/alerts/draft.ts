import { append } from "../collections.js";
import type { SourceFields } from "../fields/rows.js";
import { type Alert, type AlertFacts, type AlertType, type Language, withDefaults } from "./alert.js";
import { describeAlert } from "./message.js";

/** The row that an alert is about, and who is to get it. */
export interface AlertRow {
  name: string;
  fields: Pick<SourceFields, "timeZone" | "contactName" | "contactMobile" | "contactEmail" | "channels">;
}

/** An alert that may be owed. */
export interface Draft {
  /** What it is about. Of all drafts with one subject, in all processes, one becomes an alert. */
  subject: string;
  /** The subject is remembered at least until then. */
  keepUntil?: number;
  type: AlertType;
  scope: Alert["scope"];
  entry: AlertRow;
  facts?: Partial<AlertFacts>;
}

/** The `entry` of alerts about the database, which has no row and so no contact. */
export const STORE_ROW: AlertRow = {
  name: "database",
  fields: {
    get timeZone() {
      return new Intl.DateTimeFormat().resolvedOptions().timeZone ?? "UTC";
    },
    contactName: null,
    contactMobile: null,
    contactEmail: null,
    channels: null,
  },
};

export function composeAlert(draft: Omit<Draft, "subject">, at: number, language: Language): Alert {
  const { name, fields } = draft.entry;
  const alert = {
    id: crypto.randomUUID(),
    type: draft.type,
    scope: draft.scope,
    // SQL can give a row a longer name than is allowed, and the alert about that must still fit.
    name: [...name].slice(0, 64).join(""),
    ...withDefaults(draft.facts ?? {}),
    timeZone: fields.timeZone,
    contact: { name: fields.contactName, mobile: fields.contactMobile, email: fields.contactEmail },
    at: new Date(at),
  };
  return { ...alert, message: describeAlert(alert, language) };
}

/** Up to this many sources that go down together get an alert each. */
const MAX_SEPARATE = 3;

/** Makes one draft of many sources that go down or recover together, for one cause and with the same recipients. */
export function mergeSources(drafts: readonly Draft[]): Draft[] {
  const groups = new Map<string | Draft, Draft[]>();
  for (const draft of drafts) {
    const { contactName, contactMobile, contactEmail, channels } = draft.entry.fields;
    const key = draft.type.startsWith("source_")
      ? JSON.stringify([draft.type, draft.facts?.reason, contactName, contactMobile, contactEmail, channels])
      : draft;
    append(groups, key, draft);
  }
  return [...groups.values()].flatMap((group) => {
    const [first, ...rest] = group;
    if (!first || group.length <= MAX_SEPARATE) return group;
    return { ...first, facts: { ...first.facts, others: rest.map(({ entry }) => entry.name) } };
  });
}
