import type { Admin, SourceRow, SourceUsage } from "../../index.js";
import type { RowState, SourceList } from "../protocol.js";
import { linesOf, type RankedLine, withCalls } from "./lines.js";
import { matching, onePage } from "./paging.js";

type SourceOrder = (a: RankedLine<SourceRow, SourceUsage>, b: RankedLine<SourceRow, SourceUsage>) => number;

const use: SourceOrder = (a, b) => b.usage.day.used - a.usage.day.used;
const fullness: SourceOrder = (a, b) => b.fullness - a.fullness || use(a, b);
const urgency: SourceOrder = (a, b) => a.rank - b.rank || fullness(a, b);
/** The rows come in order of name, and sorting is stable. */
const ORDERS = { urgency, fullness, use, name: () => 0 };

interface SourceListQuery {
  days: number;
  search: string;
  state?: RowState;
  sort: keyof typeof ORDERS;
  page: number;
}

export async function readSourceList(admin: Admin, query: SourceListQuery): Promise<SourceList> {
  const usage = await admin.usage.all();
  const [sourceRows, status] = await Promise.all([admin.sources.list(), admin.status()]);
  const all = linesOf(sourceRows, usage.sources, status.sources);
  const states = { down: 0, degraded: 0, invalid: 0, closed: 0, full: 0, warning: 0, ok: 0 };
  for (const { state } of all) states[state]++;

  const inState = all.filter(({ state }) => state === (query.state ?? state));
  const found = matching(inState, query.search, ({ row }) => [row.name, row.contactName, row.weights, row.backup]);
  const shown = onePage(found.sort(ORDERS[query.sort]), query.page);

  // Only one page of sources is looked up in the sums, so the cost does not grow with their number.
  const lines = await Promise.all(shown.lines.map((line) => withCalls(admin, line, query.days)));
  return { ...shown, lines, matching: found.length, states };
}
