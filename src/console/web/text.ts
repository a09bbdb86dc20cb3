import { state } from "./state.js";
import { WORDS } from "./words.js";

export type Word = keyof typeof WORDS;

export const NONE = "–";

/** A text in the reader's language, with `{0}`, `{1}` and so on filled in. */
export function t(word: Word, ...values: (string | number)[]): string {
  return WORDS[word][state.language === "zh" ? 1 : 0].replace(/\{(\d)\}/g, (_, index) => {
    const value = values[Number(index)] ?? "";
    return typeof value === "number" ? number(value) : value;
  });
}

/** The word for a name that the server chose, or else that name. */
export const named = (name: string) => (Object.hasOwn(WORDS, name) ? t(name as Word) : name);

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

export const moment = (time: string | null) =>
  time ? new Date(time).toLocaleString(state.language, { dateStyle: "medium", timeStyle: "medium" }) : NONE;

export const calendarDay = (day: string) =>
  new Date(day).toLocaleDateString(state.language, { month: "short", day: "numeric", timeZone: "UTC" });
