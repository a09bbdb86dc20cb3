import { z } from "zod";
import type { IssueDraft } from "../errors.js";
import { issueOf } from "../fields/issues.js";
import { DAY_MS } from "../time.js";
import { calendarDate, invalid } from "../validate.js";
import { dayName, dayNumber, hourNumber } from "./periods.js";

const MAX_DAYS = 400;
const DEFAULT_DAYS = 30;

/** Leaves a day as it is, and makes an instant epoch milliseconds. */
export const dayOrInstant = z.union(
  [
    calendarDate,
    z.date().transform(Number),
    z.iso.datetime({ offset: true }).transform((text) => Date.parse(text)),
    z.iso.datetime({ offset: true, precision: -1 }).transform((text) => Date.parse(text)),
  ],
  "must be a date such as 2027-01-31, a time such as 2027-01-31T08:00:00+08:00, or a Date",
);

/** The first and last day. */
export type DaySpan = { from: string; to: string };
/** What a report covers: days, or the first and last hour. */
export type ReportSpan = DaySpan | { hours: readonly [first: number, last: number] };

const refusal = (issue: IssueDraft) => invalid("INVALID_CONFIG", "report options", [issue]);
const badSpan = (message: string) => refusal({ field: "from", message });
const tooLong = () => refusal(issueOf("from", "span_too_long", { max: MAX_DAYS }));

/** Instants are widened to whole hours. A span that ends on the hour leaves out the hour that then begins. */
export function spanOf({ from, to }: { from?: string | number; to?: string | number }, today: string, now: number) {
  if (typeof from !== "number" && typeof to !== "number") return daysOf(from, to ?? today);
  if (typeof from === "string" || typeof to === "string") throw badSpan("must be a date if `to` is, or else a time");
  const end = to ?? now + 1;
  const start = from ?? end - DEFAULT_DAYS * DAY_MS;
  if (start >= end) throw badSpan(`is not before ${new Date(end).toISOString()}`);
  if (end - start > MAX_DAYS * DAY_MS) throw tooLong();
  return { hours: [hourNumber(start), hourNumber(end - 1)] as const };
}

export function daysOf(given: string | undefined, to: string): DaySpan {
  const from = given ?? dayName(dayNumber(to) - DEFAULT_DAYS + 1);
  if (from > to) throw refusal(issueOf("from", "span_reversed", { to }));
  if (dayNumber(to) - dayNumber(from) >= MAX_DAYS) throw tooLong();
  return { from, to };
}

export function daysIn({ from, to }: DaySpan): string[] {
  const first = dayNumber(from);
  return Array.from({ length: dayNumber(to) - first + 1 }, (_, index) => dayName(first + index));
}

/** Of a month such as `2027-01`. */
export function daysOfMonth(month: string): DaySpan {
  const from = `${month}-01`;
  const nextMonth = dayName(dayNumber(from) + 31).slice(0, 7);
  return { from, to: dayName(dayNumber(`${nextMonth}-01`) - 1) };
}
