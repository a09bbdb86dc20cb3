import { constants } from "node:os";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
/** Under `npx` one Ctrl-C can arrive twice: from the terminal, and passed on by npm. */
const ECHO_MS = 1000;

/** Aborts at the first signal, with its exit code as the reason. A later one ends the process at once. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  const restore = () => {
    for (const name of SIGNALS) process.off(name, stop);
  };
  const stop = (signal: (typeof SIGNALS)[number]) => {
    setTimeout(restore, ECHO_MS).unref();
    controller.abort(128 + constants.signals[signal]);
  };
  for (const name of SIGNALS) process.on(name, stop);
  return controller.signal;
}
