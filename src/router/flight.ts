import type { Span } from "@opentelemetry/api";
import type { Attempt } from "../errors.js";
import { STALE_SOCKET } from "../http/message.js";
import type { CallContext, Provider } from "../provider.js";
import type { Engine } from "./engine.js";
import { CANCELLED, type Outcome, outcomeOfAnswer, outcomeOfError, TIMED_OUT } from "./outcome.js";
import type { Choice } from "./routes.js";

/** What an attempt needs to know about its call. */
export interface Caller {
  readonly source: string;
  readonly input: unknown;
  readonly requestId: string;
  readonly span: Span | undefined;
}

/** An adapter that changes its input must not change what the next one is asked. */
const copyOf = (input: unknown) => (input?.constructor === Object ? { ...input } : input);

const timeOut = (flight: Flight) => {
  // After a pause of our own the answer may be waiting unread, so give the event loop one more turn.
  setImmediate(() => flight.abandon(TIMED_OUT));
};

/** One request to one provider, whose unit is stored already. It ends on time even if the adapter never does. */
export class Flight {
  /** Filled in when the attempt ends. */
  readonly attempt: Attempt;
  readonly #engine: Engine;
  readonly #choice: Choice;
  readonly #caller: Caller;
  readonly #startedAt: number;
  #span: Span | undefined;
  #timer: NodeJS.Timeout | undefined;
  #controller: AbortController | undefined;
  #abandoned = false;
  #resolve: ((outcome: Outcome) => void) | undefined;

  constructor(engine: Engine, choice: Choice, caller: Caller, startedAt: number) {
    this.attempt = { provider: choice.target.name, result: "cancelled", billed: "maybe", durationMs: 0 };
    this.#engine = engine;
    this.#choice = choice;
    this.#caller = caller;
    this.#startedAt = startedAt;
  }

  send(): Promise<Outcome> {
    return new Promise((resolve) => {
      const { target, ticket, entry } = this.#choice;
      const { input, requestId, span } = this.#caller;
      const { telemetry, adapters, settings } = this.#engine;
      this.#resolve = resolve;
      this.#timer = setTimeout(timeOut, entry.fields.timeoutMs, this);
      ticket.sent(this.#startedAt);
      target.gate.sent(this.#startedAt);

      const flight = this;
      const context: CallContext = {
        requestId,
        // Made on demand, since a signal costs more than the rest of an attempt.
        get signal() {
          return flight.#signal();
        },
      };
      const call = () => (adapters.get(target.name) as Provider<unknown, unknown>).call(copyOf(input), context);
      const failed = (error: unknown) => this.#end(outcomeOfError(error, input));
      const answered = (answer: unknown) => {
        try {
          const outcome = outcomeOfAnswer(answer, settings.output, input);
          if (outcome instanceof Promise) outcome.then((checked) => this.#end(checked), failed);
          else this.#end(outcome);
        } catch (error) {
          failed(error);
        }
      };
      this.#span = span && telemetry.startAttempt(span, target.name);
      try {
        Promise.resolve(this.#span ? telemetry.within(this.#span, call) : call()).then(answered, failed);
      } catch (error) {
        failed(error);
      }
    });
  }

  /** Ends the attempt without its answer, and tells the adapter. */
  abandon(outcome = CANCELLED): void {
    if (!this.#resolve) return;
    this.#abandoned = true;
    this.#end(outcome);
    this.#controller?.abort();
  }

  #signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#abandoned) this.#controller.abort();
    return this.#controller.signal;
  }

  #end(outcome: Outcome): void {
    const resolve = this.#resolve;
    if (!resolve) return;
    this.#resolve = undefined;
    clearTimeout(this.#timer);
    const { attempt } = this;
    const { target, ticket, selector, account, entry, at } = this.#choice;
    const { source, requestId } = this.#caller;
    const { quota, ledger, events, logger, telemetry } = this.#engine;
    const { result, billed, status, code, reference, error } = outcome;
    const now = performance.now();
    attempt.result = result;
    attempt.billed = billed;
    attempt.durationMs = Math.round((now - this.#startedAt) * 100) / 100;
    if (status !== undefined) attempt.status = status;
    if (code !== undefined) attempt.code = code;
    if (reference !== undefined) attempt.reference = reference;

    ticket.end(code === STALE_SOCKET ? "cancelled" : result, now, outcome.retryAfterMs);
    if (result === "ok" || result === "unavailable" || result === "timeout")
      selector.report(target.name, result === "ok");
    if (billed === "no") quota.refund(account);
    ledger.add(at, account.day.date, requestId, source, attempt, entry.fields.unitPrice);
    target.gate.leave(true);
    resolve(outcome);

    telemetry.attemptEnded(this.#span, attempt);
    if (result !== "ok") logger.debug({ ...attempt, source, requestId, err: error }, `${target.name}: ${result}`);
    if (events.has("attempt")) events.emit("attempt", { ...attempt, source, requestId, ...(error && { error }) });
  }
}
