import fc from "fast-check";
import { expect, it } from "vitest";
import { dayAt } from "../../src/limits/calendar.js";

it.each([
  ["Asia/Shanghai", "2027-01-31T15:59:59.999Z", "2027-01-31", "2027-01-31T16:00Z", "2027-01-31T16:00Z"],
  ["Asia/Kathmandu", "2028-02-28T18:15Z", "2028-02-29", "2028-02-29T18:15Z", "2028-02-29T18:15Z"],
  ["America/New_York", "2027-03-14T12:00Z", "2027-03-14", "2027-03-15T04:00Z", "2027-04-01T04:00Z"],
  // Midnight does not exist on the next day here, and exists twice on the next day in the case after.
  ["America/Santiago", "2023-09-02T12:00Z", "2023-09-02", "2023-09-03T04:00Z", "2023-10-01T03:00Z"],
  ["America/Havana", "2023-11-04T12:00Z", "2023-11-04", "2023-11-05T04:00Z", "2023-12-01T05:00Z"],
  ["Pacific/Kiritimati", "2026-12-31T10:00Z", "2027-01-01", "2027-01-01T10:00Z", "2027-01-31T10:00Z"],
])("in %s, %s is on %s", (zone, time, date, end, monthEnd) => {
  expect(dayAt(Date.parse(time), zone)).toMatchObject({ date, end: Date.parse(end), monthEnd: Date.parse(monthEnd) });
});

it("agrees with Intl at both ends of any day in any zone", () => {
  const times = fc.integer({ min: Date.UTC(2020, 0), max: Date.UTC(2040, 0) });
  const property = fc.property(fc.constantFrom(...Intl.supportedValuesOf("timeZone")), times, (timeZone, time) => {
    const { format } = new Intl.DateTimeFormat("sv", { timeZone });
    const { date, start, end } = dayAt(time, timeZone);
    expect([time, start, end - 1].map(format)).toEqual([date, date, date]);
    expect([start - 1, end].map(format)).not.toContain(date);
  });
  fc.assert(property, { seed: 7, numRuns: 200 });
});
