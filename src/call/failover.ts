import { STALE_SOCKET } from "../http/message.js";
import { Candidates } from "../routing/candidates.js";
import type { WaitQueue } from "../routing/queue.js";
import { RetryBudget } from "../routing/retry-budget.js";
import type { Choice, Routes } from "../routing/routes.js";
import type { AttemptOptions, Attempts } from "./attempt.js";
import type { Answer, Call } from "./call.js";
import type { Deadline } from "./deadline.js";
import { allFailed, type CallFailure, noProvider, RATE_CUT_OFF, refused } from "./failure.js";
import { hedge, planHedge } from "./hedge.js";
import { RETRY_ROUNDS, retryRounds } from "./retry.js";
import type { Route } from "./route.js";
import { waitInQueue, worthWaitingFor } from "./wait.js";

/** How long a call waits for its process's first share of a rate, before it fails over. */
const JOINING_MS = 900;

export interface FailoverContext {
  routes: Routes;
  queue: WaitQueue;
  attempts: Attempts;
}

function failureOf({ call, candidates, refusal, halted, cause }: Route): CallFailure {
  const tried = call.attempts.length > 0;
  if (refusal && (refusal.code === "STORE_UNAVAILABLE" || !tried)) return refused(refusal);
  if (tried) return allFailed(call.attempts, halted, cause);
  return candidates.hasCutOff ? RATE_CUT_OFF : noProvider(call.source.name, candidates.reasons());
}

/** Tries one provider after another until one answers. */
export class Failover {
  readonly #context: FailoverContext;
  readonly #budget = new RetryBudget();

  constructor(context: FailoverContext) {
    this.#context = context;
  }

  routeFor(call: Call): Route {
    const candidates = new Candidates(this.#context.routes, call);
    return {
      call,
      candidates,
      roundsLeft: RETRY_ROUNDS,
      hedged: false,
      halted: false,
      refusal: undefined,
      cause: undefined,
    };
  }

  /** Throws when every provider that could be tried has failed, in every round. */
  async answer(route: Route): Promise<Answer> {
    const { deadline, startedAt } = route.call;
    const joining = this.#context.routes.joinSharedRates(route.call, startedAt);
    if (joining) await deadline.race(joining, JOINING_MS);
    this.#budget.deposit(startedAt);
    const round = () => this.#tryEach(route, deadline, true);
    const answer = (await round()) ?? (await retryRounds(route, this.#budget, round));
    if (answer) return answer;
    throw deadline.failure() ?? failureOf(route);
  }

  /** The next provider that has room right now. Calls that are waiting go first. */
  next({ call, candidates, halted }: Route): Choice | undefined {
    if (halted) return undefined;
    this.#context.queue.advance();
    call.throwIfClosed();
    return candidates.next();
  }

  /** Makes one attempt, and notes on the route what a failure means for the rest of the call. */
  async attempt(
    route: Route,
    choice: Choice,
    options: Omit<AttemptOptions, "waitsForStore">,
  ): Promise<Answer | undefined> {
    const { call, candidates } = route;
    const { purpose, deadline, onSend } = options;
    const provider = choice.target.name;
    const waitsForStore = route.refusal?.code !== "STORE_UNAVAILABLE";
    const end = await this.#context.attempts.run(call, choice, { purpose, deadline, onSend, waitsForStore });
    if (!end) return void candidates.include(provider);
    if ("charge" in end) {
      candidates.exclude(provider, "full");
      if (waitsForStore) route.refusal = end.error ?? route.refusal;
      return undefined;
    }
    const { result, billed, code, value, raw } = end;
    if (result === "ok") return { provider, value, raw };
    route.cause = end.error ?? route.cause;
    route.halted = !call.product.idempotent && billed !== "no";
    // A failure that was surely not billed, and may pass, is worth a second request to the same provider.
    if (billed === "no" && (result === "unavailable" || result === "throttled"))
      candidates.exclude(provider, "retryable");
    else if (code === STALE_SOCKET) candidates.exclude(provider, "stale_socket");
    return undefined;
  }

  /** One round. A hedge is a second run of this beside the first, which does not wait for a provider. */
  async #tryEach(route: Route, deadline: Deadline, mayWait: boolean): Promise<Answer | undefined> {
    for (let isFirst = true; ; isFirst = false) {
      if (!isFirst) deadline.throwIfEnded();
      const choice = this.next(route) ?? (mayWait ? await this.#wait(route, deadline) : undefined);
      if (!choice) return undefined;

      const plan = planHedge(route, choice.target, deadline);
      if (plan && route.call.product.parallel) {
        return hedge(route, deadline, plan, {
          first: (shared, onSend) => this.attempt(route, choice, { purpose: "answer", deadline: shared, onSend }),
          rest: (shared, isHedge) => this.#tryEach(route, shared, mayWait && !isHedge),
        });
      }
      // Where two may not run side by side, a late attempt makes way for the next.
      const onSend = plan && (() => plan.lateAfterMs());
      const answer = await this.attempt(route, choice, { purpose: "answer", deadline, onSend });
      if (answer) return answer;
    }
  }

  async #wait(route: Route, deadline: Deadline): Promise<Choice | undefined> {
    const { queue, attempts } = this.#context;
    const awaited = worthWaitingFor(route, deadline);
    if (awaited.length === 0) return undefined;
    // A call that its own limits will refuse is told so now. It holds no unit while it waits.
    if (!route.call.charges) await attempts.checkLimits(route.call, awaited, deadline);
    return this.next(route) ?? waitInQueue(queue, route, deadline);
  }
}
