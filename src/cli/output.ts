import Table from "cli-table3";
import type { Globals } from "./context.js";
import { number, say, sayJson, visible } from "./text.js";

export type Shown = string | number | boolean | Date | null | undefined;

/** The library's layout takes time by the square of the rows, so a long table is drawn in pages. */
const PAGE_ROWS = 100;
const BORDERS = "top top-mid top-left top-right bottom bottom-mid bottom-left bottom-right left left-mid mid mid-mid";
const chars = Object.fromEntries([...BORDERS.split(" "), "right", "right-mid", "middle"].map((part) => [part, ""]));
const style = { head: [], border: [], compact: true, "padding-left": 0, "padding-right": 2 };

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

export const percent = (fraction: number) => `${Number((fraction * 100).toFixed(1))}%`;

/** Plain columns, one line a row, so that `grep` works on them. `empty` is said if there are no rows. */
export function sayTable(head: string[], rows: Shown[][], empty = ""): void {
  if (rows.length === 0) say(empty);
  const colAligns = head.map((_, column) => (rows.some((row) => typeof row[column] === "number") ? "right" : "left"));
  for (let start = 0; start < rows.length; start += PAGE_ROWS) {
    const table = new Table({ head: head.map((title) => title.toUpperCase()), chars, style, colAligns });
    table.push(...rows.slice(start, start + PAGE_ROWS).map((row) => row.map((value) => visible(show(value)))));
    const lines = table.toString().split("\n");
    say(...(start > 0 ? [""] : []), ...lines.map((line) => line.trimEnd()));
  }
}

/** Prints `value` as JSON if that was asked for, and otherwise lets `readable` print it. */
export function present(options: Globals, value: unknown, readable: () => void): void {
  if (options.json) sayJson(value);
  else readable();
}
