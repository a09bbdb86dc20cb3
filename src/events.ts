import type { Alert } from "./alerts/alert.js";
import type { Attempt, ErrorCode } from "./errors.js";
import type { Logger } from "./log.js";
import { withoutText } from "./privacy.js";
import { invalid } from "./validate.js";

/** What `on` can listen for. No event holds a call's input. */
export interface Events {
  /** An attempt has ended. `error` has the class and stack frames of whatever else an adapter threw. */
  attempt: Attempt & { source: string; product: string; requestId: string; shadow?: true; error?: Error };
  /** A call with valid input to a known source has ended. `result` is `"ok"` or the error's code. */
  call: {
    source: string;
    product: string;
    requestId: string;
    result: "ok" | ErrorCode;
    provider?: string;
    cached: boolean;
    attempts: readonly Attempt[];
    durationMs: number;
  };
  /** This process has recorded an alert. */
  alert: Alert;
  /** This process has started to follow a changed row. */
  config: { scope: "source" | "provider" | "offer"; name: string; removed: boolean };
}

type Listeners = { [E in keyof Events]: readonly ((event: Events[E]) => unknown)[] };

export class Emitter {
  readonly #listeners: Listeners = { attempt: [], call: [], alert: [], config: [] };
  readonly #logger: Logger;

  constructor(logger: Logger) {
    this.#logger = logger;
  }

  on<E extends keyof Events>(event: E, listener: (event: Events[E]) => unknown): () => void {
    if (!Object.hasOwn(this.#listeners, event) || typeof listener !== "function") {
      const message = `needs a function, and one of the events ${Object.keys(this.#listeners).join(", ")}`;
      throw invalid("INVALID_CONFIG", "listener", [{ field: "", message }]);
    }
    // The same function may be added twice, and each must be removed by itself.
    const own = (value: Events[E]) => listener(value);
    this.#listeners[event] = [...this.#listeners[event], own] as unknown as Listeners[E];
    return () => {
      this.#listeners[event] = this.#listeners[event].filter((other) => other !== own) as unknown as Listeners[E];
    };
  }

  /** Lets the hot path skip building an event that nobody hears. */
  has(event: keyof Events): boolean {
    return this.#listeners[event].length > 0;
  }

  /** A listener that fails is logged, and harms no call. */
  emit<E extends keyof Events>(event: E, value: Events[E]): void {
    const failed = (error: unknown) =>
      this.#logger.error({ err: withoutText(error) }, `a listener for "${event}" threw`);
    for (const listener of this.#listeners[event]) {
      try {
        const result = listener(value);
        if (result instanceof Promise) result.catch(failed);
      } catch (error) {
        failed(error);
      }
    }
  }
}
