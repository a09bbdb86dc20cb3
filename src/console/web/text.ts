import { FIELDS, type FieldName, wordIssue } from "../../fields/index.js";
import type { Issue } from "../../index.js";
import { state } from "./state.js";
import { WORDS } from "./words/index.js";

export type Word = keyof typeof WORDS;

export const NONE = "–";

/** A text in the reader's language, with `{0}`, `{1}` and so on filled in. */
export function t(word: Word, ...values: (string | number)[]): string {
  return WORDS[word][state.language === "zh" ? 1 : 0].replace(/\{(\d)\}/g, (_, index) => {
    const value = values[Number(index)] ?? "";
    return typeof value === "number" ? number(value) : value;
  });
}

/** The word for a name that the server chose, or else that name. `kind` tells apart names with several meanings. */
export function named(name: string, kind?: string): string {
  const word = kind ? `${kind} ${name}` : name;
  return Object.hasOwn(WORDS, word) ? t(word as Word) : name;
}

export const fieldNamed = (name: string) => (Object.hasOwn(FIELDS, name) ? FIELDS[name as FieldName] : undefined);

/** A field's label, or the word for any other name that the server chose. */
export const labelOf = (name: string) => fieldNamed(name)?.label[state.language] ?? named(name);

/** A field's value, or its text in the form, in the reader's words. */
export function shown(field: string, value: unknown): string {
  if (value === null || value === undefined || value === "") return t("unset");
  if (fieldNamed(field)?.kind === "flag") return t(String(value) === "true" ? "yes" : "no");
  if (fieldNamed(field)?.kind === "choice") return named(String(value), "choice");
  return typeof value === "number" ? number(value) : String(value);
}

export const issueText = (issue: Issue) =>
  issue.field ? t("pair", labelOf(issue.field), wordIssue(issue, state.language)) : wordIssue(issue, state.language);

/** Joins the facts that there are. */
export const facts = (...parts: (string | false | null | undefined)[]) => parts.filter(Boolean).join(" · ");

export const number = (value: number, options?: Intl.NumberFormatOptions) =>
  value.toLocaleString(state.language, options);

export const compact = (value: number) => number(value, { notation: "compact", maximumSignificantDigits: 3 });

/** What is above nothing is never shown as nothing. */
export function percent(part: number, digits = 1): string {
  const least = 10 ** -(digits + 2);
  const tiny = part > 0 && part < least;
  const text = number(tiny ? least : part, { style: "percent", minimumFractionDigits: digits });
  return tiny ? `<${text}` : text;
}

export const money = (value: number) =>
  number(value, { minimumFractionDigits: 2, maximumFractionDigits: value < 1 ? 8 : 2 });

export const duration = (ms: number) => `${number(Math.round(ms))} ms`;

const UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
  ["second", 1000],
  ["millisecond", 1],
] as const;

const inUnits = (count: number, unit: string) => number(count, { style: "unit", unit, unitDisplay: "long" });

/** A length of time, rounded down to a handy unit. */
export function age(ms: number): string {
  const [unit, size] = UNITS.find(([, size]) => size >= 1000 && ms >= 2 * size) ?? ["second", 1000];
  return inUnits(Math.max(0, Math.floor(ms / size)), unit);
}

/** Such as "every hour" or "every 90 seconds". */
export function interval(ms: number): string {
  const [unit, size] = UNITS.find(([, size]) => ms % size === 0) ?? ["millisecond", 1];
  const text = inUnits(ms / size, unit);
  return t("every", ms === size ? text.replace(/^1\s?/, "") : text);
}

export const clockTime = (time: string) => new Date(time).toLocaleTimeString(state.language, { timeStyle: "short" });

export const moment = (time: string | null) =>
  time ? new Date(time).toLocaleString(state.language, { dateStyle: "medium", timeStyle: "medium" }) : NONE;

/** Without the date, if that is today's. */
export const recentMoment = (time: string) =>
  new Date(time).toDateString() === new Date().toDateString()
    ? new Date(time).toLocaleTimeString(state.language)
    : moment(time);

export const calendarDay = (day: string) =>
  new Date(day).toLocaleDateString(state.language, { month: "short", day: "numeric", timeZone: "UTC" });
