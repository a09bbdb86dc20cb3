import type { SourceUsage } from "../../index.js";

const DAY_MS = 86_400_000;

/** A row's own date. It is read off the row's counter, since the admin may have a clock of its own. */
export const todayOf = ({ row, usage }: { row: { timeZone: string }; usage: SourceUsage }) =>
  new Date(usage.day.resetsAt.getTime() - 1).toLocaleDateString("sv", { timeZone: row.timeZone });

export const daysBefore = (day: string, count: number) =>
  new Date(Date.parse(day) - count * DAY_MS).toISOString().slice(0, 10);

export const lastDays = (today: string, count: number) => ({ from: daysBefore(today, count - 1), to: today });
