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
  const refusals = new Map(
    sources.flatMap(({ name, state, reason }) => (state === "ok" && reason ? [[name, reason]] : [])),
  );
  const failing = bySource
    .filter(failedOf)
    .map((row) => ({ ...row, refusal: refusals.get(row.source ?? "") ?? null }))
    .sort((a, b) => Number(!a.refusal) - Number(!b.refusal) || failedOf(b) - failedOf(a));
  return { from, totals, failing: failing.slice(0, LISTED) };
}
