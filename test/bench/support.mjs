// What the benchmarks share: scratch databases, interleaved rounds, and tables.
import { fork } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import Table from "cli-table3";
import { createVerifier } from "verimux";
import { createDatabase, DATABASES } from "../support/sql.mjs";

export { DATABASES };
export const LABELS = { sqlite: "SQLite", postgresql: "PostgreSQL", mysql: "MariaDB", redis: "Redis" };
export const PERSON = { name: "张三", idNumber: "11010519491231002X" };
export const WEIGHTS = { A: 30, B: 90, C: 60 };
export const LIMIT = 1e9;

const quiet = () => {};
export const SILENT = { debug: quiet, info: quiet, warn: quiet, error: quiet };

const instant = { call: async () => ({ outcome: "match" }) };
export const INSTANT = { A: instant, B: instant, C: instant };

/** Runs `work` with a `defer` function, and then whatever it deferred, last first. */
export async function scoped(work) {
  const undo = [];
  try {
    return await work((step) => undo.unshift(step));
  } finally {
    for (const step of undo) await step();
  }
}

export async function scratchDatabase(kind, defer) {
  const { url, drop } = await createDatabase(kind);
  defer(drop);
  return url;
}

/** A verifier with a source `bench`, every limit set and the ledger on. */
export async function limitedVerifier(database, defer, options = {}) {
  const verifier = await createVerifier({ database, providers: INSTANT, ...options });
  defer(() => verifier.close());
  const limits = { dailyLimit: LIMIT, monthlyLimit: LIMIT };
  await verifier.providers.setMany(
    Object.keys(WEIGHTS).map((name) => ({ name, ...limits, totalLimit: LIMIT, unitPrice: "0.25" })),
  );
  await verifier.sources.set("bench", { weights: "A:30,B:90,C:60", ...limits });
  return verifier;
}

export function sideOf(verifier) {
  return {
    call: () => verifier.verify({ source: "bench", ...PERSON }),
    settle: () => verifier.usage.ledger({ limit: 1 }),
  };
}

/** Starts a script of this folder, and gives the first message that it sends. */
export async function helper(script, args, defer) {
  const child = fork(new URL(script, import.meta.url), args, { execArgv: [] });
  defer(() => child.kill());
  const [message] = await once(child, "message");
  return message;
}

/** Calls a second, with `inFlight` callers. `settle` writes what is still behind, and is timed too. */
export async function rate({ call, settle }, inFlight, ms) {
  let calls = 0;
  const start = performance.now();
  const caller = async () => {
    for (; performance.now() - start < ms; calls++) await call();
  };
  await Promise.all(Array.from({ length: inFlight }, caller));
  await settle?.();
  return (calls * 1000) / (performance.now() - start);
}

/** Each verifier makes calls at this rate, whether or not earlier ones have ended. Gives each call's time and error code. */
export async function steadily(verifiers, perSecond, ms, call) {
  const ends = [];
  const start = performance.now();
  const gapMs = 1000 / (perSecond * verifiers.length);
  for (let index = 0; index * gapMs < ms; index++) {
    const dueInMs = start + index * gapMs - performance.now();
    if (dueInMs > 0) await sleep(dueInMs);
    const sentAt = performance.now();
    const ended = ({ code }) => ({ code, ms: performance.now() - sentAt });
    ends.push(call(verifiers[index % verifiers.length]).then(ended, ended));
  }
  return Promise.all(ends);
}

export async function elapsedMs(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Measures each side once to warm up, and then in turn, with the order reversed every other round. */
export async function interleave(sides, measure, rounds = 5) {
  const samples = sides.map(() => []);
  for (let round = 0; round <= rounds; round++) {
    const order = [...sides.keys()];
    for (const index of round % 2 ? order : order.reverse()) {
      const value = await measure(sides[index]);
      if (round > 0) samples[index].push(value);
    }
  }
  return samples;
}

export const figure = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });

/** The median of the rounds' ratios, and their range. */
export function ratio(above, below) {
  const ratios = above.map((value, round) => value / below[round]);
  return `${figure(median(ratios))}x (${figure(Math.min(...ratios))} to ${figure(Math.max(...ratios))})`;
}

export function printTable(title, head, rows) {
  const table = new Table({ head, style: { head: [], border: [], compact: true } });
  table.push(...rows);
  console.log(`\n${title}\n${table}`);
}
