import { LATENCY_MARGIN } from "../routing/candidates.js";
import type { Target } from "../routing/targets.js";
import type { Answer } from "./call.js";
import type { Deadline } from "./deadline.js";
import { CallFailure, HEDGE_LOST } from "./failure.js";
import type { Route } from "./route.js";

/** An attempt whose timeout leaves this much of the deadline does not endanger the next. */
const AMPLE_MS = 2000;

/** When to bring in a second provider. It is asked as the request leaves, and may find that there is none. */
export interface HedgePlan {
  /** By the source's `hedge_after_ms`. */
  afterMs: number | undefined;
  /** Because the attempt is late, and the next provider needs the time that is left. */
  lateAfterMs(): number | undefined;
}

function lateAfterMs({ call, candidates }: Route, target: Target, deadline: Deadline): number | undefined {
  const { leftMs } = deadline;
  const others = candidates.available();
  const known = others.flatMap(({ health }) => health.latencyMs ?? []);
  // Giving an attempt up for a provider that has never answered would be a gamble.
  if (others.length === 0 || (known.length === 0 && !call.product.parallel)) return undefined;
  const neededMs = LATENCY_MARGIN * Math.max(0, ...known);
  const savedMs = known.length < others.length ? leftMs / 2 : Math.min(leftMs / 2, Math.max(leftMs / 4, 2 * neededMs));
  const afterMs = Math.max(leftMs - savedMs, 2 * (target.health.latencyMs ?? 0));
  return afterMs < target.timeoutMs && afterMs + neededMs < leftMs ? Math.floor(afterMs) : undefined;
}

/** Undefined for the usual attempt, which is left to answer or time out by itself. */
export function planHedge(route: Route, target: Target, deadline: Deadline): HedgePlan | undefined {
  const { source, product } = route.call;
  const afterMs = (product.parallel && !route.hedged ? source.fields.hedgeAfterMs : null) ?? undefined;
  if (!product.idempotent || (afterMs === undefined && deadline.leftMs - target.timeoutMs >= AMPLE_MS))
    return undefined;
  return { afterMs, lateAfterMs: () => lateAfterMs(route, target, deadline) };
}

interface HedgedSteps {
  /** The attempt that may be joined. */
  first(deadline: Deadline, onSend: () => undefined): Promise<Answer | undefined>;
  /** Tries the other providers: as the hedge, and after the first has failed. */
  rest(deadline: Deadline, isHedge: boolean): Promise<Answer | undefined>;
}

/** Runs a second provider beside a slow attempt. The first answer wins, and the other attempt is cancelled. */
export async function hedge(
  route: Route,
  deadline: Deadline,
  plan: HedgePlan,
  steps: HedgedSteps,
): Promise<Answer | undefined> {
  const shared = deadline.fork();
  const unwatch = deadline.watch(() => shared.end(deadline.failure() ?? HEDGE_LOST));
  const failures: unknown[] = [];
  let winner: Answer | undefined;
  const run = async (branch: () => Promise<Answer | undefined>) => {
    try {
      const answer = await branch();
      winner ??= answer;
      if (answer) shared.end(HEDGE_LOST);
    } catch (failure) {
      failures.push(failure);
    }
  };

  let timer: NodeJS.Timeout | undefined;
  let second: Promise<void> | undefined;
  const startTimer = () => {
    const afterMs = Math.min(plan.afterMs ?? Number.POSITIVE_INFINITY, plan.lateAfterMs() ?? Number.POSITIVE_INFINITY);
    if (afterMs === Number.POSITIVE_INFINITY) return undefined;
    timer = setTimeout(() => {
      route.hedged = true;
      second = run(() => steps.rest(shared, true));
    }, afterMs);
    return undefined;
  };
  await run(async () => {
    const answer = await steps.first(shared, startTimer).finally(() => clearTimeout(timer));
    if (!answer) shared.throwIfEnded();
    return answer ?? steps.rest(shared, false);
  });
  await second;
  unwatch();

  // A bug is never hidden behind an answer.
  const failure = failures.find((thrown) => !(thrown instanceof CallFailure)) ?? (winner ? undefined : failures[0]);
  if (failure) throw failure;
  return winner;
}
