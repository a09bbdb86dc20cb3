import type { z } from "zod";
import { forgetMended, noteHealth, noteValidity } from "../alerts/episodes.js";
import { Outbox } from "../alerts/outbox.js";
import { AlertRecorder } from "../alerts/recorder.js";
import { ConfigCache } from "../config/cache.js";
import { type EditorContext, registerAdapters } from "../config/editor.js";
import { Emitter } from "../events.js";
import { Health } from "../health/health.js";
import { Quota } from "../limits/quota.js";
import { createUsage, type Usage } from "../limits/usage.js";
import { CounterWriter } from "../limits/writer.js";
import { defaultLogger, guarded, type Logger } from "../log.js";
import { atMost, keptAlive } from "../poller.js";
import { Ledger } from "../records/ledger.js";
import type { Database } from "../store/database.js";
import { migrateSchema } from "../store/migrate.js";
import type { adminOptions } from "./options.js";
import { type Moment, Routes } from "./routes.js";

/** How long `close()` waits for a database that is away, and for alerts that are on their way. */
const STORING_MS = 3000;
const SENDING_MS = 500;

/** What a process that makes calls brings. An admin has none of it. */
export interface Calling {
  adapters: ReadonlySet<string>;
  random: () => number;
  lacksSecret: boolean;
}

/** The parts that a router and an admin both have, wired together. */
export class Core implements EditorContext {
  readonly database: Database;
  readonly now: () => number;
  readonly logger: Logger;
  readonly events: Emitter;
  readonly config: ConfigCache;
  readonly recorder: AlertRecorder;
  readonly outbox: Outbox;
  readonly quota: Quota;
  readonly ledger: Ledger;
  readonly usage: Usage;
  readonly routes: Routes;
  readonly adapterNames: ReadonlySet<string>;
  readonly lacksSecret: boolean;
  readonly #migrate: "apply" | "check";

  constructor(database: Database, options: z.output<typeof adminOptions>, calling?: Calling) {
    const { now = () => Date.now(), language, channels } = options;
    const logger = guarded(options.logger ?? defaultLogger);
    const events = new Emitter(logger);
    const config = new ConfigCache(database, now, logger);
    const recorder = new AlertRecorder({ database, now, logger, events, language });
    const health = new Health((change) => {
      const entry = config.rows.provider.get(change.provider);
      if (entry) noteHealth(recorder, change, entry);
    });
    this.database = database;
    this.now = now;
    this.logger = logger;
    this.events = events;
    this.config = config;
    this.recorder = recorder;
    this.outbox = new Outbox(channels, database, logger);
    this.quota = new Quota(new CounterWriter(database, recorder, now), logger);
    this.ledger = new Ledger(database, logger);
    this.usage = createUsage({
      database,
      config,
      now,
      flushCounts: this.flushCounts,
      flushLedger: () => keptAlive(this.ledger.flush()),
    });
    this.routes = new Routes({
      config,
      health,
      logger,
      random: calling?.random ?? Math.random,
      // An admin explains routes as a process with every adapter would take them.
      hasAdapter: (name) => calling?.adapters.has(name) ?? true,
    });
    this.adapterNames = calling?.adapters ?? new Set();
    this.lacksSecret = calling?.lacksSecret ?? false;
    this.#migrate = options.migrate;

    events.on("alert", () => this.outbox.wake());
    config.onRow((scope, name, entry, before) => {
      if (entry?.issues.length || before?.issues.length) noteValidity(recorder, scope, name, entry);
      events.emit("config", { scope, name, removed: !entry });
    });
  }

  moment(): Moment {
    return { wall: this.now(), mono: performance.now() };
  }

  readonly flushCounts = () => atMost(STORING_MS, this.quota.flush());

  /** If this fails, nothing is left open. */
  async start(): Promise<void> {
    try {
      await migrateSchema(this.database, this.#migrate);
      await registerAdapters(this);
      await this.config.refresh();
      await this.config.record();
      await forgetMended(this.database, this.config);
      await this.outbox.start();
      this.config.start();
    } catch (error) {
      await this.#release();
      throw error;
    }
  }

  /** Stores what is still in memory, gives owed alerts a try, and lets go of the database. */
  async close(): Promise<void> {
    this.config.stop();
    await atMost(
      STORING_MS,
      Promise.allSettled([this.quota.drain(), this.ledger.drain(), this.recorder.flush(), this.config.record()]),
    );
    await atMost(SENDING_MS, this.outbox.finish());
    await this.#release();
  }

  async #release(): Promise<void> {
    for (const part of [this.config, this.recorder, this.quota, this.ledger]) part.stop();
    await atMost(SENDING_MS / 2, this.outbox.stop());
    await this.database.close();
  }
}
