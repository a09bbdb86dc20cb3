import { LATENCY_MARGIN } from "../routing/candidates.js";
import type { WaitQueue } from "../routing/queue.js";
import type { Choice } from "../routing/routes.js";
import type { Target } from "../routing/targets.js";
import type { Deadline } from "./deadline.js";
import { QUEUE_FULL, TOO_LATE, waitedInVain } from "./failure.js";
import type { Route } from "./route.js";

/** The providers that are at their caps, and those whose rest ends in time unless a retry would come sooner. */
export function worthWaitingFor({ candidates, roundsLeft, halted }: Route, deadline: Deadline): Target[] {
  if (halted) return [];
  const resting = roundsLeft > 0 && candidates.hasRetryable ? [] : candidates.backWithin(deadline.leftMs);
  return [...candidates.atCap(), ...resting];
}

/** Waits its turn for a provider. Resolves to undefined once none is worth waiting for. */
export function waitInQueue(queue: WaitQueue, route: Route, deadline: Deadline): Promise<Choice | undefined> {
  const { call, candidates } = route;
  if (queue.isFull) throw QUEUE_FULL;
  return new Promise((resolve, reject) => {
    let awaited: Target[] = [];
    const leave = () => {
      queue.waitFor(tryAgain, []);
      unwatch();
    };
    const fail = (failure: unknown) => {
      leave();
      reject(failure);
    };
    const tryAgain = () => {
      try {
        call.throwIfClosed();
        // Under lasting overload the first in line always has the least time. Sent anyway, each would be paid for
        // and then cut off, and nobody would get an answer.
        const { leftMs } = deadline;
        if (awaited.length > 0 && awaited.every(({ health }) => leftMs < LATENCY_MARGIN * (health.latencyMs ?? 0)))
          throw TOO_LATE;
        const choice = candidates.next();
        awaited = choice ? [] : worthWaitingFor(route, deadline);
        if (awaited.length > 0) return queue.waitFor(tryAgain, awaited);
        leave();
        // A provider may have come free between the two looks.
        resolve(choice ?? candidates.next());
      } catch (failure) {
        fail(failure);
      }
    };
    const unwatch = deadline.watch(() => {
      const failure = deadline.failure();
      fail(failure?.code === "DEADLINE_EXCEEDED" && call.attempts.length === 0 ? waitedInVain(deadline.ms) : failure);
    });
    tryAgain();
  });
}
