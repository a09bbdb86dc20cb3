import type { Admin, ProviderRow, ProviderUsage, ReportOptions, Row, SourceRow, SourceUsage } from "../index.js";
import type { Detail, Overview, ProviderLine, Scope, SourceLine, State, Traffic } from "./protocol.js";

/** Only one page of sources is looked up in the ledger's sums, so the cost does not grow with their number. */
const PAGE_SIZE = 20;
const DAY_MS = 86_400_000;
const BY_URGENCY: State[] = ["invalid", "full", "warning", "ok"];

interface OverviewQuery {
  days: number;
  search: string;
  state?: State;
  sort: "urgency" | "use" | "name";
  page: number;
}

function standing<R extends Row<Scope>, U extends SourceUsage>(row: R, usage: U & Partial<ProviderUsage>) {
  const percents = [usage.day, usage.month, usage.total].map((period) =>
    period?.limit == null ? 0 : period.limit === 0 ? 100 : (100 * period.used) / period.limit,
  );
  const fullness = Math.max(...percents);
  let state: State = "ok";
  if (row.issues.length > 0) state = "invalid";
  else if (fullness >= 100) state = "full";
  else if (fullness >= (row.warnThreshold ?? 100)) state = "warning";
  // Closing a row leaves its place in the list alone, so that a second click cannot land on another row.
  const rank = BY_URGENCY.indexOf(state);
  if (!row.open && state !== "invalid") state = "closed";
  return { row, usage, state, rank };
}

/** Rows with their usage. One that was made or removed between the two reads is left out. */
function paired<R extends Row<Scope>, U extends SourceUsage>(rows: R[], usages: (U & { name: string })[]) {
  const usageOf = new Map(usages.map((usage) => [usage.name, usage]));
  return rows.flatMap((row) => {
    const usage = usageOf.get(row.name);
    return usage ? [standing<R, U>(row, usage)] : [];
  });
}

type Standing<R extends Row<Scope>, U extends SourceUsage> = ReturnType<typeof standing<R, U>>;
type Span = Required<Pick<ReportOptions, "from" | "to">>;

/** The last `count` days. Today is read off the providers' counters, since the admin may have a clock of its own. */
function lastDays(providers: Standing<ProviderRow, ProviderUsage>[], count: number): string[] {
  const zones = new Map(providers.map(({ row, usage }) => [row.timeZone, usage.day.resetsAt.getTime() - 1]));
  const dates = Array.from(zones, ([timeZone, time]) => new Date(time).toLocaleDateString("sv", { timeZone }));
  const today = new Date(dates.sort().at(-1) ?? Date.now()).getTime();
  return Array.from({ length: count }, (_, index) =>
    new Date(today - (count - 1 - index) * DAY_MS).toISOString().slice(0, 10),
  );
}

const spanOf = (days: string[]): Span => ({ from: days[0] as string, to: days.at(-1) as string });

/** What every view has: the providers' lines, and the traffic of everything or of one row. */
async function readCommon(
  admin: Admin,
  standings: Standing<ProviderRow, ProviderUsage>[],
  count: number,
  only: Pick<ReportOptions, Scope> = {},
) {
  const days = lastDays(standings, Math.max(count, 7));
  const span = spanOf(days.slice(-count));
  const [daily, [totals = null], byProvider] = await Promise.all([
    admin.usage.report({ ...spanOf(days), ...only, by: ["day", "provider"] }),
    admin.usage.report({ ...span, ...only, by: [] }),
    admin.usage.report({ ...span, ...only, by: ["provider"] }),
  ]);
  const totalsOf = new Map(byProvider.map((row) => [row.provider, row]));
  const providers = standings.map((line): ProviderLine => ({ ...line, totals: totalsOf.get(line.row.name) ?? null }));
  const traffic: Traffic = { days, daily, totals };
  return { span, traffic, providers, byProvider };
}

async function readSource(admin: Admin, line: Standing<SourceRow, SourceUsage>, span: Span): Promise<SourceLine> {
  const query = { ...span, source: line.row.name };
  // A name that SQL made invalid has had no calls, and cannot be asked about.
  if (line.row.issues.some(({ field }) => field === "name")) return { ...line, totals: null, byProvider: [] };
  const byProvider = await admin.usage.report({ ...query, by: ["provider"] });
  const [totals = null] = byProvider.length > 1 ? await admin.usage.report({ ...query, by: [] }) : byProvider;
  return { ...line, totals, byProvider };
}

export async function readOverview(admin: Admin, query: OverviewQuery): Promise<Overview> {
  const [usage, sourceRows, providerRows] = await Promise.all([
    admin.usage.all(),
    admin.sources.list(),
    admin.providers.list(),
  ]);
  const all = paired(sourceRows, usage.sources);
  const states = { invalid: 0, closed: 0, full: 0, warning: 0, ok: 0 };
  for (const { state } of all) states[state]++;

  const search = query.search.trim().toLowerCase();
  const matching = all.filter(
    ({ row, state }) =>
      state === (query.state ?? state) &&
      [row.name, row.contactName, row.weights, row.backup].some((text) => text?.toLowerCase().includes(search)),
  );
  // The rows come in order of name, and sorting is stable.
  if (query.sort !== "name") matching.sort((a, b) => b.usage.day.used - a.usage.day.used);
  if (query.sort === "urgency") matching.sort((a, b) => a.rank - b.rank);
  const pages = Math.max(1, Math.ceil(matching.length / PAGE_SIZE));
  const page = Math.min(query.page, pages);
  const shown = matching.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);

  const { span, traffic, providers } = await readCommon(admin, paired(providerRows, usage.providers), query.days);
  const lines = await Promise.all(shown.map((line) => readSource(admin, line, span)));
  return { traffic, providers, sources: { lines, page, pages, matching: matching.length, states } };
}

/** Null if there is no such row. */
export async function readDetail(admin: Admin, scope: Scope, name: string, days: number): Promise<Detail | null> {
  const [usage, providerRows, row] = await Promise.all([
    admin.usage.all(),
    admin.providers.list(),
    admin[`${scope}s`].get(name),
  ]);
  if (!row) return null;
  const standings = paired(providerRows, usage.providers);
  const { traffic, providers, byProvider } = await readCommon(admin, standings, days, { [scope]: name });
  if (!("weights" in row)) return { traffic, providers, source: null };
  const [line] = paired([row], usage.sources);
  if (!line) return null;
  const explanation = await admin.explain(name);
  return { traffic, providers, source: { ...line, totals: traffic.totals, byProvider, explanation } };
}
