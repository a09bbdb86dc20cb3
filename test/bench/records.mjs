// Searches and reports among 5 million call records of 10,000 sources over 30 days, and what recording a call costs.
// It runs on SQLite alone unless RECORDS_ON names more, as in sqlite,postgresql,mysql. RECORDS sets the size.
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { createAdmin, migrate } from "verimux";
import { Hasher } from "../../build/hmac.js";
import { Records } from "../../build/records/records.js";
import { newRequestId, orderAt, orderOf } from "../../build/records/request-id.js";
import { lineOf, shardOf, splitByPeriod } from "../../build/records/sums.js";
import { Database } from "../../build/store/database.js";
import { appendSums, mergeSums } from "../../build/store/sums.js";
import { runSql } from "../support/sql.mjs";
import {
  DATABASES,
  elapsedMs,
  figure,
  LABELS,
  median,
  printTable,
  SILENT,
  scoped,
  scratchDatabase,
} from "./support.mjs";

export const KINDS = DATABASES.filter((kind) => (process.env.RECORDS_ON ?? "sqlite").split(",").includes(kind));
export const ROWS = Number(process.env.RECORDS ?? 5_000_000);
export const SOURCES = 10_000;
const [DAYS, DAY, HOUR] = [30, 86_400_000, 3_600_000];
export const SECRET = "the secret of the benchmark";
/** Midnight in Shanghai, 30 days before `NOW`. */
const START = Date.parse("2027-01-01T00:00+08:00");
export const NOW = START + DAYS * DAY - 1;
const STEP_MS = Math.floor((DAYS * DAY) / ROWS);
const RARE_ROW = Math.floor(ROWS / 10);
const hashed = (subject) => new Hasher(SECRET).hash("subject", subject);
const dayOf = (time) => new Date(time + 8 * HOUR).toISOString().slice(0, 10);
const durationMs = () => 60 + 300 * Math.random() ** 3;

const NUMBERS = {
  sqlite: (count) =>
    `(WITH RECURSIVE r (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM r LIMIT ${count}) SELECT n FROM r) numbers`,
  postgresql: (count) => `generate_series(0::bigint, ${count - 1}) n`,
  mysql: (count) => `(SELECT seq n FROM seq_0_to_${count - 1}) numbers`,
};

/** The rows come from the database itself. One in ten has a subject, since a random index is slow to fill. */
async function fillRows(kind, url) {
  await runSql(
    url,
    `INSERT INTO verimux_ledger (at, request_id, call_order, source, product, provider, result, billed, duration_ms,
      price, call_result, call_ms, outcome, subject)
    SELECT ${START} + n * ${STEP_MS}, concat('00000000-0000-7000-8000-', 100000000000 + n),
      ${orderAt(START)} + n * ${orderAt(STEP_MS)}, concat('s', n % ${SOURCES}), 'id_2', 'A', 'ok', 'yes', 100,
      '0.25', 'ok', 100, 'match', CASE WHEN n % 10 = 0 THEN concat('subject', n * 7919 % 1000003) END
    FROM ${NUMBERS[kind](ROWS)};
    INSERT INTO verimux_counter (id, used)
    SELECT concat('2027-01-', substr(concat('', 101 + n % ${DAYS}), 2), '/source/s', (n - n % ${DAYS}) ${kind === "mysql" ? "DIV" : "/"} ${DAYS}), 16
    FROM ${NUMBERS[kind](DAYS * SOURCES)};
     INSERT INTO verimux_counter (id, used)
     SELECT concat('2027-01/source/s', n), ${16 * DAYS} FROM ${NUMBERS[kind](SOURCES)}
     UNION ALL SELECT concat('2027-01/source-budget/s', n), ${4e8 * DAYS} FROM ${NUMBERS[kind](SOURCES)}`,
  );
  const requestId = newRequestId(START + RARE_ROW * STEP_MS);
  await runSql(
    url,
    `UPDATE verimux_ledger SET request_id = '${requestId}', call_order = ${orderOf(requestId)},
      subject = '${hashed("user-42")}', outcome = 'not_found'
    WHERE call_order = ${orderAt(START + RARE_ROW * STEP_MS)};
    ${kind === "mysql" ? "ANALYZE TABLE" : "ANALYZE"} verimux_ledger`,
  );
  return requestId;
}

