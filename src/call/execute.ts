import type { ConfigCache } from "../config/cache.js";
import { type Attempt, shutDown, unknownSource, VerimuxError } from "../errors.js";
import { yieldIfDue } from "../event-loop.js";
import type { Hasher } from "../hmac.js";
import type { Limits } from "../limits/limits.js";
import { type CallOptions, callOptions } from "../options.js";
import type { Records } from "../records/records.js";
import { invalid, parseConfig } from "../validate.js";
import type { AnswerCache } from "./cache.js";
import { type Answer, Call, type CallRequest, type CallSettings, verdictOf } from "./call.js";
import type { Failover } from "./failover.js";
import { CallFailure } from "./failure.js";
import type { Idempotency } from "./idempotency.js";
import type { CallReporter } from "./report.js";
import type { SecondOpinions } from "./second-opinion.js";
import type { Shadows } from "./shadow.js";

/** How a call came by its answer. */
export interface CallInfo {
  /** The provider that gave the answer. */
  provider: string;
  product: string;
  /** In the order in which they were sent; none if the answer was cached. */
  attempts: readonly Attempt[];
  requestId: string;
  cached: boolean;
  /** This is the result of an earlier call with the same `idempotencyKey`, its `requestId` and `attempts` included. */
  replayed?: true;
}

export interface ExecutorContext {
  settings: { deadlineMs: number; maxCalls: number };
  config: ConfigCache;
  limits: Limits;
  records: Records;
  now: () => number;
  hasher: Hasher;
  reporter: CallReporter;
  cache: AnswerCache;
  idempotency: Idempotency;
  failover: Failover;
  secondOpinions: SecondOpinions;
  shadows: Shadows;
  /** Stores everything, where the process may be frozen as soon as a call has resolved. */
  flush: (() => Promise<unknown>) | undefined;
}

function resultOf(call: Call, answer: Answer): CallInfo {
  const { provider, value, disputed, replayOf } = answer;
  const { requestId, attempts } = replayOf ?? call;
  const product = call.product.name;
  const cached = answer.cached === true;
  const verdict = call.product.isIdentity && verdictOf(answer);
  const result = verdict
    ? { outcome: verdict.outcome, provider, product, attempts, requestId, cached }
    : { value, provider, product, attempts, requestId, cached };
  if (verdict?.ambiguous) Object.assign(result, { ambiguous: true });
  if (disputed) Object.assign(result, { disputed });
  return replayOf ? { ...result, replayed: true } : result;
}

/** Runs calls, each from top to bottom in `execute`. */
export class Executor {
  readonly #context: ExecutorContext;
  #underWay = 0;
  /** Set once `close()` has been called. */
  #onIdle: (() => void) | undefined;

  constructor(context: ExecutorContext) {
    this.#context = context;
  }

  async execute<Result extends CallInfo>(request: CallRequest, options: CallOptions | undefined): Promise<Result> {
    const { config, limits, records, reporter, idempotency, flush } = this.#context;
    // A process that was paused may have missed the source's creation.
    if (!config.rows.source.has(request.source as string)) await config.catchUp(performance.now());
    const call = this.#admit(request, options);
    if (!(call instanceof Call)) {
      await (flush?.() ?? yieldIfDue());
      throw call.error;
    }
    let answer: Answer | undefined;
    let error: unknown;
    this.#underWay++;
    try {
      const catchingUp = config.catchUp(call.startedAt) ?? records.catchUp();
      const pause = catchingUp ? call.deadline.race(catchingUp) : yieldIfDue(call.startedAt);
      if (pause) await pause;
      call.deadline.throwIfEnded(call.startedAt);
      call.throwIfClosed();
      const key = call.idempotencyKey;
      answer = await (key ? idempotency.once(call, key, () => this.#answer(call)) : this.#answer(call));
      return resultOf(call, answer) as Result;
    } catch (thrown) {
      error = thrown instanceof CallFailure ? thrown.toError(call.requestId, call.attempts) : thrown;
      throw error;
    } finally {
      if (call.charges) limits.settle(call.charges, call.mayBeBilled);
      reporter.callEnded(call, answer, error);
      if (flush) await flush();
      if (--this.#underWay === 0) this.#onIdle?.();
    }
  }

  /** From the cache, or else from the providers. */
  #answer(call: Call): Promise<Answer> {
    const { cache } = this.#context;
    return cache.appliesTo(call) ? cache.through(call, () => this.#ask(call)) : this.#ask(call);
  }

  async #ask(call: Call): Promise<Answer> {
    const { failover, secondOpinions, shadows } = this.#context;
    const route = failover.routeFor(call);
    const first = await failover.answer(route);
    const answer = secondOpinions.isWanted(call, first) ? await secondOpinions.decide(route, first) : first;
    shadows.maybeSend(call, first);
    return answer;
  }

  /** Refuses new calls, and resolves when those under way and their shadows have ended. */
  async close(): Promise<void> {
    await new Promise<void>((resolve) => {
      this.#onIdle = resolve;
      if (this.#underWay === 0) resolve();
    });
    await this.#context.shadows.drain();
  }

  /** Gives the call, or why it cannot begin. */
  #admit(request: CallRequest, options: CallOptions | undefined): Call | { error: unknown } {
    const { config, settings, reporter } = this.#context;
    const source = this.#onIdle ? undefined : config.rows.source.get(request.source as string);
    let callSettings: CallSettings = settings;
    try {
      if (this.#onIdle) throw shutDown();
      if (options !== undefined) callSettings = this.#parseOptions(options);
      if (typeof request.source !== "string")
        throw invalid("INVALID_INPUT", "input", [{ field: "source", message: "must be a source's name" }]);
      if (request.invalid) throw request.invalid;
      if (!source) throw unknownSource();
      if (this.#underWay >= settings.maxCalls)
        throw new VerimuxError("OVERLOADED", `${settings.maxCalls} calls are under way already.`);
    } catch (error) {
      reporter.callRefused(source && new Call(source, request, callSettings, this.#context), error);
      return { error };
    }
    const call = new Call(source, request, callSettings, this.#context);
    reporter.callStarted(call);
    return call;
  }

  #parseOptions(options: CallOptions): CallSettings {
    const { settings, hasher } = this.#context;
    const data = parseConfig(callOptions, options, "call options", "INVALID_INPUT");
    for (const option of ["subject", "idempotencyKey"] as const)
      if (data[option]) hasher.requireSecret(option, "INVALID_INPUT");
    const { deadlineMs = settings.deadlineMs, signal, stickyKey, subject, idempotencyKey } = data;
    return { deadlineMs, signal, stickyKey, idempotencyKey, subject: subject && hasher.hash("subject", subject) };
  }
}
