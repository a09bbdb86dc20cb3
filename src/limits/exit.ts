/** One listener serves them all, since a process may have more verifiers than Node allows listeners. */
const pending = new Set<() => void>();

function runPending(): void {
  const all = [...pending];
  pending.clear();
  for (const work of all) work();
}

/** Runs `work` once, when the process has nothing else left to do. */
export function beforeExit(work: () => void): void {
  if (pending.size === 0) process.once("beforeExit", runPending);
  pending.add(work);
}

export function cancelBeforeExit(work: () => void): void {
  if (pending.delete(work) && pending.size === 0) process.off("beforeExit", runPending);
}
