import { setImmediate } from "node:timers";
import type { ConfigCache } from "../config/cache.js";
import type { Gate, Waiter } from "./gate.js";

/** The calls that wait because every provider is at its cap. Each stands in line at all the gates that could serve it. */
export class Queue {
  readonly #waiting = new Map<Waiter, readonly Gate[]>();
  #reviewing = false;

  constructor(config: ConfigCache) {
    // Any edit may open a way, or close the last one. Many edits at once are looked at once.
    config.onRow(() => {
      if (this.#reviewing || this.#waiting.size === 0) return;
      this.#reviewing = true;
      setImmediate(() => {
        this.#reviewing = false;
        for (const retry of this.#waiting.keys()) retry();
      });
    });
  }

  get size(): number {
    return this.#waiting.size;
  }

  /** A waiter that is there already keeps its place at the gates that it had. */
  stand(waiter: Waiter, gates: readonly Gate[]): void {
    for (const gate of this.#waiting.get(waiter) ?? []) if (!gates.includes(gate)) gate.unwait(waiter);
    for (const gate of gates) gate.wait(waiter);
    this.#waiting.set(waiter, gates);
  }

  leave(waiter: Waiter): void {
    this.stand(waiter, []);
    this.#waiting.delete(waiter);
  }
}
