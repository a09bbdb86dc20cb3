import type { Entry } from "../config/row.js";
import type { SkipReason } from "../errors.js";
import { STALE_SOCKET } from "../http/message.js";
import { accountOf } from "../limits/account.js";
import type { Engine } from "./engine.js";
import { type Failure, noProvider, QUEUE_FULL, sourceClosed, TOO_LATE } from "./failure.js";
import type { Outcome } from "./outcome.js";
import type { Choice, Target } from "./routes.js";

/** The next provider; or why the call must end; or undefined when none is left. */
export type Found = Choice | Failure | undefined;

/** A call that has waited is only sent if it has this many times the provider's usual latency left. */
const MARGIN = 1.5;

const gatesOf = (targets: Target[]) => targets.map(({ gate }) => gate);

/** One call's search for providers: who has been tried, who may be tried again, and waiting for a cap. */
export class Search {
  readonly #engine: Engine;
  readonly #source: string;
  readonly #stickyKey: string | undefined;
  #out: Map<string, "tried" | "retryable" | "stale" | "readmitted" | "full"> | undefined;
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

  /** After `next` found none: waits in line if some provider is only at its cap. `deadlineAt` is monotonic. */
  wait(deadlineAt: number): Promise<Found> | Found {
    const { queue, settings } = this.#engine;
    if (this.waiting || !this.#standings().some(([name, standing]) => standing === "busy" && !this.#isOut(name)))
      return undefined;
    if (queue.size >= settings.maxWaiting) return QUEUE_FULL;
    return new Promise((resolve) => {
      const stop = (found: Found) => {
        this.#stopWaiting = undefined;
        queue.leave(retry);
        resolve(found);
        return true;
      };
      let awaited = this.#worthWaitingFor(deadlineAt);
      const retry = (): boolean => {
        // Under lasting overload the first in line always has the least time. Sent anyway, each would be paid for
        // and then cut off, and nobody would get an answer.
        const leftMs = deadlineAt - performance.now();
        if (awaited.length > 0 && awaited.every(({ health }) => leftMs < MARGIN * (health.latencyMs ?? 0)))
          return stop(TOO_LATE);
        const found = this.next();
        awaited = found ? [] : this.#worthWaitingFor(deadlineAt);
        if (awaited.length === 0) return stop(found);
        queue.stand(retry, gatesOf(awaited));
        return false;
      };
      this.#stopWaiting = stop;
      queue.stand(retry, gatesOf(awaited));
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

  /**
   * Lets in again those that will be back within `withinMs`, as the budget allows. Gives how long to wait: for the
   * first of them or, before the last round, for all.
   */
  readmit(withinMs: number, isLast: boolean): number | undefined {
    for (const [name, why] of this.#out ?? []) {
      if ((why !== "retryable" && why !== "stale") || this.#restMs(name) >= withinMs) continue;
      if (why === "stale" || this.#engine.budget.withdraw(performance.now())) this.#out?.set(name, "readmitted");
    }
    const readmitted = [...(this.#out ?? [])].filter(([, why]) => why === "readmitted");
    const rests = readmitted.map(([name]) => this.#restMs(name)).filter((restMs) => restMs < withinMs);
    return rests.length === 0 ? undefined : isLast ? Math.max(...rests) : Math.min(...rests);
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
    return this.#engine.config.rows.source.get(this.#source);
  }

  #standings() {
    const source = this.#row;
    return source ? [...this.#engine.routes.standings(source, this.#engine.moment())] : [];
  }

  /** Those at their cap, and those whose rest ends in time. */
  #worthWaitingFor(deadlineAt: number): Target[] {
    return this.#standings().flatMap(([name, standing]) => {
      const target = this.#isOut(name) ? undefined : this.#engine.routes.target(name);
      const soon =
        standing === "busy" || (standing === "resting" && performance.now() + this.#restMs(name) < deadlineAt);
      return target && soon ? target : [];
    });
  }

  #restMs(name: string): number {
    const report = this.#engine.routes.target(name)?.health.report(performance.now());
    return report?.state === "resting" ? (report.retryInMs ?? 0) : 0;
  }

  readonly #isOut = (name: string): boolean => {
    if ((this.#out?.get(name) ?? "readmitted") !== "readmitted") return true;
    const entry = this.#unlimitedOnly ? this.#engine.routes.target(name)?.entry : undefined;
    return entry !== undefined && accountOf("provider", entry, this.#engine.now()).limited;
  };
}
