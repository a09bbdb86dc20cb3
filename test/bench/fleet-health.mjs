// Twenty verifiers on one database, each standing for a process, and a vendor that goes wrong.
// The scenarios run side by side in two waves, each in a process of its own. VERIMUX_BENCH_DATABASE picks another database than
// SQLite; on a server they then run one after another, to stay within its connections.
import { setTimeout as sleep } from "node:timers/promises";
import { createVerifier, ProviderError } from "verimux";
import { figure, helper, LABELS, PERSON, printTable, SILENT, scoped, scratchDatabase } from "./support.mjs";

const KIND = process.env.VERIMUX_BENCH_DATABASE ?? "sqlite";
const PROCESSES = 20;
const LATENCY_MS = 50;
const WARM_MS = 15_000;
const IMPOSTOR = "李四";

const hangs = (signal) => sleep(60_000, undefined, { signal });
const refuses = () => Promise.reject(new ProviderError("unauthorized"));
const denies = () => ({ outcome: "mismatch" });

const reached = (most, aim) => ({ measure: (run) => [run.faulty, "calls reach B"], most, aim });
const extra = (most, aim) => ({
  measure: (run) => [(100 * (run.paid - run.calls)) / run.calls, "% more paid calls"],
  most,
  aim,
  ejectsNobody: true,
});
const kept = { measure: (run) => [Math.abs(75 - (100 * run.othersAtB) / run.others), "points off B's share"], most: 5 };

/** `fault` is what B does in the first `broken` processes. `impostors` is the share of true mismatches meanwhile. */
const SCENARIOS = {
  "B hangs for 60 s, 1 call a second each": { rate: 1, forMs: 60_000, fault: hangs, ...reached(53, 30) },
  "The same at 5 a second each": { rate: 5, forMs: 60_000, fault: hangs, ...reached(180, 85) },
  "B says mismatch to all for 30 s": {
    fault: denies,
    measure: (run) => [run.wrong, "wrong answers"],
    most: 100,
    aim: 30,
  },
  "A source sends only bad data for 30 s": { impostors: 1, ...extra(10, 3) },
  "Healthy vendors for 60 s": { forMs: 60_000, ...extra(0.5, 0.1) },
  "One process has a wrong key for B": { fault: refuses, broken: 1, ...kept },
  "One process has no route to B": { fault: hangs, broken: 1, ...kept },
};

async function play({ rate = 2, forMs = 30_000, fault, broken = PROCESSES, impostors = 0.05 }, defer) {
  const database = await scratchDatabase(KIND, defer);
  const run = { calls: 0, failed: 0, paid: 0, faulty: 0, wrong: 0, others: 0, othersAtB: 0, alerts: [] };
  let startAt = Number.POSITIVE_INFINITY;
  const isOn = () => performance.now() >= startAt;
  const vendor = (misbehave) => ({
    async call({ name }, { signal }) {
      const isFaulty = misbehave && isOn();
      if (isFaulty) run.faulty++;
      await sleep(LATENCY_MS);
      return isFaulty ? misbehave(signal) : { outcome: name === IMPOSTOR ? "mismatch" : "match" };
    },
  });
  const channels = { ops: { send: ({ type, reason }) => void run.alerts.push(reason ?? type) } };
  const verifiers = [];
  for (let index = 0; index < PROCESSES; index++) {
    const providers = { A: vendor(), B: vendor(index < broken && fault) };
    verifiers.push(await createVerifier({ database, providers, channels, logger: SILENT }));
    if (index === 0) await verifiers[0].sources.set("shop", { weights: "A:30,B:90" });
  }
  defer(() => Promise.all(verifiers.map((verifier) => verifier.close())));

  async function call(verifier, index) {
    const counts = isOn();
    const isGenuine = Math.random() >= (counts ? impostors : 0.05);
    const person = { ...PERSON, ...(!isGenuine && { name: IMPOSTOR }) };
    const result = await verifier.verify({ source: "shop", ...person }).catch(() => void run.failed++);
    if (!counts || !result) return;
    run.calls++;
    run.paid += result.attempts.length;
    if (isGenuine && result.outcome !== "match") run.wrong++;
    if (index >= broken) run.others++;
    if (index >= broken && result.attempts[0].provider === "B") run.othersAtB++;
  }

  startAt = performance.now() + WARM_MS;
  const gapMs = 1000 / rate;
  const traffic = async (verifier, index) => {
    const calls = [];
    for (let at = startAt - WARM_MS + Math.random() * gapMs; at < startAt + forMs; at += gapMs) {
      await sleep(Math.max(0, at - performance.now()));
      calls.push(call(verifier, index));
    }
    await Promise.all(calls);
  };
  await Promise.all(verifiers.map(traffic));
  return run;
}

async function row([name, { measure, most, aim, ejectsNobody }]) {
  const run = await scoped((defer) => helper("fleet-health.mjs", [name], defer));
  const [value, unit] = measure(run);
  const met = value <= most && run.failed === 0 && !(ejectsNobody && run.alerts.length > 0);
  return [name, `${figure(value)} ${unit}`, most, aim ?? "", run.failed, run.alerts.join(", "), met ? "yes" : "NO"];
}

export default async function run() {
  const scenarios = Object.entries(SCENARIOS);
  const isLong = ([, { forMs }]) => forMs !== undefined;
  const waves =
    KIND === "sqlite"
      ? [scenarios.filter(isLong), scenarios.filter((one) => !isLong(one))]
      : scenarios.map((one) => [one]);
  const rows = [];
  for (const wave of waves) rows.push(...(await Promise.all(wave.map(row))));
  printTable(
    `${PROCESSES} verifiers on ${LABELS[KIND]}, A:30,B:90, vendors at ${LATENCY_MS} ms, 2 calls a second each unless said`,
    ["", "Result", "At most", "Aim", "Calls failed", "Alerts", "Met"],
    rows,
  );
}

if (process.send) process.send(await scoped((defer) => play(SCENARIOS[process.argv[2]], defer)));
