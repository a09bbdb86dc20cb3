import type { ConfigCache } from "../config/cache.js";
import { type Attempt, shutDown, unknownSource, VerimuxError } from "../errors.js";
import type { Hasher } from "../hmac.js";
import type { Limits } from "../limits/limits.js";
import { type CallOptions, callOptions } from "../options.js";
import { invalid, issuesOf, OWN_MESSAGES } from "../validate.js";
import type { AnswerCache } from "./cache.js";
import { type Answer, Call, type CallRequest, type CallSettings, verdictOf } from "./call.js";
import type { CallEntry } from "./entries.js";
import type { Failover } from "./failover.js";
import { CallFailure } from "./failure.js";
import type { CallReporter } from "./report.js";
import type { SecondOpinions } from "./second-opinion.js";
import type { Shadows } from "./shadow.js";
import { yieldIfDue } from "./yield.js";

/** How a call came by its answer. */
export interface CallInfo {
  /** The provider that gave the answer. */
  provider: string;
  product: string;
  /** In the order in which they were sent; none if the answer was cached. */
  attempts: readonly Attempt[];
  requestId: string;
  cached: boolean;
}

export interface ExecutorContext {
  settings: { deadlineMs: number; maxCalls: number };
  config: ConfigCache;
  limits: Limits;
  now: () => number;
  hasher: Hasher;
  reporter: CallReporter;
  cache: AnswerCache;
  failover: Failover;
  secondOpinions: SecondOpinions;
  shadows: Shadows;
  /** Stores everything, where the process may be frozen as soon as a call has resolved. */
  flush: (() => Promise<unknown>) | undefined;
}

function resultOf({ product, attempts, requestId }: Call, answer: Answer): CallInfo {
  const { provider, value, disputed } = answer;
  const cached = answer.cached === true;
  if (!product.isIdentity) return { value, provider, product: product.name, attempts, requestId, cached } as CallInfo;
  const { outcome, ambiguous } = verdictOf(answer);
  const result = { outcome, provider, product: product.name, attempts, requestId, cached };
  return ambiguous || disputed ? { ...result, ...(ambiguous && { ambiguous }), ...(disputed && { disputed }) } : result;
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
    const { config, limits, reporter, cache, failover, secondOpinions, shadows, flush } = this.#context;
    const call = this.#admit(request, options);
    let entry: CallEntry | undefined;
    let answer: Answer | undefined;
    let error: unknown;
    this.#underWay++;
    try {
      const pause = config.catchUp(call.startedAt) ?? yieldIfDue(call.startedAt);
      if (pause) await pause;
      call.deadline.throwIfEnded(call.startedAt);
      call.throwIfClosed();

      entry = cache.entryFor(call);
      const stored = entry && (await cache.lookUp(call, entry));
      if (stored) {
        call.throwIfClosed();
        answer = stored;
      } else {
        const route = failover.routeFor(call);
        const first = await failover.answer(route);
        answer = secondOpinions.isWanted(call, first) ? await secondOpinions.decide(route, first) : first;
        shadows.maybeSend(call, first);
      }
      return resultOf(call, answer) as Result;
    } catch (thrown) {
      error = thrown instanceof CallFailure ? thrown.toError(call.requestId, call.attempts) : thrown;
      throw error;
    } finally {
      if (call.charges) limits.settle(call.charges, call.mayBeBilled);
      if (entry) cache.store(call, entry, answer);
      reporter.callEnded(call, answer, error);
      if (flush) await flush();
      if (--this.#underWay === 0) this.#onIdle?.();
    }
  }

  /** Refuses new calls, and resolves when those under way and their shadows have ended. */
  async close(): Promise<void> {
    await new Promise<void>((resolve) => {
      this.#onIdle = resolve;
      if (this.#underWay === 0) resolve();
    });
    await this.#context.shadows.drain();
  }

  /** Throws if the call cannot begin. */
  #admit(request: CallRequest, options: CallOptions | undefined): Call {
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
      throw error;
    }
    const call = new Call(source, request, callSettings, this.#context);
    reporter.callStarted(call);
    return call;
  }

  #parseOptions(options: CallOptions): CallSettings {
    const { settings, hasher } = this.#context;
    const { data, error } = callOptions.safeParse(options, OWN_MESSAGES);
    if (error) throw invalid("INVALID_INPUT", "call options", issuesOf(error));
    const { deadlineMs = settings.deadlineMs, signal, stickyKey, subject } = data;
    return {
      deadlineMs,
      signal,
      stickyKey,
      subject: subject && hasher.sharedHash("subject", subject, "INVALID_INPUT"),
    };
  }
}
