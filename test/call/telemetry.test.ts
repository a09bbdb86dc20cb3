import { context, metrics, SpanStatusCode, trace } from "@opentelemetry/api";
import { MeterProvider, MetricReader } from "@opentelemetry/sdk-metrics";
import {
  InMemorySpanExporter,
  NodeTracerProvider,
  ParentBasedSampler,
  SimpleSpanProcessor,
  TraceIdRatioBasedSampler,
} from "@opentelemetry/sdk-trace-node";
import { expect, it, onTestFinished } from "vitest";
import { eventually, failure, outcomes, PERSON, setUp, stub } from "../support/verifier.js";

class Reader extends MetricReader {
  async onForceFlush() {}
  async onShutdown() {}
}

/** Registered after the verifier was made, as happens when an SDK starts late. */
function registerSdk(sampler) {
  const spans = new InMemorySpanExporter();
  new NodeTracerProvider({ sampler, spanProcessors: [new SimpleSpanProcessor(spans)] }).register();
  const reader = new Reader();
  metrics.setGlobalMeterProvider(new MeterProvider({ readers: [reader] }));
  onTestFinished(() => {
    for (const api of [trace, metrics, context]) api.disable();
  });
  const collect = async () => {
    const found = (await reader.collect()).resourceMetrics.scopeMetrics[0].metrics;
    return Object.fromEntries(found.map(({ descriptor, dataPoints }) => [descriptor.name, dataPoints]));
  };
  return { spans, collect };
}

it("makes a span for the call and each attempt, and metrics, with no personal data", async () => {
  const providers = {
    A: stub(({ name, idNumber }) => Promise.reject(new Error(name + idNumber))),
    B: stub(() => trace.getTracer("adapter").startActiveSpan("request", (span) => span.end() ?? { outcome: "match" })),
  };
  const channels = { down: { send: () => Promise.reject(new Error()) } };
  const source = { strategy: "ordered", dailyLimit: 10, warnThreshold: 10 };
  const { verifier, verify } = await setUp("sqlite", { providers, channels, source });
  const { spans, collect } = registerSdk();
  await trace.getTracer("app").startActiveSpan("route", (span) => verify().finally(() => span.end()));
  await failure(verifier.verify({ ...PERSON, source: PERSON.idNumber }));

  const all = spans.getFinishedSpans();
  const parentOf = (span) => all.find((other) => other.spanContext().spanId === span.parentSpanContext?.spanId)?.name;
  expect(all.map((span) => [span.name, parentOf(span), span.attributes["verimux.result"], span.status.code])).toEqual([
    ["verimux.attempt", "verimux.call", "unavailable", SpanStatusCode.ERROR],
    ["request", "verimux.attempt", undefined, SpanStatusCode.UNSET],
    ["verimux.attempt", "verimux.call", "ok", SpanStatusCode.UNSET],
    ["verimux.call", "route", "ok", SpanStatusCode.UNSET],
    ["route", undefined, undefined, SpanStatusCode.UNSET],
  ]);

  expect(all.map(({ attributes, status }) => [attributes["error.type"], status.message]).slice(0, 3)).toEqual([
    ["unavailable", undefined],
    [undefined, undefined],
    [undefined, undefined],
  ]);

  await eventually(async () => expect((await collect())["verimux.alerts.backlog"]).toMatchObject([{ value: 1 }]));
  const found = await collect();
  expect(found["verimux.calls"]).toMatchObject([
    { attributes: { source: "shop", result: "ok", outcome: "match" }, value: 1 },
    { attributes: { source: "", result: "UNKNOWN_SOURCE" }, value: 1 },
  ]);
  expect(found["verimux.attempts"].map(({ attributes }) => attributes.billed)).toEqual(["maybe", "yes"]);
  expect(found["verimux.attempt.duration"].map(({ attributes }) => attributes)).toEqual([
    { provider: "A", "error.type": "unavailable" },
    { provider: "B" },
  ]);
  expect(found["verimux.call.duration"][0].value.count).toBe(1);
  expect(found["verimux.quota.limit"]).toMatchObject([
    { attributes: { scope: "source", name: "shop", period: "day" }, value: 10 },
  ]);
  expect(
    JSON.stringify([found, all.map(({ attributes, status, events }) => [attributes, status, events])]),
  ).not.toMatch(/张三|1101051949/);
});

it("bounds the labels, however many sources there are", async () => {
  const { verifier } = await setUp("sqlite");
  const { collect } = registerSdk();
  await verifier.sources.setMany(Array.from({ length: 300 }, (_, i) => ({ name: `s${i}`, weights: "A:1" })));
  await outcomes(300, (i) => verifier.verify({ source: `s${i}`, ...PERSON }));
  const found = await collect();
  expect(found["verimux.calls"]).toHaveLength(201);
  expect(found["verimux.calls"].at(-1)).toMatchObject({ attributes: { source: "(other)" }, value: 100 });
  expect(found["verimux.quota.used"]).toHaveLength(200 * 2 + 2 * 3);
});

it("leaves no orphan trace of an adapter's spans when the call was not sampled", async () => {
  const A = stub(() =>
    trace.getTracer("adapter").startActiveSpan("request", (span) => span.end() ?? { outcome: "match" }),
  );
  const { verify } = await setUp("sqlite", { providers: { A } });
  const { spans } = registerSdk(new ParentBasedSampler({ root: new TraceIdRatioBasedSampler(0.3) }));
  await outcomes(300, () => verify());
  const tracesOf = (name) =>
    spans
      .getFinishedSpans()
      .flatMap((span) => (span.name === name ? span.spanContext().traceId : []))
      .sort();
  expect(tracesOf("request")).not.toHaveLength(0);
  expect(tracesOf("request")).toEqual(tracesOf("verimux.call"));
});
