// The editor's fields, and their values as the text in its form.
import type { ProviderFields, SourceFields } from "../../../index.js";
import { STRATEGIES } from "../../../selection/index.js";
import type { Scope } from "../../protocol.js";
import { named, number, t, type Word } from "../text.js";

type FieldName = keyof SourceFields | keyof ProviderFields;
export type Draft = Partial<Record<FieldName | "name", string>>;

export interface Field {
  name: FieldName | "name";
  kind: "flag" | "whole" | "text" | "weights" | readonly string[];
  /** In a new row. */
  initial?: string;
}

export interface Group {
  title: Word;
  fields: Field[];
}

const whole = (name: FieldName, initial?: string): Field => ({ name, kind: "whole", initial });
const text = (name: FieldName, initial?: string): Field => ({ name, kind: "text", initial });

export const OPEN: Field = { name: "open", kind: "flag", initial: "true" };
const limits = (...more: Field[]): Group => ({
  title: "limits",
  fields: [
    whole("dailyLimit"),
    whole("monthlyLimit"),
    ...more,
    whole("warnThreshold", "80"),
    text("timeZone", "Asia/Shanghai"),
  ],
});
const CONTACT: Group = { title: "contact", fields: [text("contactName"), text("contactMobile"), text("contactEmail")] };

export const GROUPS: Record<Scope, Group[]> = {
  source: [
    {
      title: "routing",
      fields: [
        { name: "weights", kind: "weights" },
        { name: "backup", kind: "weights" },
        { name: "strategy", kind: STRATEGIES, initial: "random" },
        { name: "autoBalance", kind: ["", "mirror", "fill"] },
      ],
    },
    limits(),
    CONTACT,
    { title: "tuning", fields: [whole("hedgeAfterMs"), whole("cacheSeconds")] },
  ],
  provider: [
    limits(whole("totalLimit")),
    {
      title: "tuning",
      fields: [text("unitPrice"), whole("timeoutMs", "3000"), whole("maxPerSecond"), whole("maxConcurrent")],
    },
    CONTACT,
  ],
};

export const fieldsOf = (scope: Scope) => [OPEN, ...GROUPS[scope].flatMap(({ fields }) => fields)];

/** The form for these values; a field that they lack is as in a new row. */
export function draftOf(scope: Scope, values: object | null): Draft {
  const given: Record<string, unknown> = { ...values };
  return Object.fromEntries(
    fieldsOf(scope).map(({ name, initial = "" }) => [name, name in given ? String(given[name] ?? "") : initial]),
  );
}

/** Undefined if the text is not a number. That must never become null, which means no limit. */
export function parseField({ name, kind }: Field, typed = ""): string | number | boolean | null | undefined {
  if (kind === "flag") return typed === "true";
  const text = typed.trim();
  if (text === "") return name === "weights" || name === "timeZone" ? "" : null;
  if (kind !== "whole") return text;
  const digits = text.normalize("NFKC").replace(name === "warnThreshold" ? /\s*%$/ : /$/, "");
  return /^(\d{1,15}|\d{1,3}(,\d{3}){1,4})$/.test(digits) ? Number(digits.replaceAll(",", "")) : undefined;
}

/** A field's value, or its text in the form, in the reader's words. */
export function shown(field: string, value: unknown): string {
  if (value === null || value === undefined || value === "") return t("unset");
  if (field === "open") return t(String(value) === "true" ? "yes" : "no");
  if (field === "strategy" || field === "autoBalance") return named(String(value));
  return typeof value === "number" ? number(value) : String(value);
}

/** Lays my edits over their newer row. A field that we both changed, differently, is a clash. */
export function merge(scope: Scope, base: Draft, mine: Draft, theirs: Draft) {
  const draft = { ...mine };
  const changes: { field: string; before: unknown; after: unknown }[] = [];
  const clashes: string[] = [];
  for (const field of fieldsOf(scope)) {
    const { name } = field;
    if (theirs[name] === base[name]) continue;
    changes.push({ field: name, before: base[name], after: theirs[name] });
    const agreesWith = (other: Draft) => parseField(field, mine[name]) === parseField(field, other[name]);
    if (agreesWith(base) || agreesWith(theirs)) draft[name] = theirs[name];
    else clashes.push(name);
  }
  return { draft, changes, clashes };
}
