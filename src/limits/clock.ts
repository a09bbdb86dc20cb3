// Not the global timers, which a test's fake ones would replace and then drop.
import { clearTimeout, setTimeout } from "node:timers";
import { Batcher } from "../batcher.js";
import type { FailureLog } from "../poller.js";

export type BatchLoop = Pick<Batcher, "schedule" | "flush" | "drain" | "stop">;

/** All that the limits know of time, so that a simulation can stand in for it. */
export interface LimitClock {
  /** The calendar's, in epoch milliseconds. */
  now(): number;
  /** The one that deadlines are on. */
  monotonic(): number;
  /** Like `monotonic`, but it also runs while the machine is suspended. */
  uptime(): number;
  /** Returns the function that cancels it. The timer does not keep the process alive. */
  after(ms: number, work: () => void): () => void;
  batchLoop(write: () => Promise<void>): BatchLoop;
}

export function systemClock(now: () => number, failures: FailureLog): LimitClock {
  let offset = Number.NEGATIVE_INFINITY;
  return {
    now,
    monotonic: () => performance.now(),
    uptime() {
      const monotonic = performance.now();
      offset = Math.max(offset, Date.now() - monotonic);
      return monotonic + offset;
    },
    after(ms, work) {
      const timer = setTimeout(work, ms).unref();
      return () => clearTimeout(timer);
    },
    batchLoop: (write) => new Batcher(write, failures),
  };
}
