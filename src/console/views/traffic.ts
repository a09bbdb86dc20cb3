import type { Admin, ProviderRow, ProviderUsage, ReportOptions } from "../../index.js";
import type { RowLine, Traffic } from "../protocol.js";
import { daysBefore, lastDays, todayOf } from "./days.js";
import { sumOf } from "./sums.js";

const CHART_DAYS = 7;

/** The attempts of everything or of one row, each provider's in its own last `count` days. */
export async function readTraffic(
  admin: Admin,
  lines: RowLine<ProviderRow, ProviderUsage>[],
  count: number,
  only: Pick<ReportOptions, "source" | "provider"> = {},
): Promise<Traffic> {
  const todays = new Map(lines.map((line) => [line.row.name, todayOf(line)]));
  const dates = [...new Set(todays.values())].sort();
  const latest = dates.at(-1) ?? new Date().toISOString().slice(0, 10);
  const earliest = dates[0] ?? latest;
  const whole = { from: daysBefore(earliest, count - 1), to: latest };
  const charted = Math.max(count, CHART_DAYS);

  async function providersOn(today: string) {
    const rows = await admin.usage.report({ ...lastDays(today, count), ...only, by: ["provider"] });
    return rows.filter(({ provider = "", calls }) => calls > 0 && (todays.get(provider) ?? latest) === today);
  }
  const [daily, [overall], pairs, ...perDate] = await Promise.all([
    admin.usage.report({ ...lastDays(latest, charted), ...only, by: ["day", "provider"] }),
    admin.usage.report({ ...whole, ...only, by: [] }),
    admin.calls.agreement({ ...whole, source: only.source }),
    ...[...new Set([...dates, latest])].map(providersOn),
  ]);
  const byProvider = perDate.flat();
  const failures = byProvider.reduce((sum, row) => sum + row.failures, 0);
  return {
    days: Array.from({ length: charted }, (_, index) => daysBefore(latest, charted - 1 - index)),
    daily: daily.filter(({ calls }) => calls > 0),
    // Percentiles cannot be added up, so they are of all the days that the providers' periods cover.
    totals: byProvider.length > 0 ? { ...sumOf(byProvider), failures, latencyMs: overall?.latencyMs ?? null } : null,
    providers: lines.map((line) => ({
      ...line,
      totals: byProvider.find(({ provider }) => provider === line.row.name) ?? null,
    })),
    removed: byProvider.filter(({ provider = "" }) => !todays.has(provider)),
    agreement: pairs.filter(({ provider, other }) => [provider, other].includes(only.provider ?? provider)),
  };
}
