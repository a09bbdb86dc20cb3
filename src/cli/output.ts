import { eastAsianWidth } from "get-east-asian-width";
import { wordIssue } from "../fields/index.js";
import type { Issue, VerifyResult } from "../index.js";
import type { Globals } from "./context.js";
import { number, say, sayAll, sayJson, visible } from "./text.js";

export type Shown = string | number | boolean | Date | null | undefined;

let clock: Intl.DateTimeFormat | undefined;

/** A value as people read it. Times are in this machine's zone. */
export function show(value: Shown): string {
  if (value === null || value === undefined) return "-";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "number") return number(value);
  if (typeof value === "string") return value;
  clock ??= new Intl.DateTimeFormat("sv-SE", { dateStyle: "short", timeStyle: "long" });
  return clock.format(value).replace("−", "-");
}

let locale: string | undefined;

/** What the library finds wrong with a value, in the user's language. */
export function worded({ language }: Globals, issue: Issue): string {
  locale ??= new Intl.NumberFormat().resolvedOptions().locale;
  return wordIssue(issue, language ?? (locale.startsWith("zh") ? "zh" : "en"));
}

/** Why a verdict is less sure than it looks. */
export function caveatOf({ ambiguous, disputed }: VerifyResult): string | undefined {
  if (disputed) return "Disputed: another provider gave another answer.";
  return ambiguous && "Ambiguous: the vendor has one code for a mismatch and for no record.";
}

/** Rounded down, so that 100% is shown only for the whole. */
export const shareOf = (part: number, whole: number) => percent(Math.floor((part / whole) * 1000) / 1000);

export const percent = (fraction: number) => `${Number((fraction * 100).toFixed(1))}%`;

/** In a terminal's columns, of which a Chinese character takes two and an accent none. */
function widthOf(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length;
  return [...text.replace(/\p{M}/gu, "")].reduce(
    (sum, character) => sum + eastAsianWidth(character.codePointAt(0) ?? 0),
    0,
  );
}

/** Plain columns, one line a row, so that `grep` works on them. `empty` is said if there are no rows. */
export function sayTable(head: string[], rows: Shown[][], empty = ""): void {
  if (rows.length === 0) {
    say(empty);
    return;
  }
  const titles = head.length > 0 ? [head.map((title) => title.toUpperCase())] : [];
  const texts = [...titles, ...rows.map((row) => row.map((value) => visible(show(value))))];
  const columns = (rows[0] ?? []).map((_, column) => ({
    width: texts.reduce((most, row) => Math.max(most, widthOf(row[column] ?? "")), 0),
    isRight: head.length > 0 && rows.some((row) => typeof row[column] === "number"),
  }));
  const padded = (row: string[]) =>
    columns.map(({ width, isRight }, column) => {
      const text = row[column] ?? "";
      const padding = " ".repeat(width - widthOf(text));
      return isRight ? padding + text : text + padding;
    });
  sayAll(texts.map((row) => padded(row).join("  ").trimEnd()));
}

/** A table, or with `--csv` the same as CSV. */
export async function sayTableOrCsv({ csv }: { csv?: boolean }, head: string[], rows: Shown[][], empty: string) {
  if (!csv) return sayTable(head, rows, empty);
  const { toCsv } = await import("./files/csv.js");
  process.stdout.write(toCsv([head, ...rows]));
}

/** Prints `value` as JSON if that was asked for, and otherwise lets `readable` print it. */
export const present = <T>(options: Globals, value: unknown, readable: () => T) =>
  options.json ? sayJson(value) : readable();
