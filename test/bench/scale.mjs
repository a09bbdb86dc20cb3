// A large installation: 10,000 sources, and a million ledger rows made by real calls over 30 days.
import { setTimeout as sleep } from "node:timers/promises";
import { startConsole } from "verimux/console";
import {
  DATABASES,
  elapsedMs,
  figure,
  interleave,
  LABELS,
  LIMIT,
  limitedVerifier,
  median,
  PERSON,
  printTable,
  rate,
  ratio,
  scoped,
  scratchDatabase,
} from "./support.mjs";

const [SOURCES, BUSY_SOURCES, ROWS, DAYS] = [10_000, 1000, 1_000_000, 30];
const TOKEN = crypto.randomUUID();
const IDLE_MS = 20_000;

const anyOf = (count) => `s${Math.floor(Math.random() * count)}`;

async function installation(kind, sources, defer, options) {
  const verifier = await limitedVerifier(await scratchDatabase(kind, defer), defer, {
    channels: { ops: { send() {} } },
    ...options,
  });
  const limits = { dailyLimit: LIMIT, monthlyLimit: LIMIT };
  await verifier.sources.setMany(
    Array.from({ length: sources - 1 }, (_, i) => ({ name: `s${i}`, weights: "A:30,B:90,C:60", ...limits })),
  );
  const over = (count) => ({
    call: () => verifier.verify({ source: anyOf(count), ...PERSON }),
    settle: () => verifier.usage.ledger({ limit: 1 }),
  });
  return { verifier, over };
}

async function fill({ over }, clock) {
  const { call, settle } = over(BUSY_SOURCES);
  for (let day = DAYS - 1; day >= 0; day--) {
    clock.behindMs = day * 86_400_000;
    let left = Math.ceil(ROWS / DAYS);
    await Promise.all(
      Array.from({ length: 2000 }, async () => {
        while (left-- > 0) await call();
      }),
    );
  }
  await settle();
}

async function idlePercent(afterMs) {
  await sleep(afterMs);
  const before = process.cpuUsage();
  await sleep(IDLE_MS);
  const { user, system } = process.cpuUsage(before);
  return (user + system) / (IDLE_MS * 10);
}

async function measure(kind, defer) {
  const clock = { behindMs: 0 };
  const large = await installation(kind, SOURCES, defer, { now: () => Date.now() - clock.behindMs });
  await fill(large, clock);
  const { usage, sources } = large.verifier;
  const site = await startConsole(large.verifier, { port: 0, token: TOKEN });
  defer(() => site.close());
  const overview = async () => {
    const response = await fetch(new URL("api/sources", site.url), { headers: { authorization: `Bearer ${TOKEN}` } });
    if (!response.ok) throw new Error(`the console answered ${response.status}`);
    await response.arrayBuffer();
  };
  const reads = {
    "30-day report by day and provider, ms (300)": () => usage.report(),
    "30-day report by source, ms (300)": () => usage.report({ by: ["source"] }),
    "30-day report of one source, ms (300)": () => usage.report({ source: "s7" }),
    "The console's list of sources, ms (300)": overview,
    "sources.list, ms": () => sources.list(),
    "usage.all, ms": () => usage.all(),
  };
  const times = await interleave(Object.values(reads), elapsedMs);
  // V8 gives memory back once, half a minute after the load. On a server, allowances are kept for two minutes.
  const [holding, idle] = [await idlePercent(50_000), await idlePercent(90_000)];

  const small = await installation(kind, 10, defer);
  // A source's first call of the day makes its counters. That is not what is timed here.
  let next = 0;
  const firstCalls = async () => {
    while (next < SOURCES - 1) await large.verifier.verify({ source: `s${next++}`, ...PERSON });
  };
  await Promise.all(Array.from({ length: 64 }, firstCalls));
  const sides = [small.over(9), large.over(9), large.over(SOURCES - 1)];
  const [base, few, all] = await interleave(sides, (side) => rate(side, 64, 1000));
  return {
    "Rate with calls from 9 sources, against a small installation (0.8x)": ratio(few, base),
    "Rate with calls from all 10,000, against a small installation": ratio(all, base),
    "The same, calls a second": figure(median(all)),
    "Idle a minute after the load, % of a core (2)": figure(holding),
    "Idle three minutes after it": figure(idle),
    ...Object.fromEntries(Object.keys(reads).map((name, index) => [name, figure(median(times[index]))])),
  };
}

export default async function run() {
  const columns = [];
  for (const kind of DATABASES) columns.push(await scoped((defer) => measure(kind, defer)));
  const rows = Object.keys(columns[0]).map((name) => [name, ...columns.map((column) => column[name])]);
  printTable(
    "10,000 sources and a million ledger rows (targets in brackets)",
    ["", ...DATABASES.map((kind) => LABELS[kind])],
    rows,
  );
}
