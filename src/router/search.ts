import type { Entry } from "../config/row.js";
import type { SkipReason } from "../errors.js";
import { STALE_SOCKET } from "../http/message.js";
import { accountOf } from "../quota/account.js";
import type { Engine } from "./engine.js";
import { type Failure, noProvider, QUEUE_FULL, sourceClosed } from "./failure.js";
import type { Outcome } from "./outcome.js";
import type { Choice, Target } from "./routes.js";

/** The next provider; or why the call must end; or undefined when none is left. */
export type Found = Choice | Failure | undefined;

/** One call's search for providers: who has been tried, who may be tried again, and waiting for a cap. */
export class Search {
  readonly #engine: Engine;
  readonly #source: string;
  readonly #stickyKey: string | undefined;
  #out: Map<string, "tried" | "retryable" | "stale" | "full"> | undefined;
  /** The database is away, so only providers with no limit can be tried. */
  #unlimitedOnly = false;
  #stopWaiting: ((found: Found) => void) | undefined;

  constructor(engine: Engine, source: string, stickyKey: string | undefined) {
    this.#engine = engine;
    this.#source = source;
    this.#stickyKey = stickyKey;
  }

  get waiting(): boolean {
    return this.#stopWaiting !== undefined;
  }

  /** Never waits, not even for a provider at its cap. */
  next(): Found {
    const source = this.#row;
    if (!source?.fields.open) return sourceClosed(this.#source, source);
    return this.#engine.routes.choose(source, this.#isOut, this.#engine.moment(), this.#stickyKey);
  }

  /** After `next` found none: waits in line if some provider is only at its cap. */
  wait(): Promise<Found> | Found {
    const { queue, settings } = this.#engine;
    const gates = this.#busy().map(({ gate }) => gate);
    if (gates.length === 0 || this.waiting) return undefined;
    if (queue.waiting >= settings.maxWaiting) return QUEUE_FULL;
    return new Promise((resolve) => {
      const retry = () => {
        const found = this.next();
        if (found || this.#busy().length === 0) this.#stopWaiting?.(found);
      };
      this.#stopWaiting = (found) => {
        this.#stopWaiting = undefined;
        queue.waiting--;
        for (const gate of gates) gate.unwait(retry);
        resolve(found);
      };
      queue.waiting++;
      for (const gate of gates) gate.wait(retry);
    });
  }

  stop(): void {
    this.#stopWaiting?.(undefined);
  }

  exclude(name: string, why: "tried" | "full"): void {
    this.#out ??= new Map();
    this.#out.set(name, why);
  }

  excludeLimited(): void {
    this.#unlimitedOnly = true;
  }

  /** A failure that was surely not billed, and may pass, is worth a second request to the same provider. */
  failed(name: string, { result, billed, code }: Outcome): void {
    if (billed === "no" && (result === "unavailable" || result === "throttled")) this.#out?.set(name, "retryable");
    // So is a kept-alive socket that died as it was reused. That is no outage, so it draws on no budget.
    else if (code === STALE_SOCKET) this.#out?.set(name, "stale");
  }

  /** Lets in again those that will be back within `withinMs`, as the budget allows. Gives the wait for the first. */
  readmit(withinMs: number): number | undefined {
    const { routes, budget } = this.#engine;
    const now = performance.now();
    const rests: number[] = [];
    for (const [name, why] of this.#out ?? []) {
      const report = why === "retryable" || why === "stale" ? routes.target(name)?.health.report(now) : undefined;
      const restMs = report?.state === "resting" ? (report.retryInMs ?? 0) : 0;
      if (!report || restMs >= withinMs || !(why === "stale" || budget.withdraw(now))) continue;
      this.#out?.delete(name);
      rests.push(restMs);
    }
    return rests.length > 0 ? Math.min(...rests) : undefined;
  }

  /** For a call that could try nobody. */
  noProvider(): Failure {
    const reasons = new Map<string, SkipReason>();
    for (const [name, standing] of this.#standings()) {
      const ranked = standing === "healthy" || standing === "sick" || standing === "lately_full";
      reasons.set(name, this.#out?.get(name) === "full" ? "full" : ranked ? "busy" : standing);
    }
    return noProvider(this.#source, reasons);
  }

  get #row(): Entry<"source"> | undefined {
    return this.#engine.mirror.rows.source.get(this.#source);
  }

  #standings() {
    const source = this.#row;
    return source ? [...this.#engine.routes.standings(source, this.#engine.moment())] : [];
  }

  #busy(): Target[] {
    return this.#standings().flatMap(([name, standing]) =>
      standing === "busy" && !this.#isOut(name) ? (this.#engine.routes.target(name) ?? []) : [],
    );
  }

  readonly #isOut = (name: string): boolean => {
    if (this.#out?.has(name)) return true;
    const entry = this.#unlimitedOnly ? this.#engine.routes.target(name)?.entry : undefined;
    return entry !== undefined && accountOf("provider", entry, this.#engine.now()).limited;
  };
}
