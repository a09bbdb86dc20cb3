import { constants } from "node:os";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Aborts at the first signal, with its exit code as the reason. A second one ends the process at once. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  const stop = (signal: (typeof SIGNALS)[number]) => {
    for (const name of SIGNALS) process.off(name, stop);
    controller.abort(128 + constants.signals[signal]);
  };
  for (const name of SIGNALS) process.on(name, stop);
  return controller.signal;
}
