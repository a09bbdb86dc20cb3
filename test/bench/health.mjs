// A sick vendor behind verimux on default settings, and behind the best-tuned cockatiel.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { CircuitState, CountBreaker, circuitBreaker, handleAll, TimeoutStrategy, timeout, wrap } from "cockatiel";
import { createPicker, createVerifier, ProviderError } from "verimux";

const WEIGHTS = { A: 30, B: 90, C: 60 };
const SICK = "B";
const SHARE = 0.5;
const CALLS_PER_SECOND = 500;
const LATENCY_MS = 20;
const TIMEOUT_MS = 1000;
const HEDGE_AFTER_MS = 50;
const [SICK_AT_MS, HEALED_AT_MS, END_AT_MS] = [2000, 7000, 10_000];
const RUNS = 3;
const PERSON = { name: "张三", idNumber: "11010519491231002X" };

const HANGS = { name: "hangs", ms: 60_000, errors: 0 };
const FAULTS = [
  { ...HANGS, target: "5x fewer", met: (ours, peer) => ours * 5 <= peer },
  { name: "20x slower", ms: 20 * LATENCY_MS, errors: 0, target: "10x fewer", met: (ours, peer) => ours * 10 <= peer },
  { name: "fails 30%", ms: LATENCY_MS, errors: 0.3, target: "2x fewer", met: (ours, peer) => ours * 2 <= peer },
  { name: "fails all", ms: LATENCY_MS, errors: 1, target: "at most 15", met: (ours) => ours <= 15 },
];

const written = (names) => names.map((name) => `${name}:${WEIGHTS[name]}`).join();

async function verimux(providers, sourceOptions) {
  const folder = await mkdtemp(join(tmpdir(), "verimux-bench-"));
  const quiet = () => {};
  const logger = { debug: quiet, info: quiet, warn: quiet, error: quiet };
  const verifier = await createVerifier({ database: `file:${join(folder, "bench.db")}`, providers, logger });
  for (const name of Object.keys(providers)) await verifier.providers.set(name, { timeoutMs: TIMEOUT_MS });
  await verifier.sources.set("bench", { weights: written(Object.keys(WEIGHTS)), ...sourceOptions });
  return {
    call: () => verifier.verify({ source: "bench", ...PERSON }),
    close: () => verifier.close().then(() => rm(folder, { recursive: true })),
  };
}

/** A breaker and a timeout for each vendor, under a weighted pick with failover. */
function cockatiel(providers) {
  function guard() {
    const rule = new CountBreaker({ threshold: 0.2, size: 50 });
    const breaker = circuitBreaker(handleAll, { halfOpenAfter: 1000, breaker: rule });
    const policy = wrap(breaker, timeout(TIMEOUT_MS, TimeoutStrategy.Aggressive));
    // Left alone, a half-open breaker would queue callers behind its probe, and all calls would share one signal.
    return (work) =>
      breaker.state === CircuitState.HalfOpen
        ? Promise.reject(new Error("probing"))
        : policy.execute(work, new AbortController().signal);
  }
  const guards = Object.fromEntries(Object.keys(providers).map((name) => [name, guard()]));
  const pickers = {};
  async function call(left = Object.keys(providers)) {
    pickers[left] ??= createPicker(written(left));
    const name = pickers[left].pick();
    try {
      return await guards[name](({ signal }) => providers[name].call(PERSON, { signal }));
    } catch (error) {
      if (left.length === 1) throw error;
      return call(left.filter((other) => other !== name));
    }
  }
  return { call, close() {} };
}

/** The time after healing from which the vendor has at least four fifths of its share over the next 100 hits. */
function regainedMs(hits) {
  const after = hits.filter(({ at }) => at >= HEALED_AT_MS);
  const isBack = (hit, i) =>
    hit.name === SICK && after.slice(i, i + 100).filter(({ name }) => name === SICK).length >= 80 * SHARE;
  return (after.find(isBack)?.at ?? Number.POSITIVE_INFINITY) - HEALED_AT_MS;
}

/** Sets up one client with vendors of its own, and gives the function that puts it under load. */
async function prepare(client, fault) {
  const hits = [];
  let hurt = 0;
  let start;
  const vendor = (name) => ({
    async call(_input, { signal }) {
      const at = performance.now() - start;
      const sick = name === SICK && at >= SICK_AT_MS && at < HEALED_AT_MS;
      const fails = sick && Math.random() < fault.errors;
      const ms = sick ? fault.ms : LATENCY_MS;
      hits.push({ name, at });
      if (fails || ms > LATENCY_MS) hurt++;
      await sleep(ms, undefined, { signal });
      if (fails) throw new ProviderError("unavailable");
      return { outcome: "match" };
    },
  });
  const { call, close } = await client(Object.fromEntries(Object.keys(WEIGHTS).map((name) => [name, vendor(name)])));

  return async () => {
    const calls = [];
    const whileSick = [];
    let failed = 0;
    start = performance.now();
    for (let at = 0; at < END_AT_MS; at = performance.now() - start) {
      while (calls.length < (at * CALLS_PER_SECOND) / 1000) {
        const note = () => at >= SICK_AT_MS && at < HEALED_AT_MS && whileSick.push(performance.now() - start - at);
        calls.push(call().then(note, () => failed++));
      }
      await sleep(1);
    }
    await Promise.all(calls);
    await close();
    const p99 = whileSick.sort((a, b) => a - b)[Math.floor(whileSick.length * 0.99)];
    return { hurt, failed, p99, regainedMs: regainedMs(hits) };
  };
}

/** The median of several runs made at once, but the sum of their failed calls. */
async function measure(client, fault) {
  const loads = await Promise.all(Array.from({ length: RUNS }, () => prepare(client, fault)));
  const runs = await Promise.all(loads.map((load) => load()));
  const median = (key) => Math.round(runs.map((run) => run[key]).sort((a, b) => a - b)[RUNS >> 1]);
  const failed = runs.reduce((sum, run) => sum + run.failed, 0);
  return { hurt: median("hurt"), p99: median("p99"), regainedMs: median("regainedMs"), failed };
}

/** One after the other, so that neither waits on the other's garbage. */
async function compare(fault, sourceOptions) {
  return [await measure((providers) => verimux(providers, sourceOptions), fault), await measure(cockatiel, fault)];
}

export default async function run() {
  console.log(
    `The heaviest of three vendors is sick for 5 s: ${CALLS_PER_SECOND} calls/s, in-process vendors at ${LATENCY_MS} ms,` +
      ` a ${TIMEOUT_MS} ms timeout, median of ${RUNS} runs. Each pair is verimux / cockatiel.`,
  );
  const table = {};
  const row = (ours, peer, target, met) => ({
    "calls hurt": `${ours.hurt} / ${peer.hurt}`,
    "calls failed": `${ours.failed} / ${peer.failed}`,
    "p99 while sick, ms": `${ours.p99} / ${peer.p99}`,
    "share back, ms": `${ours.regainedMs} / ${peer.regainedMs}`,
    target,
    met: met && ours.failed === 0 && ours.regainedMs <= 2000,
  });
  for (const fault of FAULTS) {
    const [ours, peer] = await compare(fault);
    table[fault.name] = row(ours, peer, fault.target, fault.met(ours.hurt, peer.hurt));
  }
  const [ours, peer] = await compare(HANGS, { hedgeAfterMs: HEDGE_AFTER_MS });
  table[`hangs, hedged at ${HEDGE_AFTER_MS} ms`] = row(ours, peer, "p99 under a tenth", ours.p99 * 10 < peer.p99);
  console.table(table);
}
