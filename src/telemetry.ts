import {
  type BatchObservableCallback,
  context,
  createNoopMeter,
  isSpanContextValid,
  type Meter,
  type MeterProvider,
  metrics,
  type Span,
  SpanKind,
  SpanStatusCode,
  trace,
} from "@opentelemetry/api";
import type { Attempt } from "./errors.js";
import type { CounterUsage } from "./limits/usage.js";
import type { EndedCall } from "./records/records.js";

const NAME = "verimux";
/** Sources past this many share one label, since there can be thousands. */
const MAX_SOURCE_LABELS = 200;
const SECONDS = {
  unit: "s",
  advice: { explicitBucketBoundaries: [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10] },
};

function instrumentsOf(meter: Meter) {
  return {
    meter,
    calls: meter.createCounter("verimux.calls", { description: "Calls, by source, result and outcome" }),
    attempts: meter.createCounter("verimux.attempts", {
      description: "Requests to vendors, by provider, result and billing",
    }),
    callDuration: meter.createHistogram("verimux.call.duration", { description: "Time to settle a call", ...SECONDS }),
    attemptDuration: meter.createHistogram("verimux.attempt.duration", {
      description: "Time of one request",
      ...SECONDS,
    }),
    gauges: {
      used: meter.createObservableGauge("verimux.quota.used", { description: "Units used by all processes" }),
      limit: meter.createObservableGauge("verimux.quota.limit", { description: "The limit on them" }),
      backlog: meter.createObservableGauge("verimux.alerts.backlog", { description: "Alerts not yet delivered" }),
    },
  };
}

const errorTypeOf = (result: string) =>
  result === "ok" || result === "cancelled" ? undefined : { "error.type": result };

function end(span: Span, result: string): void {
  const errorType = errorTypeOf(result);
  span.setAttributes({ "verimux.result": result, ...errorType });
  if (errorType) span.setStatus({ code: SpanStatusCode.ERROR });
  span.end();
}

/** Spans and metrics through the OpenTelemetry API. With no SDK registered, it does next to nothing. */
export class Telemetry {
  readonly #tracer = trace.getTracer(NAME);
  readonly #usage: CounterUsage;
  readonly #backlog: ReadonlyMap<string, number>;
  readonly #labelled = new Set<string>();
  #provider: MeterProvider | undefined;
  #instruments: ReturnType<typeof instrumentsOf> | undefined;

  constructor(usage: CounterUsage, backlog: ReadonlyMap<string, number>) {
    this.#usage = usage;
    this.#backlog = backlog;
    this.#bind();
  }

  /** A span that is not recorded is kept too, since it carries that decision to the adapter's own spans. */
  startCall(source: string, product: string, requestId: string): Span | undefined {
    this.#bind();
    const span = this.#tracer.startSpan("verimux.call");
    return isSpanContextValid(span.spanContext())
      ? span.setAttributes({ "verimux.source": source, "verimux.product": product, "verimux.request_id": requestId })
      : undefined;
  }

  startAttempt(call: Span, provider: string): Span {
    const options = { kind: SpanKind.CLIENT, attributes: { "verimux.provider": provider } };
    return this.#tracer.startSpan("verimux.attempt", options, trace.setSpan(context.active(), call));
  }

  /** Makes an adapter's own spans children of its attempt's. */
  within<T>(span: Span, work: () => T): T {
    return context.with(trace.setSpan(context.active(), span), work);
  }

  attemptEnded(span: Span | undefined, { provider, result, billed, durationMs }: Attempt): void {
    if (span) end(span.setAttribute("verimux.billed", billed), result);
    this.#instruments?.attempts.add(1, { provider, result, billed });
    this.#instruments?.attemptDuration.record(durationMs / 1000, { provider, ...errorTypeOf(result) });
  }

  callEnded(
    span: Span | undefined,
    source: string,
    { result, outcome = "", provider, cached, durationMs }: EndedCall,
  ): void {
    if (span) end(span.setAttributes({ "verimux.provider": provider, "verimux.cached": cached }), result);
    this.#instruments?.calls.add(1, { source: this.#label(source), result, outcome, cached });
    this.#instruments?.callDuration.record(durationMs / 1000, { source: this.#label(source), ...errorTypeOf(result) });
  }

  /** A call turned down before its source was known to be one. What the caller sent never becomes a label. */
  refused(result: string): void {
    this.#bind();
    this.#instruments?.calls.add(1, { source: "", result, outcome: "", cached: false });
  }

  stop(): void {
    this.#instruments?.meter.removeBatchObservableCallback(this.#observe, Object.values(this.#instruments.gauges));
    this.#instruments = undefined;
  }

  /** Unlike a tracer, a meter does not follow an SDK that is registered after it was made. */
  #bind(): void {
    const provider = metrics.getMeterProvider();
    if (provider === this.#provider) return;
    this.stop();
    this.#provider = provider;
    const meter = provider.getMeter(NAME);
    if (meter === createNoopMeter()) return;
    this.#instruments = instrumentsOf(meter);
    meter.addBatchObservableCallback(this.#observe, Object.values(this.#instruments.gauges));
  }

  #label(source: string): string {
    if (this.#labelled.size < MAX_SOURCE_LABELS) this.#labelled.add(source);
    return this.#labelled.has(source) ? source : "(other)";
  }

  readonly #observe: BatchObservableCallback = async (observer) => {
    const gauges = this.#instruments?.gauges;
    if (!gauges) return;
    for (const [channel, pending] of this.#backlog) observer.observe(gauges.backlog, pending, { channel });
    const { sources, providers } = await this.#usage.all();
    const fullness = ({ day, month }: (typeof sources)[number]) =>
      Math.max(...[day, month].map(({ used, limit }) => (limit ? used / limit : -1 / (used + 1))));
    const fullest = sources.toSorted((a, b) => fullness(b) - fullness(a)).slice(0, MAX_SOURCE_LABELS);
    for (const [scope, rows] of [
      ["source", fullest],
      ["provider", providers],
    ] as const) {
      for (const { name, budget: _, ...periods } of rows) {
        for (const [period, { used, limit }] of Object.entries(periods)) {
          observer.observe(gauges.used, used, { scope, name, period });
          if (limit !== null) observer.observe(gauges.limit, limit, { scope, name, period });
        }
      }
    }
  };
}
