// The sums are text in rows of `verimux_sums`. The id is `<shard>/<period>`, or `<shard>/new/<batch>` until a batch's
// sums are merged into their periods. All of it is SQL, for the benchmarks of calls and of reports.
import { empty, join, raw, type Sql, sqltag as sql } from "@prisma/client/runtime/client";
import { insertRows, lockRows } from "./bulk.js";
import type { Session } from "./session.js";

const COLUMNS = { id: "text", body: "text" } as const;
/** Keeps one merge short, however far behind it is. */
const MAX_MERGED = 512;
const PERIODS_PER_STATEMENT = 16;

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
  const read = async (where: Sql) => {
    const rows = await session.query(sql`
      SELECT id, body FROM ${dialect.table("sums")} ${dialect.byPrimaryKey} WHERE ${where}`);
    return new Map(rows.map(([id, body]) => [String(id), String(body)]));
  };
  await lockRows(session, "sums", COLUMNS, [[`${shard}/lock`, ""]], "body");
  const unmerged = await read(sql`${between(shard, UNMERGED)} LIMIT ${raw(`${MAX_MERGED}`)}`);
  if (unmerged.size === 0) return;
  const changes = Array.from(split([...unmerged.values()]), ([period, add]) => ({ id: `${shard}/${period}`, add }));
  const stored = await read(sql`id ${dialect.oneOf(changes.map(({ id }) => id))}`);
  const table = dialect.table("sums");
  // These texts are long, and `insertRows` would spend most of a merge on escaping them.
  const upsert = raw(dialect.onConflict(["id"], ["body"]));
  for (let start = 0; start < changes.length; start += PERIODS_PER_STATEMENT) {
    const some = changes.slice(start, start + PERIODS_PER_STATEMENT);
    const rows = some.map(({ id, add }) => sql`(${id}, ${add(stored.get(id) ?? "")})`);
    await session.execute(sql`INSERT INTO ${table} (id, body) VALUES ${join(rows)} ${upsert}`);
  }
  // MySQL takes an index hint only in this form of DELETE. With none it scans, and waits for others' new rows.
  await session.execute(sql`
    DELETE ${dialect.kind === "mysql" ? table : empty} FROM ${table} ${dialect.byPrimaryKey}
    WHERE id ${dialect.oneOf([...unmerged.keys()])}`);
}

/** Reads rows as one text, which crosses the drivers several times faster than their values do one by one. */
async function readAsText<Row>(session: Session, columns: string[], from: Sql, toRow: (next: () => string) => Row) {
  const row = `concat(${columns.map((column) => `'\t', ${column}`).join(", ")}, '\t')`;
  const [[text] = []] = await session.query(sql`SELECT ${raw(session.dialect.joinText(row))} FROM ${from}`);
  // Between two rows is a space, which is passed over like the ends.
  const values = String(text ?? "").split("\t");
  const rows: Row[] = [];
  let at = 1;
  const next = () => values[at++] as string;
  for (; at < values.length; at++) rows.push(toRow(next));
  return rows;
}

/**
 * Some days of the sums that 0.1.0 stored, and still stores during a deploy: those of one source, of each
 * (`undefined`), or over all of them (the empty name).
 */
export function readOldSummaries(session: Session, days: readonly string[], source: string | undefined) {
  const starts = days.map((day) => (source === undefined ? day : `${day}\t${source}`));
  const ranges = starts.map((start) => sql`(id >= ${`${start}\t`} AND id < ${`${start}\n`})`);
  const from = sql`${session.dialect.table("summary")}
    WHERE (${join(ranges, " OR ")}) ${source === undefined ? sql`AND source <> ''` : empty}`;
  const columns = ["day", "source", "provider", "price", "calls", "billed", "maybe_billed", "failures", "latency"];
  return readAsText(session, columns, from, (next) => ({
    day: next(),
    source: next(),
    provider: next(),
    price: next(),
    calls: Number(next()),
    billed: Number(next()),
    maybeBilled: Number(next()),
    failures: Number(next()),
    latency: next(),
  }));
}

/** Some days' or months' counters of one scope: of one name, or of each. */
export function readCounts(session: Session, periods: readonly string[], scope: string, name: string | undefined) {
  const { dialect } = session;
  const prefixes = periods.map((period) => `${period}/${scope}`);
  const ranges = prefixes.map((prefix) => sql`(id > ${`${prefix}/`} AND id < ${`${prefix}0`})`);
  const ids = prefixes.map((prefix) => `${prefix}/${name}`);
  const from = sql`${dialect.table("counter")}
    WHERE ${name === undefined ? join(ranges, " OR ") : sql`id ${dialect.oneOf(ids)}`}`;
  return readAsText(session, ["id", "used", "adjusted"], from, (next) => {
    const id = next();
    const period = id.slice(0, id.indexOf("/"));
    return {
      id,
      period,
      name: id.slice(period.length + scope.length + 2),
      used: Number(next()),
      adjusted: Number(next()),
    };
  });
}
