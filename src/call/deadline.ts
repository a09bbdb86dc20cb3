import { onAbort } from "./abort.js";
import { ABORTED, type CallFailure, deadlineExceeded } from "./failure.js";

/** Ends whatever a call is waiting for, when its time is up or its caller aborts. It has no timer but during a wait. */
export class Deadline {
  /** Monotonic. */
  readonly at: number;
  readonly ms: number;
  readonly #signal: AbortSignal | undefined;
  #failure: CallFailure | undefined;
  #watchers: (() => void)[] = [];

  constructor(at: number, ms: number, signal?: AbortSignal) {
    this.at = at;
    this.ms = ms;
    this.#signal = signal;
  }

  get leftMs(): number {
    return this.at - performance.now();
  }

  /** Why the call must stop, if it must. */
  failure(now = performance.now()): CallFailure | undefined {
    if (this.#signal?.aborted) this.#failure ??= ABORTED;
    if (now >= this.at) this.#failure ??= deadlineExceeded(this.ms);
    return this.#failure;
  }

  throwIfEnded(now?: number): void {
    const failure = this.failure(now);
    if (failure) throw failure;
  }

  /** Stops every wait under this deadline. */
  end(failure: CallFailure): void {
    this.#failure ??= failure;
    for (const watcher of this.#watchers) watcher();
  }

  /** Calls `onEnd` when the call must stop, or else `onTimeout` after `timeoutMs`. Returns the undo, which must be run. */
  watch(
    onEnd: () => void,
    now = performance.now(),
    timeoutMs = Number.POSITIVE_INFINITY,
    onTimeout = onEnd,
  ): () => void {
    const leftMs = this.#failure || this.#signal?.aborted ? 0 : Math.ceil(this.at - now);
    const timer =
      timeoutMs < leftMs
        ? setTimeout(onTimeout, timeoutMs)
        : setTimeout(() => this.end(this.failure() ?? deadlineExceeded(this.ms)), leftMs);
    const unlisten = this.#signal && onAbort(this.#signal, () => this.end(ABORTED));
    this.#watchers = [...this.#watchers, onEnd];
    return () => {
      clearTimeout(timer);
      unlisten?.();
      this.#watchers = this.#watchers.filter((watcher) => watcher !== onEnd);
    };
  }

  /** Waits for `work`, and throws if the call must stop first. After `timeoutMs` it resolves to undefined. */
  race<T>(work: Promise<T>, timeoutMs?: number): Promise<T | undefined> {
    const now = performance.now();
    let unwatch: () => void;
    return new Promise<T | undefined>((resolve, reject) => {
      unwatch = this.watch(
        () => reject(this.#failure),
        now,
        timeoutMs,
        () => resolve(undefined),
      );
      work.then(resolve, reject);
    }).finally(() => unwatch());
  }

  sleep(ms: number): Promise<unknown> {
    return this.race(new Promise(() => {}), ms);
  }

  /** The same deadline, for attempts that can be ended apart from the rest of the call. */
  fork(): Deadline {
    return new Deadline(this.at, this.ms, this.#signal);
  }
}
