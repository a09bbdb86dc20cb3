// Not the global one, which a test's fake timers would replace.
import { setImmediate } from "node:timers";

/** How long our own work may keep the event loop from turning. */
const LONGEST_TURN_MS = 4;

let turn: { startedAt: number; next: Promise<void>; isAwaited: boolean } | undefined;

function startTurn(startedAt: number): void {
  const next = new Promise<void>((resolve) =>
    setImmediate(() => {
      // Those who waited go on at once, so their time counts from now.
      if (turn?.isAwaited) startTurn(performance.now());
      else turn = undefined;
      resolve();
    }),
  );
  turn = { startedAt, next, isAwaited: false };
}

/**
 * Gives the event loop's next turn to wait for, if one is overdue. A loop that awaits calls to a quick vendor, SQLite's
 * statements or the steps of a report needs no I/O, so without this it would never let timers and requests in.
 */
export function yieldIfDue(now = performance.now()): Promise<void> | undefined {
  if (!turn) return void startTurn(now);
  if (now - turn.startedAt <= LONGEST_TURN_MS) return undefined;
  turn.isAwaited = true;
  return turn.next;
}
