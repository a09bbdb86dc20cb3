const watched = new WeakMap<AbortSignal, { listeners: Set<() => void>; tell(): void }>();

/** Listens with one real listener for each signal, since thousands of calls may share it. Returns the undo. */
export function onAbort(signal: AbortSignal, listener: () => void): () => void {
  const listeners = watched.get(signal)?.listeners ?? new Set();
  if (listeners.size === 0) {
    const tell = () => {
      for (const each of listeners) each();
    };
    watched.set(signal, { listeners, tell });
    signal.addEventListener("abort", tell);
  }
  listeners.add(listener);
  return () => {
    if (!listeners.delete(listener) || listeners.size > 0) return;
    const tell = watched.get(signal)?.tell;
    if (tell) signal.removeEventListener("abort", tell);
  };
}
