import { setTimeout as sleep } from "node:timers/promises";
import pRetry from "p-retry";

const ROUNDS = 2;
const BACKOFF = { minTimeout: 50, factor: 3, randomize: true };
const AGAIN = new Error("another round");

export interface Rounds {
  /** Prepares a round that can start within `backoffMs` or later. Gives how long it must wait, or undefined for none. */
  plan(backoffMs: number, isLast: boolean): number | undefined;
  run(): Promise<void>;
  /** Aborted when the call is over. */
  signal: AbortSignal;
}

/** Runs further rounds, with jittered backoff, after a first one that found no answer. */
export async function retryRounds({ plan, run, signal }: Rounds): Promise<void> {
  let restMs: number | undefined;
  const round = async (number: number) => {
    // The first round ran outside p-retry, which would cost every call 8 µs.
    if (number > 1) await run();
    const longestBackoffMs = 2 * BACKOFF.minTimeout * BACKOFF.factor ** (number - 1);
    restMs = number <= ROUNDS && !signal.aborted ? plan(longestBackoffMs, number === ROUNDS) : undefined;
    if (restMs !== undefined) throw AGAIN;
  };
  try {
    await pRetry(round, {
      ...BACKOFF,
      retries: ROUNDS,
      signal,
      shouldRetry: ({ error }) => error === AGAIN,
      onFailedAttempt: () => (restMs ? sleep(restMs, undefined, { signal }) : undefined),
    });
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}
