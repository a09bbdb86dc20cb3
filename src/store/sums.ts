// The sums are text in rows of `verimux_sums`. The id is `<shard>/<period>`, or `<shard>/new/<batch>` until a batch's
// sums are merged into their periods. All of it is SQL, for the benchmarks of calls and of reports.
import { empty, join, raw, sqltag as sql } from "@prisma/client/runtime/client";
import { insertRows, lockRows } from "./bulk.js";
import type { Session } from "./session.js";

const COLUMNS = { id: "text", body: "text" } as const;
/** Keeps one merge short, however far behind it is. */
const MAX_MERGED = 512;

/** The first and last of a run of periods. */
export type PeriodRange = readonly [first: string, last: string];

const between = (shard: string, [first, last]: PeriodRange) =>
  sql`(id >= ${`${shard}/${first}`} AND id <= ${`${shard}/${last}`})`;
const UNMERGED: PeriodRange = ["new/", "new0"];

/** Only inserts, so no writer waits for another. */
export function appendSums(session: Session, batch: string, bodies: ReadonlyMap<string, string>): Promise<void> {
  const rows = Array.from(bodies, ([shard, body]) => [`${shard}/new/${batch}`, body]);
  return insertRows(session, "sums", COLUMNS, rows);
}

/** These periods and all that is unmerged. It is one statement, so a merge cannot hide a sum or show it twice. */
export async function readSums(session: Session, shards: readonly string[], periods: readonly PeriodRange[]) {
  const { dialect } = session;
  const ranges = shards.flatMap((shard) => [...periods, UNMERGED].map((range) => between(shard, range)));
  const rows = await session.query(sql`
    SELECT body FROM ${dialect.table("sums")} ${dialect.byPrimaryKey} WHERE ${join(ranges, " OR ")}`);
  return rows.map(([body]) => String(body));
}

/**
 * Inside a transaction: moves a shard's unmerged sums into their periods. `split` gets their bodies, and returns for
 * each period a function from its stored body to its new one.
 */
export async function mergeSums(
  session: Session,
  shard: string,
  split: (unmerged: string[]) => Map<string, (stored: string) => string>,
): Promise<void> {
  const { dialect } = session;
  const read = async (where: unknown) => {
    const rows = await session.query(sql`
      SELECT id, body FROM ${dialect.table("sums")} ${dialect.byPrimaryKey} WHERE ${where}`);
    return new Map(rows.map(([id, body]) => [String(id), String(body)]));
  };
  await lockRows(session, "sums", COLUMNS, [[`${shard}/lock`, ""]], "body");
  const unmerged = await read(sql`${between(shard, UNMERGED)} LIMIT ${raw(`${MAX_MERGED}`)}`);
  if (unmerged.size === 0) return;
  const changes = Array.from(split([...unmerged.values()]), ([period, add]) => ({ id: `${shard}/${period}`, add }));
  const stored = await read(sql`id ${dialect.oneOf(changes.map(({ id }) => id))}`);
  const rows = changes.map(({ id, add }) => [id, add(stored.get(id) ?? "")]);
  await insertRows(session, "sums", COLUMNS, rows, { key: ["id"], update: ["body"] });
  // MySQL takes an index hint only in this form of DELETE. With none it scans, and waits for others' new rows.
  const table = dialect.table("sums");
  await session.execute(sql`
    DELETE ${dialect.kind === "mysql" ? table : empty} FROM ${table} ${dialect.byPrimaryKey}
    WHERE id ${dialect.oneOf([...unmerged.keys()])}`);
}

/** The sums of attempts that schema version 1 stored, and that a 0.1.0 process still stores. */
export interface OldSummary {
  day: string;
  source: string;
  provider: string;
  price: string;
  calls: number;
  billed: number;
  maybeBilled: number;
  failures: number;
  latency: string;
}

/** Some days of `verimux_summary`: of one source, of each (`undefined`), or over all of them (the empty name). */
export async function readOldSummaries(
  session: Session,
  days: readonly string[],
  source: string | undefined,
): Promise<OldSummary[]> {
  const { dialect } = session;
  const starts = days.map((day) => (source === undefined ? day : `${day}\t${source}`));
  const ranges = starts.map((start) => sql`(id >= ${`${start}\t`} AND id < ${`${start}\n`})`);
  // One text crosses the drivers several times faster than its values do one by one.
  const line = "concat_ws('\t', id, calls, billed, maybe_billed, failures, latency, '\n')";
  const [[text] = []] = await session.query(sql`
    SELECT ${raw(dialect.joinText(line))} FROM ${dialect.table("summary")}
    WHERE (${join(ranges, " OR ")}) ${source === undefined ? sql`AND source <> ''` : empty}`);
  return (text ? String(text).split("\n ") : []).map((row) => {
    const [day = "", source = "", provider = "", price = "", calls, billed, maybe, failures, latency = ""] =
      row.split("\t");
    const counts = { calls: Number(calls), billed: Number(billed), maybeBilled: Number(maybe) };
    return { day, source, provider, price, ...counts, failures: Number(failures), latency };
  });
}
