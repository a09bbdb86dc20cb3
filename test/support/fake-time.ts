import { setImmediate } from "node:timers/promises";
import { onTestFinished, vi } from "vitest";

/** By the global timers, so it follows fake time. */
export const after = (ms, value) => new Promise((resolve) => setTimeout(resolve, ms, value));

/** Fakes the timers and the monotonic clock for the rest of the test. The clock goes on from where the real one is. */
export function useFakeTime() {
  const now = Math.ceil(performance.now());
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "setInterval", "clearInterval", "performance"] });
  vi.advanceTimersByTime(now);
  onTestFinished(() => vi.useRealTimers());
}

/** Moves fake time on in small steps. SQLite's work needs real turns of the event loop, and takes no fake time. */
export async function advance(ms, stepMs = 10) {
  for (let passed = 0; passed < ms; passed += stepMs) {
    for (let turn = 0; turn < 3; turn++) await setImmediate();
    await vi.advanceTimersByTimeAsync(Math.min(stepMs, ms - passed));
  }
}

/** Runs `work` to its end in fake time. */
export async function inFakeTime(work) {
  if (!vi.isFakeTimers()) useFakeTime();
  let done = false;
  const result = work().finally(() => (done = true));
  result.catch(() => {});
  while (!done) await advance(10);
  return result;
}
