import pRetry from "p-retry";
import type { RetryBudget } from "../routing/retry-budget.js";
import type { Answer } from "./call.js";
import type { Route } from "./route.js";

export const RETRY_ROUNDS = 2;
const BACKOFF = { minTimeout: 50, factor: 3, randomize: true };
const AGAIN = new Error("another round");

/** Runs further rounds, with jittered backoff, after a first one that found no answer. */
export async function retryRounds(
  route: Route,
  budget: RetryBudget,
  round: () => Promise<Answer | undefined>,
): Promise<Answer | undefined> {
  const { deadline } = route.call;
  const ended = new AbortController();
  const unwatch = deadline.watch(() => ended.abort());
  let answer: Answer | undefined;
  let failure: unknown;
  const next = async (number: number) => {
    try {
      // The first round ran outside p-retry, which would cost every call 8 µs.
      if (number > 1) answer = await round();
    } catch (thrown) {
      failure = thrown;
    }
    if (answer || failure || route.halted || route.refusal?.code === "STORE_UNAVAILABLE" || route.roundsLeft-- === 0)
      return;
    const longestBackoffMs = 2 * BACKOFF.minTimeout * BACKOFF.factor ** (number - 1);
    if (route.candidates.readmit(deadline.leftMs - longestBackoffMs, budget)) throw AGAIN;
  };
  try {
    await pRetry(next, {
      ...BACKOFF,
      retries: RETRY_ROUNDS,
      signal: ended.signal,
      shouldRetry: ({ error }) => error === AGAIN,
    });
  } catch (error) {
    if (!ended.signal.aborted) throw error;
  } finally {
    unwatch();
  }
  if (failure) throw failure;
  return answer;
}
