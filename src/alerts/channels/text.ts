import { z } from "zod";
import type { Alert, Language } from "../alert.js";
import { describeAlert, flatten } from "../message.js";

export interface LanguageOption {
  /** Default: the router's language. */
  language?: Language;
}

export const language = z.enum(["en", "zh"]).optional();

/** The alert as one line, in the channel's language if it has one. */
export function lineOf(alert: Alert, chosen: Language | undefined): string {
  return chosen ? describeAlert(alert, chosen) : flatten(alert.message);
}

/** The language for words beside the message: the channel's, or else the one that the router wrote it in. */
export function languageOf(alert: Alert, chosen: Language | undefined): Language {
  return chosen ?? (alert.message === describeAlert(alert, "zh") ? "zh" : "en");
}

/** The largest count from 0 to `max` that fits, given that all smaller ones then do. */
export function most(max: number, fits: (count: number) => boolean): number {
  if (fits(max)) return max;
  let low = 0;
  let high = max;
  while (high - low > 1) {
    const middle = (low + high) >>> 1;
    if (fits(middle)) low = middle;
    else high = middle;
  }
  return low;
}

/** The text, or as much of it as fits with an ellipsis. No character is split. */
export function cut(text: string, fits: (text: string) => boolean): string {
  if (fits(text)) return text;
  const characters = [...text];
  const start = (count: number) => `${characters.slice(0, count).join("")}…`;
  return start(most(characters.length, (count) => fits(start(count))));
}

/** The first alert's row and a count of the others, in at most `maxLength` characters. */
export function namesOf(alerts: readonly [Alert, ...Alert[]], language: Language, maxLength: number): string {
  const count = alerts.reduce((sum, { others }) => sum + 1 + others.length, 0);
  const more = language === "zh" ? `等${count}项` : ` and ${count - 1} more`;
  const tail = count > 1 ? more : "";
  return cut(flatten(alerts[0].name), (name) => name.length + tail.length <= maxLength) + tail;
}

/** How many alerts, from the first on, have the first one's key. */
export function runLength(alerts: readonly Alert[], keyOf: (alert: Alert) => string | undefined): number {
  const keys = alerts.map(keyOf);
  const end = keys.findIndex((key) => key === undefined || key !== keys[0]);
  return Math.max(1, end < 0 ? keys.length : end);
}

/** One number and nothing else: 11 digits in mainland China, and elsewhere `+` with the country code. */
export function mobileOf(written: string | null | undefined): string | undefined {
  const digits = (written ?? "").normalize("NFKC").replace(/[\s()-]/g, "");
  return /^(?:\+?86|0086)?(1\d{10})$/.exec(digits)?.[1] ?? /^\+(?!86)[1-9]\d{6,14}$/.exec(digits)?.[0];
}
