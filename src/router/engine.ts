import type { z } from "zod";
import { VerimuxError } from "../errors.js";
import { unknownSource } from "../limits/usage.js";
import { withoutText } from "../privacy.js";
import type { Provider } from "../provider.js";
import type { Database } from "../store/database.js";
import { inputIssuesOf, invalid, issuesOf } from "../validate.js";
import { RetryBudget } from "./budget.js";
import { Cache } from "./cache.js";
import { Call, type Settled } from "./call.js";
import { Core } from "./core.js";
import { callOptions, type Settings } from "./options.js";
import { Queue } from "./queue.js";
import { Telemetry } from "./telemetry.js";

const NO_OPTIONS = {};

export const shutDown = () => new VerimuxError("SHUT_DOWN", "close() has been called.");

/** The core, with what it takes to make calls. */
export class Engine extends Core {
  readonly settings: Settings;
  readonly adapters: ReadonlyMap<string, Provider<unknown, unknown>>;
  readonly cache: Cache;
  readonly telemetry: Telemetry;
  readonly budget = new RetryBudget();
  readonly queue = new Queue(this.config);
  /** Set by whoever starts jobs on this engine. */
  stopJobs: (() => Promise<void>) | undefined;
  /** Calls whose caller has no answer yet, and calls with anything left to do. */
  #unanswered = 0;
  #active = 0;
  /** Set once `close()` has been called. */
  #whenIdle: (() => void) | undefined;

  constructor(database: Database, settings: Settings) {
    const adapters = new Map(Object.entries(settings.providers));
    const secret = settings.secret ?? (process.env.VERIMUX_SECRET || undefined);
    const random = settings.random ?? (() => Math.random());
    super(database, settings, { adapters: new Set(adapters.keys()), random, lacksSecret: !secret });
    this.settings = settings;
    this.adapters = adapters;
    this.cache = new Cache(database, secret, this.now, this.logger);
    this.telemetry = new Telemetry(this.usage, this.outbox.backlog);
  }

  get closing(): boolean {
    return this.#whenIdle !== undefined;
  }

  /** `shape` turns the settled call into what the caller gets, which saves each call a second promise. */
  call<T>(source: unknown, input: unknown, options: unknown, shape: (settled: Settled) => T): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.closing) throw this.#refused(shutDown());
      const checked = options === undefined ? undefined : callOptions.safeParse(options);
      if (checked?.error) throw this.#refused(invalid("INVALID_INPUT", "call options", issuesOf(checked.error)));
      if (typeof source !== "string") {
        throw this.#refused(
          invalid("INVALID_INPUT", "input", [{ field: "source", message: "must be a source's name" }]),
        );
      }
      const parsed = this.#parse(input);
      const row = this.config.rows.source.get(source);
      if (!row) throw this.#refused(unknownSource());
      if (this.#unanswered >= this.settings.maxCalls) {
        throw this.#refused(new VerimuxError("OVERLOADED", `${this.settings.maxCalls} calls are under way already.`));
      }

      const call = new Call(this, row, parsed, checked?.data ?? NO_OPTIONS, (ending) => {
        this.#unanswered--;
        if (ending instanceof VerimuxError) reject(ending);
        else resolve(shape(ending));
      });
      this.#unanswered++;
      this.#active++;
      call.run().then(this.#ended, (error) => {
        reject(error);
        this.#ended();
      });
    });
  }

  /** Refuses new calls, and lets those under way finish. */
  override async close(): Promise<void> {
    const idle = new Promise<void>((resolve) => {
      this.#whenIdle = resolve;
      if (this.#active === 0) resolve();
    });
    await Promise.all([idle, this.stopJobs?.()]);
    await super.close();
    this.telemetry.stop();
  }

  readonly #ended = () => {
    if (--this.#active === 0) this.#whenIdle?.();
  };

  #parse(input: unknown): unknown {
    let parsed: z.ZodSafeParseResult<unknown>;
    try {
      parsed = this.settings.input.safeParse(input);
    } catch (error) {
      const message = "Invalid input: its schema threw an error, or is asynchronous.";
      throw this.#refused(
        new VerimuxError("INVALID_INPUT", message, {
          issues: [{ field: "", message }],
          cause: withoutText(error, input),
        }),
      );
    }
    if (parsed.success) return parsed.data;
    throw this.#refused(invalid("INVALID_INPUT", "input", inputIssuesOf(parsed.error)));
  }

  #refused(error: VerimuxError): VerimuxError {
    this.telemetry.refused(error.code);
    return error;
  }
}
