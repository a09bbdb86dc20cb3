import type { Span } from "@opentelemetry/api";
import { VerimuxError } from "../errors.js";
import type { Emitter } from "../events.js";
import type { FleetHealth } from "../health/fleet.js";
import type { Logger } from "../log.js";
import type { EndedAttempt, EndedCall, Records } from "../records/records.js";
import type { Telemetry } from "../telemetry.js";
import { type Answer, type Call, verdictOf } from "./call.js";

export interface ReporterContext {
  records: Records;
  health: FleetHealth;
  telemetry: Telemetry;
  events: Emitter;
  logger: Logger;
}

/** Anything else is a bug of ours. The caller sees it as it is, and the records need a code. */
const codeOf = (error: unknown) => (error instanceof VerimuxError ? error.code : "ALL_FAILED");

/** Tells records, health, telemetry, listeners and the log what became of calls and attempts. */
export class CallReporter {
  readonly #context: ReporterContext;

  constructor(context: ReporterContext) {
    this.#context = context;
  }

  callStarted(call: Call): void {
    call.span = this.#context.telemetry.startCall(call.source.name, call.product.name, call.requestId);
  }

  /** For a call that never began. There is no `call` if its source is unknown. */
  callRefused(call: Call | undefined, error: unknown): void {
    const result = codeOf(error);
    this.#context.telemetry.refused(result);
    if (!call) return;
    if (error instanceof VerimuxError) Object.assign(error, { requestId: call.requestId });
    this.#context.health.callEnded(call.source.name, result, call.startedAt);
    this.#context.records.addCall(call, {
      result,
      outcome: undefined,
      provider: undefined,
      cached: false,
      durationMs: 0,
    });
  }

  callEnded(call: Call, answer: Answer | undefined, error: unknown): void {
    const { records, health, telemetry, events } = this.#context;
    const { source, product, requestId, attempts } = call;
    const now = performance.now();
    const end: EndedCall = {
      result: answer ? "ok" : codeOf(error),
      outcome: answer && product.isIdentity ? verdictOf(answer).outcome : undefined,
      provider: answer?.provider,
      cached: (answer?.cached ?? answer?.replayOf) !== undefined,
      durationMs: now - call.startedAt,
    };
    records.addCall(call, end);
    health.callEnded(source.name, end.result, now, call);
    telemetry.callEnded(call.span, source.name, end);
    if (!events.has("call")) return;
    const { outcome: _, ...told } = end;
    events.emit("call", { source: source.name, product: product.name, requestId, ...told, attempts });
  }

  attemptEnded(call: Call, ended: EndedAttempt, span: Span | undefined, error: Error | undefined): void {
    const { records, telemetry, events, logger } = this.#context;
    const { attempt, purpose } = ended;
    records.addAttempt(call, ended);
    telemetry.attemptEnded(span, attempt);
    if (attempt.result === "ok" && !events.has("attempt")) return;
    const event = { ...attempt, source: call.source.name, product: call.product.name, requestId: call.requestId };
    if (attempt.result !== "ok") logger.debug({ ...event, err: error }, `${attempt.provider}: ${attempt.result}`);
    events.emit("attempt", { ...event, ...(purpose === "shadow" && { shadow: true }), ...(error && { error }) });
  }
}
