import { DatabaseError } from "./failure.js";

export interface WaitOptions {
  /** How long the database may be silent during one statement, or while connecting. */
  timeoutMs: number;
  /** How long to wait in all for a statement that the server says it is still working on, as behind a row's lock. */
  busyTimeoutMs?: number;
  /** Background work does not keep the process alive. */
  background?: boolean;
}

/** The signs that a slow server is still there. */
export interface Liveness {
  bytesRead(): number;
  /** Asks the server, over another connection, whether it is working on our statement. */
  isWorking(): Promise<boolean>;
}

/** Calls `fail` once the database has been silent for too long. Returns the function that stops watching. */
export function watchSilence(options: WaitOptions, liveness: Liveness, fail: (error: Error) => void): () => void {
  const { timeoutMs, busyTimeoutMs = 0, background } = options;
  const intervalMs = timeoutMs / 2;
  let bytesRead = liveness.bytesRead();
  let waitedMs = 0;
  let silentChecks = 0;
  let working = false;
  let stopped = false;

  function check(): void {
    if (stopped) return;
    waitedMs += intervalMs;
    const before = bytesRead;
    bytesRead = liveness.bytesRead();
    silentChecks = working || bytesRead > before ? 0 : silentChecks + 1;
    working = false;
    if (silentChecks === 2) {
      fail(new DatabaseError("no_answer", `no answer within ${waitedMs} ms`));
      return;
    }
    timer.refresh();
    if (waitedMs >= busyTimeoutMs) return;
    void liveness.isWorking().then((answer) => {
      working = answer;
    });
  }

  // After a pause of our own the reply may be waiting unread, so the event loop gets one more turn.
  const timer = setTimeout(() => setImmediate(check), intervalMs);
  if (background) timer.unref();
  return () => {
    stopped = true;
    clearTimeout(timer);
  };
}
