// What the first screen shows.
import type { Admin, CallReportRow } from "../../index.js";
import type { Fleet, LastHour } from "../protocol.js";

const HOUR_MS = 3_600_000;
const LISTED = 8;

export async function readFleet(admin: Admin): Promise<Fleet> {
  const status = await admin.status();
  const counts = { ok: 0, degraded: 0, down: 0 };
  for (const { state } of status.sources) counts[state]++;
  const troubled = (["down", "degraded"] as const).flatMap((wanted) =>
    status.sources.filter(({ state }) => state === wanted),
  );
  return { ...status, sources: troubled.slice(0, LISTED), counts };
}

const failedOf = ({ calls, results }: CallReportRow) => calls - (results.ok ?? 0);

export async function readLastHour(admin: Admin): Promise<LastHour> {
  // The admin may have a clock of its own. Reports are kept by the clock hour.
  const { asOf, sources } = await admin.status();
  const from = new Date((Math.floor(asOf.getTime() / HOUR_MS) - 1) * HOUR_MS);
  const [totals = null] = await admin.calls.report({ from, by: [] });
  const bySource = totals && failedOf(totals) > 0 ? await admin.calls.report({ from, by: ["source"] }) : [];
  const working = new Map(sources.flatMap(({ name, state, reason }) => (state === "ok" ? [[name, reason]] : [])));
  const isRefusing = ({ source = "" }: CallReportRow) => Number(Boolean(working.get(source)));
  const worst = bySource.filter(failedOf).sort((a, b) => isRefusing(b) - isRefusing(a) || failedOf(b) - failedOf(a));

  /** The status knows of a limit only from past calls, so `explain` is asked about the next one. */
  async function refusalOf({ source = "", results }: CallReportRow) {
    const reason = working.get(source);
    if (reason === undefined || reason === "SOURCE_CLOSED" || !results.QUOTA_EXCEEDED) return reason ?? null;
    const { refusal } = await admin.explain(source);
    return refusal === "QUOTA_EXCEEDED" ? refusal : refusal && reason;
  }
  const failing = worst.slice(0, LISTED).map(async (row) => ({ ...row, refusal: await refusalOf(row) }));
  return { from, totals, failing: await Promise.all(failing) };
}
