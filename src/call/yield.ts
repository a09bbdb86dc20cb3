import { setImmediate } from "node:timers";

/** How long calls may keep the event loop from turning. */
const LONGEST_RUN_MS = 4;

let nextTurn: Promise<void> | undefined;
let runningSince = 0;

/**
 * A loop that awaits calls to a quick vendor needs no I/O, so it would never let timers, top-ups and records run.
 * When that is happening, this gives the event loop's next turn to wait for.
 */
export function yieldIfDue(now: number): Promise<void> | undefined {
  if (nextTurn) return now - runningSince > LONGEST_RUN_MS ? nextTurn : undefined;
  runningSince = now;
  nextTurn = new Promise((resolve) =>
    setImmediate(() => {
      nextTurn = undefined;
      resolve();
    }),
  );
  return undefined;
}
