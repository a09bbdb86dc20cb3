import { randomUUID } from "node:crypto";
import type { Span } from "@opentelemetry/api";
import type { Entry } from "../config/row.js";
import { type Attempt, VerimuxError } from "../errors.js";
import { type Account, accountOf } from "../limits/account.js";
import { onAbort } from "./abort.js";
import type { Answer, Slot } from "./cache.js";
import type { Engine } from "./engine.js";
import { ABORTED, allFailed, Failure, quotaExceeded, sourceClosed, timeUp } from "./failure.js";
import { type Caller, Flight } from "./flight.js";
import type { CallOptions } from "./options.js";
import { retryRounds } from "./retry.js";
import type { Choice } from "./routes.js";
import { Search } from "./search.js";

export interface Settled extends Answer {
  attempts: readonly Attempt[];
  requestId: string;
  cached: boolean;
}

const expire = (call: Call) => call.expire();

/** The life of one call: pick, reserve, attempt, and on a failure the same again, until it is settled. */
export class Call implements Caller {
  readonly source: string;
  readonly input: unknown;
  // Node builds a UUID from twenty pieces. This makes one string of them, which is far cheaper to hold for the ledger.
  readonly requestId = randomUUID().toLowerCase();
  readonly span: Span | undefined;
  readonly #engine: Engine;
  readonly #row: Entry<"source">;
  readonly #search: Search;
  readonly #flights: Flight[] = [];
  readonly #startedAt = performance.now();
  readonly #deadlineMs: number;
  readonly #deadline: NodeJS.Timeout;
  readonly #unlisten: (() => void) | undefined;
  readonly #deliver: (ending: Settled | VerimuxError) => void;
  #ending: Answer | Failure | undefined;
  /** Only made for a call that has to sleep. */
  #sleeper: AbortController | undefined;
  /** The account in which the call holds its source's unit. */
  #held: Account | undefined;
  /** Time already spent waiting for the database. */
  #waitedMs = 0;
  #slot: Slot | undefined;
  #storeFailure: Failure | undefined;
  #hedge: Promise<void> | undefined;
  #halted = false;
  #cause: Error | undefined;

  constructor(
    engine: Engine,
    row: Entry<"source">,
    input: unknown,
    options: CallOptions,
    deliver: (ending: Settled | VerimuxError) => void,
  ) {
    const { signal, deadlineMs = engine.settings.deadlineMs, stickyKey } = options;
    this.source = row.name;
    this.input = input;
    this.span = engine.telemetry.startCall(row.name, this.requestId);
    this.#engine = engine;
    this.#row = row;
    this.#search = new Search(engine, row.name, stickyKey);
    this.#deliver = deliver;
    this.#deadlineMs = deadlineMs;
    this.#deadline = setTimeout(expire, deadlineMs, this);
    this.#unlisten = signal && onAbort(signal, () => this.#settle(ABORTED));
    if (signal?.aborted) this.#settle(ABORTED);
    else if (!row.fields.open) this.#settle(sourceClosed(row.name, row));
  }

