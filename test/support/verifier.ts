import { createVerifier } from "verimux";
import { onTestFinished, vi } from "vitest";
import { freshDatabase } from "./databases.js";

export const PERSON = { name: "张三", idNumber: "11010519491231002X" };

/** An adapter in this process. Replace `answer` to change what it does; `hits` counts its calls. */
export function stub(answer = () => ({ outcome: "match" })) {
  return {
    hits: 0,
    answer,
    async call(input, context) {
      this.hits++;
      return this.answer(input, context);
    },
  };
}

/** Keeps what is logged, as `{ level, fields, message }`. */
export function recordingLogger() {
  const lines = [];
  const level = (name) => (fields, message) => lines.push({ level: name, fields, message });
  return { lines, debug: level("debug"), info: level("info"), warn: level("warn"), error: level("error") };
}

/** A channel that keeps its alerts. */
export function inbox() {
  const alerts = [];
  return { alerts, send: (alert) => void alerts.push(alert) };
}

/** A verifier on an existing database, closed when the test ends. */
export async function openVerifier(database, options) {
  const verifier = await createVerifier({ database: database.url, logger: recordingLogger(), ...options });
  onTestFinished(() => verifier.close());
  return verifier;
}

/** A fresh database, a verifier on it, and a source `shop` with the fields in `source`. */
export async function setUp(kind, { source = {}, providers = { A: stub(), B: stub() }, ...options } = {}) {
  const database = await freshDatabase(kind);
  const logger = recordingLogger();
  const ops = inbox();
  const verifier = await openVerifier(database, { providers, logger, channels: { ops }, ...options });
  const weights = Object.keys(providers).map((name) => `${name}:1`);
  await verifier.sources.set("shop", { weights: weights.join(), ...source });
  const verify = (callOptions) => verifier.verify({ source: "shop", ...PERSON }, callOptions);
  return { database, verifier, verify, logger, alerts: ops.alerts, ...providers };
}

/** The error that a promise rejects with. */
export const failure = (promise) =>
  promise.then(
    (value) => Promise.reject(new Error(`expected a failure, got ${JSON.stringify(value)}`)),
    (error) => error,
  );

/** Makes calls all at once, and counts them by outcome or error code. */
export async function outcomes(count, call) {
  const counts = {};
  const ends = Array.from({ length: count }, (_, index) =>
    call(index).then(
      ({ outcome }) => outcome,
      ({ code }) => code,
    ),
  );
  for (const end of await Promise.all(ends)) counts[end] = (counts[end] ?? 0) + 1;
  return counts;
}

/** Retries an assertion until it holds. */
export const eventually = (check, timeout = 10_000) => vi.waitFor(check, { timeout, interval: 20 });
