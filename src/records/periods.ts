// Sums are kept for each hour, each day, and each run of 4 and of 16 days, so any month is about seven periods.
import type { PeriodRange } from "../store/sums.js";
import { DAY_MS } from "../time.js";

export const HOUR_MS = 3_600_000;
export const RUNS_OF_DAYS = [16, 4, 1];

const digits = (index: number) => String(Math.max(0, index)).padStart(8, "0");

/** Days and hours are counted from 1970. */
export const dayNumber = (day: string) => Date.parse(day) / DAY_MS;
export const dayName = (number: number) => new Date(number * DAY_MS).toISOString().slice(0, 10);
export const hourNumber = (time: number) => Math.floor(time / HOUR_MS);

export const hourPeriod = (hour: number) => `h/${digits(hour)}`;
/** The run of `length` days that this day is in. */
export const daysPeriod = (length: number, day: number) => `d${length}/${digits(Math.floor(day / length))}`;

/** The fewest periods that make up the days from `first` to `last`. */
export function periodsOfDays(first: number, last: number, lengths = RUNS_OF_DAYS): PeriodRange[] {
  const [length, ...shorter] = lengths;
  if (length === undefined || first > last) return [];
  const start = Math.ceil(first / length) * length;
  const end = Math.floor((last + 1) / length) * length;
  if (start >= end) return periodsOfDays(first, last, shorter);
  return [
    ...periodsOfDays(first, start - 1, shorter),
    [daysPeriod(length, start), daysPeriod(length, end - 1)],
    ...periodsOfDays(end, last, shorter),
  ];
}