  /** The caller may be answered earlier. This ends when nothing of the call is left to tidy up. */
  async run(): Promise<void> {
    if (this.#ending) return;
    const { cache, quota, budget, config } = this.#engine;
    const caching = this.#row.fields.cacheSeconds && !quota.away;
    const slot = caching ? cache.slot(this.#row, this.input, this.requestId) : undefined;
    if (slot) {
      const { answer, stalledMs } = await slot.enter(this.#signal);
      // If the source was closed meanwhile, the search will say so.
      if (answer && config.rows.source.get(this.source)?.fields.open) return this.#settle(answer, true);
      this.#slot = slot;
      this.#waitedMs = stalledMs;
    }

    budget.deposit(this.#startedAt);
    await this.#tryEach();
    if (this.#hedge) await this.#hedge;
    if (!this.#ending && !this.#halted && !this.#storeFailure && this.#flights.length > 0) {
      await retryRounds({
        plan: (backoffMs, isLast) =>
          this.#halted ? undefined : this.#search.readmit(this.#deadlineAt - performance.now() - backoffMs, isLast),
        run: () => this.#tryEach().then(() => this.#hedge),
        signal: this.#signal,
      });
    }
    if (!this.#ending) {
      const tried = this.#flights.length > 0;
      this.#settle(
        this.#storeFailure ??
          (tried ? allFailed(this.#attempts(), this.#halted, this.#cause) : this.#search.noProvider()),
      );
    }
    if (slot) await slot.leave();
  }

  expire(): void {
    this.#settle(timeUp(this.#deadlineMs, this.#search.waiting && this.#flights.length === 0));
  }

  get #deadlineAt(): number {
    return this.#startedAt + this.#deadlineMs;
  }

  get #signal(): AbortSignal {
    this.#sleeper ??= new AbortController();
    return this.#sleeper.signal;
  }

  #attempts(): Attempt[] {
    return this.#flights.map(({ attempt }) => attempt);
  }

  /** Tries providers one after another, with no sleep. A hedge is a second run of this beside the first. */
  async #tryEach(isHedge = false): Promise<void> {
    const engine = this.#engine;
    const search = this.#search;
    while (!this.#ending) {
      const choice = search.next() ?? (isHedge ? undefined : await search.wait(this.#deadlineAt));
      if (!choice) return;
      if (choice instanceof Failure) return isHedge || this.#hedge ? undefined : this.#settle(choice);
      const { name } = choice.target;
      search.exclude(name, "tried");

      const row = engine.config.rows.source.get(this.source) ?? this.#row;
      const source = this.#held ? undefined : accountOf("source", row, choice.at);
      const verdict = await engine.quota.reserve(source, choice.account, this.#waitedMs);
      const now = performance.now();
      // The deadline's timer may be late, and no money is to be spent after it.
      if (now >= this.#deadlineAt) this.expire();
      if (verdict || this.#ending) {
        this.#giveBack(choice, verdict ? [] : [choice.account, source], now);
        if (verdict instanceof VerimuxError) {
          this.#storeFailure = new Failure(verdict.code, `${verdict.message}.`);
          if (source?.limited) return;
          search.excludeLimited();
        } else if (verdict?.account === source && verdict) this.#settle(quotaExceeded(verdict));
        else search.exclude(name, "full");
        continue;
      }
      this.#held ??= source;

      const flight = new Flight(engine, choice, this, now);
      this.#flights.push(flight);
      const hedging = this.#hedgeLater(row);
      const outcome = await flight.send();
      clearTimeout(hedging);
      if (outcome.result === "ok") return this.#settle({ value: outcome.value, provider: name });
      search.failed(name, outcome);
      this.#cause = outcome.error ?? this.#cause;
      this.#halted = !engine.settings.idempotent && outcome.billed !== "no";
      if (this.#halted) return;
    }
  }

  /** One hedge for each call at most, and none for a call that must not be carried out twice. */
  #hedgeLater({ fields: { hedgeAfterMs } }: Entry<"source">): NodeJS.Timeout | undefined {
    if (hedgeAfterMs === null || this.#hedge || !this.#engine.settings.idempotent) return undefined;
    return setTimeout(() => {
      this.#hedge = this.#tryEach(true);
    }, hedgeAfterMs);
  }

  /** For a pick that will not be sent after all. */
  #giveBack({ ticket, target }: Choice, units: (Account | undefined)[], now: number): void {
    for (const account of units) if (account) this.#engine.quota.refund(account);
    ticket.end("cancelled", now);
    target.gate.leave(false);
  }

  #settle(ending: Answer | Failure, cached = false): void {
    if (this.#ending) return;
    this.#ending = ending;
    clearTimeout(this.#deadline);
    this.#unlisten?.();
    this.#search.stop();
    this.#sleeper?.abort();
    for (const flight of this.#flights) flight.abandon();

    const { source, requestId } = this;
    const { quota, events, telemetry } = this.#engine;
    const attempts = this.#attempts();
    const failed = ending instanceof Failure;
    if (failed && this.#held && attempts.every(({ result, billed }) => billed === "no" && result !== "ok"))
      quota.refund(this.#held);
    // Before the caller has the answer, and can change it.
    if (!failed) this.#slot?.keep(ending);
    const provider = failed ? undefined : ending.provider;
    this.#deliver(
      failed
        ? ending.toError(requestId, attempts)
        : { value: ending.value, provider: ending.provider, attempts, requestId, cached },
    );

    if (!telemetry.active && !this.span && !events.has("call")) return;
    const durationMs = performance.now() - this.#startedAt;
    const event = {
      source,
      requestId,
      result: failed ? ending.code : ("ok" as const),
      provider,
      cached,
      attempts,
      durationMs,
    };
    telemetry.callEnded(this.span, event);
    events.emit("call", event);
  }
}
