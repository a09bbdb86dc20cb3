import { TZDateMini } from "@date-fns/tz/date/mini";

/** One calendar day in one zone. Times are epoch milliseconds. */
export interface Day {
  /** Such as `2027-01-31`. */
  readonly date: string;
  readonly month: string;
  readonly start: number;
  readonly end: number;
  readonly monthEnd: number;
}

/** Two for each zone, since around midnight both days are asked for in turn. */
const latest = new Map<string, Day[]>();
const twoDigits = (value: number) => String(value).padStart(2, "0");

/** The date at an instant, as a number that rises with it. */
function dateAt(time: number, zone: string): number {
  const local = new TZDateMini(time, zone);
  return Date.UTC(local.getFullYear(), local.getMonth(), local.getDate());
}

/**
 * The first instant of a date. It is searched for, because where clocks change at midnight that time of day may not
 * exist, or exist twice. Every zone's offset is a whole number of quarter hours.
 */
function startOf(date: number, zone: string): number {
  const QUARTER = 900_000;
  let before = date / QUARTER - 64;
  let within = date / QUARTER + 64;
  while (within - before > 1) {
    const middle = Math.floor((before + within) / 2);
    if (dateAt(middle * QUARTER, zone) >= date) within = middle;
    else before = middle;
  }
  return within * QUARTER;
}

export function dayAt(now: number, zone: string): Day {
  const known = latest.get(zone) ?? [];
  for (const day of known) if (now >= day.start && now < day.end) return day;
  const date = new Date(dateAt(now, zone));
  const [year, monthIndex, dayOfMonth] = [date.getUTCFullYear(), date.getUTCMonth(), date.getUTCDate()];
  const month = `${year}-${twoDigits(monthIndex + 1)}`;
  const day = {
    date: `${month}-${twoDigits(dayOfMonth)}`,
    month,
    start: startOf(date.getTime(), zone),
    end: startOf(Date.UTC(year, monthIndex, dayOfMonth + 1), zone),
    monthEnd: startOf(Date.UTC(year, monthIndex + 1, 1), zone),
  };
  latest.set(zone, [day, ...known.slice(0, 1)]);
  return day;
}