/** The sums of as many calls, spread evenly over sources, days and three providers, through the real merge. */
async function fillSums(database) {
  const sources = Array.from({ length: SOURCES }, (_, index) => `s${index}`);
  const shards = [...groupBy(sources, (source) => shardOf("calls", source)).values(), [""]];
  for (const names of shards) {
    const lines = { calls: [], attempts: [] };
    for (let day = 0; day < DAYS; day++) {
      const date = dayOf(START + day * DAY);
      for (const source of names) {
        const calls = source ? ROWS / SOURCES / DAYS : 3000;
        for (let call = 0; call < calls; call++) {
          const provider = "ABBBCC"[Math.floor(Math.random() * 6)];
          // Hours are the bulk of the merge and no part of a month's report by source, so only the last day has them.
          const hour = source && day < DAYS - 1 ? "" : Math.floor((START + day * DAY) / HOUR + Math.random() * 24);
          const outcome = Math.random() < 0.9 ? "match" : "mismatch";
          const histogram = `${32 + Math.floor(Math.log(durationMs() / 32) / Math.log(1.05))}:1`;
          lines.calls.push(lineOf(source, `${date}\t${hour}\t${provider}\tid_2\t1\tok\t${outcome}\t\t0.25`, histogram));
          lines.attempts.push(lineOf(source, `${date}\t\t${provider}\tid_2\t1\t\tyes\t0.25`, histogram));
        }
      }
    }
    // The searches that are timed skip hours by the sums, which must have those rows.
    const add = (n, outcome) => {
      const time = START + n * STEP_MS;
      const key = `${dayOf(time)}\t${Math.floor(time / HOUR)}\tA\tid_2\t1\tok\t${outcome}\t\t0.25`;
      lines.calls.push(lineOf(names[0] && "s7", key, "55:1"));
    };
    if (names[0] === "") add(RARE_ROW, "not_found");
    if (names.includes("s7")) for (let n = 7; n < ROWS; n += SOURCES) add(n, "match");
    for (const [kind, body] of Object.entries(lines)) {
      const shard = shardOf(kind, names[0]);
      await database.write(async (session) => {
        await appendSums(session, "fill", new Map([[shard, ""]]));
        await mergeSums(session, shard, () => splitByPeriod([body.join("")]));
      });
    }
  }
}

/** Resolves to the request id of the one call of the subject `user-42`. */
export async function fillRecords(kind, url) {
  await migrate({ database: url });
  const requestId = await fillRows(kind, url);
  const database = await Database.from(url);
  await fillSums(database).finally(() => database.close());
  return requestId;
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]);
  return groups;
}

/** The median time of some work, and the longest that it held up the event loop. */
async function timed(work, rounds) {
  const delays = monitorEventLoopDelay({ resolution: 1 });
  const times = [];
  delays.enable();
  for (let round = 0; round < rounds; round++) {
    await sleep(2);
    times.push(await elapsedMs(work));
  }
  await sleep(2);
  delays.disable();
  return `${figure(median(times))} / ${figure(delays.max / 1e6)}`;
}

