// The other features through the API: each kind of call against a plain one, and edits at two sizes.
import { metrics, trace } from "@opentelemetry/api";
import { ProviderError } from "verimux";
import {
  DATABASES,
  elapsedMs,
  figure,
  INSTANT,
  interleave,
  LABELS,
  limitedVerifier,
  median,
  PERSON,
  printTable,
  rate,
  SILENT,
  scoped,
  scratchDatabase,
} from "./support.mjs";

const unable = { call: () => Promise.reject(new ProviderError("unsupported")) };
const SOURCES = {
  plain: { weights: "A:30,B:90,C:60" },
  smooth: { weights: "A:30,B:90,C:60", strategy: "smooth" },
  hedged: { weights: "A:30,B:90,C:60", hedgeAfterMs: 500 },
  "failing over": { weights: "X:1,A:1", strategy: "ordered" },
  "queued at a cap of 8": { weights: "Y:1" },
  "refused at the limit": { weights: "A:1", dailyLimit: 1 },
  cached: { weights: "A:1", cacheSeconds: 600 },
  "missing the cache": { weights: "A:1", cacheSeconds: 600 },
};

async function measure(kind, defer) {
  const providers = { ...INSTANT, X: unable, Y: INSTANT.A };
  const verifier = await limitedVerifier(await scratchDatabase(kind, defer), defer, {
    providers,
    secret: "bench",
    logger: SILENT,
  });
  await verifier.providers.set("Y", { maxConcurrent: 8 });
  await verifier.sources.setMany(Object.entries(SOURCES).map(([name, fields]) => ({ name, ...fields })));
  let serial = 13_800_000_000;
  const sides = Object.keys(SOURCES).map((source) => ({
    call: () =>
      verifier
        .verify({ source, ...PERSON, mobile: source === "missing the cache" ? String(serial++) : undefined })
        .catch((error) => {
          if (error.code !== "QUOTA_EXCEEDED") throw error;
        }),
  }));
  const rates = await interleave(sides, (side) => rate(side, 64, 400), 3);
  const results = Object.keys(SOURCES).map((name, index) => [`Calls a second: ${name}`, median(rates[index])]);

  for (const size of [1000, 10_000]) {
    const rows = Array.from({ length: size }, (_, i) => ({ name: `${size}-${i}`, weights: `A:${i},B:1` }));
    results.push([`setMany of ${figure(size)} new sources, ms`, await elapsedMs(() => verifier.sources.setMany(rows))]);
  }
  const edits = {
    "sources.set": () => verifier.sources.set("plain", { dailyLimit: serial++ }),
    "sources.get": () => verifier.sources.get("plain"),
    "sources.history": () => verifier.sources.history("plain"),
    "usage.source": () => verifier.usage.source("plain"),
    explain: () => verifier.explain("plain"),
    "alerts.list": () => verifier.alerts.list(),
  };
  const times = await interleave(Object.values(edits), elapsedMs, 9);
  return [
    ...results,
    ...Object.keys(edits).map((name, index) => [`${name} among 11,000 sources, ms`, median(times[index])]),
  ];
}

/** All that a call asks of OpenTelemetry while no SDK is registered. */
async function telemetryNanoseconds() {
  const tracer = trace.getTracer("bench");
  const million = () => {
    for (let call = 0; call < 1e6; call++) {
      if (!metrics.getMeterProvider() || tracer.startSpan("call").isRecording())
        throw new Error("an SDK is registered");
    }
  };
  return median((await interleave([million], elapsedMs))[0]);
}

export default async function run() {
  console.log(`\nOpenTelemetry with no SDK: ${figure(await telemetryNanoseconds())} ns a call`);
  const columns = [];
  for (const kind of DATABASES) columns.push(await scoped((defer) => measure(kind, defer)));
  const rows = columns[0].map(([name], row) => [name, ...columns.map((column) => figure(column[row][1]))]);
  printTable("Features, 64 calls in flight", ["", ...DATABASES.map((kind) => LABELS[kind])], rows);
}
