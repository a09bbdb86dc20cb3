import type { SkipReason } from "../errors.js";
import type { RetryBudget } from "./retry-budget.js";
import type { Choice, RoutedCall, Routes } from "./routes.js";
import type { Target } from "./targets.js";

/** A call that must wait is only sent if it then has this many times the provider's usual latency left. */
export const LATENCY_MARGIN = 1.5;

/** Why a call leaves a provider out. A `stale_socket` is retryable, and draws on no budget since it is no outage. */
export type Exclusion = "tried" | "full" | "retryable" | "stale_socket";

const restMsOf = ({ health }: Target) => health.restMs(performance.now());

/** The providers that one call may still try. */
export class Candidates {
  readonly #routes: Routes;
  readonly #call: RoutedCall;
  readonly #excluded = new Map<string, Exclusion>();

  constructor(routes: Routes, call: RoutedCall) {
    this.#routes = routes;
    this.#call = call;
  }

  get hasRetryable(): boolean {
    return [...this.#excluded.values()].some((why) => why === "retryable" || why === "stale_socket");
  }

  /** The best that can take the call right now. It is not picked again unless `readmit` lets it back in. */
  next(): Choice | undefined {
    const choice = this.#routes.choose(this.#call, (name) => this.#excluded.has(name));
    if (choice) this.exclude(choice.target.name, "tried");
    return choice;
  }

  exclude(name: string, why: Exclusion): void {
    this.#excluded.set(name, why);
  }

  include(name: string): void {
    this.#excluded.delete(name);
  }

  /** Whether one is out only because its shared rate needs the database. */
  get hasCutOff(): boolean {
    return this.#those("full").some(({ caps }) => caps.some(({ shared }) => shared?.isCutOff));
  }

  /** Those that `next` could give. */
  available(): Target[] {
    return this.#those("healthy", "sick");
  }

  atCap(): Target[] {
    return this.#those("busy");
  }

  /** Those that are resting, and will be back in time to answer. */
  backWithin(leftMs: number): Target[] {
    const neededMs = (target: Target) => restMsOf(target) + LATENCY_MARGIN * (target.health.latencyMs ?? 0);
    return this.#those("resting").filter((target) => neededMs(target) < leftMs);
  }

  /** Lets the retryable ones in again, as time and the budget allow. Says whether another round is worth running. */
  readmit(leftMs: number, budget: RetryBudget): boolean {
    let readmitted = false;
    for (const [name, why] of this.#excluded) {
      if (why !== "retryable" && why !== "stale_socket") continue;
      const target = this.#routes.target(name, this.#call.product.name);
      if (target && restMsOf(target) < leftMs && (why === "stale_socket" || budget.withdraw(performance.now())))
        readmitted = this.#excluded.delete(name);
      else this.exclude(name, "tried");
    }
    return readmitted || this.backWithin(leftMs).length > 0;
  }

  /** For a call that could try nobody. */
  reasons(): Map<string, SkipReason> {
    const reasons = new Map<string, SkipReason>();
    for (const [name, availability] of this.#routes.availabilities(this.#call.source, this.#call.product.name)) {
      const ranked = availability === "healthy" || availability === "sick" || availability === "lately_full";
      reasons.set(name, this.#excluded.get(name) === "full" ? "full" : ranked ? "busy" : availability);
    }
    return reasons;
  }

  #those(...wanted: string[]): Target[] {
    const { source, product } = this.#call;
    return [...this.#routes.availabilities(source, product.name)]
      .filter(([name, availability]) => wanted.includes(availability) && !this.#excluded.has(name))
      .flatMap(([name]) => this.#routes.target(name, product.name) ?? []);
  }
}
