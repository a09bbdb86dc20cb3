import { Cron } from "croner";
import { z } from "zod";
import { FIELD_SCHEMAS, line } from "../config/schemas.js";
import { DEFAULTS } from "../fields/rows.js";
import { DAY_MS } from "../time.js";
import { invalid, parseConfig } from "../validate.js";

/** Times are epoch milliseconds. Null means never. */
export interface Schedule {
  /** Stored, so that a new owner can tell whether the stored due time is of its own schedule. */
  text: string;
  /** When a job is due that has had no such schedule before. */
  first(now: number, lastRunAt: number | null): number | null;
  /** The first due time after `now`, for a job that was due at `dueAt`. */
  next(now: number, dueAt: number): number | null;
}

const intervalMs = z
  .int()
  .min(10)
  .max(366 * DAY_MS);

export function every(everyMs: number): Schedule {
  return {
    text: `every ${everyMs} ms`,
    first: (now, lastRunAt) => (lastRunAt === null ? now : lastRunAt + everyMs),
    next: (now, dueAt) => now + everyMs - ((now - dueAt) % everyMs),
  };
}

const UNITS = { day: DAY_MS, hour: 3_600_000, minute: 60_000, second: 1000 };

/** A stored schedule as people say it. The stored text itself never changes its form, since owners compare it. */
export function describeSchedule(text: string): { description: string; everyMs: number | null } {
  const everyMs = Number(/^every (\d+) ms$/.exec(text)?.[1]) || null;
  const [unit, ms] = Object.entries(UNITS).find(([, ms]) => everyMs && everyMs % ms === 0) ?? [];
  if (!everyMs || !ms) return { description: text, everyMs };
  return { description: everyMs === ms ? `every ${unit}` : `every ${everyMs / ms} ${unit}s`, everyMs };
}

const refuse = (field: string, message: string) => invalid("INVALID_CONFIG", "job schedule", [{ field, message }]);

function cron(pattern: string, timezone: string): Schedule {
  let times: Cron;
  try {
    times = new Cron(pattern, { timezone });
  } catch (error) {
    throw refuse("cron", error instanceof Error ? error.message.replace(/^Cron\w+: /, "") : "is not valid");
  }
  const after = (now: number) => times.nextRun(new Date(now))?.getTime() ?? null;
  if (after(Date.now()) === null) throw refuse("cron", "never comes due");
  return { text: `${pattern} (${timezone})`, first: after, next: after };
}

const scheduleOptions = z.strictObject({
  everyMs: intervalMs.optional(),
  // The library would take a text with a colon for a single date.
  cron: line(200)
    .trim()
    .regex(/^[^:]+$/, 'must be a cron expression, such as "0 3 * * *"')
    .optional(),
  timeZone: FIELD_SCHEMAS.source.timeZone.optional(),
});

export function parseSchedule(given: unknown): Schedule {
  const { everyMs, cron: pattern, timeZone } = parseConfig(scheduleOptions, given, "job schedule");
  if (pattern !== undefined && everyMs === undefined) return cron(pattern, timeZone ?? DEFAULTS.source.timeZone);
  if (pattern !== undefined || everyMs === undefined) throw refuse("", "give either everyMs or cron");
  if (timeZone !== undefined) throw refuse("timeZone", "goes with cron only");
  return every(everyMs);
}