/** Microseconds of this process's CPU for each call's records, from the request id to the commit. */
async function recordingCost(database, sourceCount, withSubject) {
  const CALLS = 150_000;
  const records = new Records({ database, config: { onRow() {} }, now: Date.now, logger: SILENT });
  const timeZone = "Asia/Shanghai";
  const sources = Array.from({ length: sourceCount }, (_, index) => ({ name: `s${index}`, fields: { timeZone } }));
  const subjects = Array.from({ length: withSubject ? CALLS : 0 }, (_, index) => hashed(`user-${index}`));
  const product = { name: "id_2" };
  const delays = monitorEventLoopDelay({ resolution: 1 });
  delays.enable();
  const before = process.cpuUsage();
  for (let index = 0; index < CALLS; index++) {
    const [at, provider, ms] = [NOW, "ABBBCC"[index % 6], durationMs()];
    const source = sources[Math.floor(Math.random() * sourceCount)];
    const call = { requestId: newRequestId(at), at, source, product, subject: subjects[index] };
    const attempt = { provider, result: "ok", billed: "yes", durationMs: ms };
    records.addAttempt(call, { attempt, at, timeZone, price: "0.25", sent: true, purpose: "answer" });
    records.addCall(call, { result: "ok", outcome: "match", provider, cached: false, durationMs: ms });
    if (index % 2000 === 1999) await records.flush();
  }
  await records.drain();
  const { user, system } = process.cpuUsage(before);
  delays.disable();
  return `${figure((user + system) / CALLS)} / ${figure(delays.max / 1e6)}`;
}

async function measure(kind, defer) {
  const url = await scratchDatabase(kind, defer);
  const requestId = await fillRecords(kind, url);
  const database = await Database.from(url);
  defer(() => database.close());
  const admin = await createAdmin({ database: url, secret: SECRET, now: () => NOW });
  defer(() => admin.close());
  const { calls, usage } = admin;
  const some = async (rows, count) => {
    if ((await rows).length !== count) throw new Error(`expected ${count} rows, and got ${(await rows).length}`);
  };
  const reads = {
    "A call by request id (20)": [() => some(calls.list({ requestId }), 1), 5],
    "Calls by subject (20)": [() => some(calls.list({ subject: "user-42" }), 1), 5],
    "The ledger by request id (20)": [() => some(usage.ledger({ requestId }), 1), 5],
    "The newest 100 calls": [() => some(calls.list(), 100), 5],
    "100 calls of one source": [() => some(calls.list({ source: "s7" }), Math.min(100, ROWS / SOURCES)), 3],
    "An outcome that one call had": [() => some(calls.list({ outcome: "not_found" }), 1), 1],
    "The ledger by a request id of 0.1.0": [() => some(usage.ledger({ requestId: crypto.randomUUID() }), 0), 1],
    "A month's calls by day (300)": [() => some(calls.report(), DAYS), 3],
    "A month's calls by hour (300)": [() => some(calls.report({ by: ["hour"] }), DAYS * 24), 3],
    "A month's calls by source (300)": [() => some(calls.report({ by: ["source"] }), SOURCES), 3],
    "A month's calls by day and source": [() => some(calls.report({ by: ["day", "source"] }), DAYS * SOURCES), 1],
    "A month's calls of one source (300)": [() => some(calls.report({ source: "s7" }), DAYS), 3],
    "The last hour's calls by source": [() => calls.report({ from: new Date(NOW - HOUR), by: ["source"] }), 3],
    "A month's usage by day and provider (300)": [() => some(usage.report(), DAYS * 3), 3],
    "The same by source, from the second day": [
      () => some(usage.report({ from: "2027-01-02", by: ["source"] }), SOURCES),
      3,
    ],
    "A month's usage by source (300)": [() => some(usage.report({ by: ["source"] }), SOURCES), 3],
  };
  const column = {};
  for (const [name, [work, rounds]] of Object.entries(reads)) column[name] = await timed(work, rounds);
  column["µs of CPU to record a call"] = await recordingCost(database, 1, false);
  column["The same over 10,000 sources"] = await recordingCost(database, SOURCES, false);
  column["The same with a subject"] = await recordingCost(database, 1, true);
  return column;
}

export default async function run() {
  const columns = [];
  for (const kind of KINDS) columns.push(await scoped((defer) => measure(kind, defer)));
  printTable(
    `${figure(ROWS)} records of 10,000 sources: ms / longest stall in ms (targets in brackets, and 50 for a stall)`,
    ["", ...KINDS.map((kind) => LABELS[kind])],
    Object.keys(columns[0]).map((name) => [name, ...columns.map((column) => column[name])]),
  );
}
