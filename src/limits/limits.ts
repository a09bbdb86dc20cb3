import type { AlertRecorder } from "../alerts/recorder.js";
import type { ConfigCache } from "../config/cache.js";
import { atMost, FailureLog } from "../poller.js";
import type { Database } from "../store/database.js";
import type { MonthCosts } from "./budget.js";
import { systemClock } from "./clock.js";
import { beforeExit, cancelBeforeExit } from "./exit.js";
import { findFullProviders } from "./full-providers.js";
import { Quota, type QuotaContext } from "./quota.js";
import { databaseStore } from "./store.js";
import { type CounterUsage, createUsage } from "./usage.js";

export { type Charge, isOwedBySource } from "./charges.js";
export type { LimitRefusal } from "./refusal.js";

const FLUSH_MS = 3000;

export interface LimitsContext extends Pick<QuotaContext, "logger" | "serverless" | "hasSecret" | "targetOf"> {
  database: Database;
  config: ConfigCache;
  recorder: AlertRecorder;
  now: () => number;
  monthCosts: MonthCosts;
}

/** The quota of a real process: on its database and its clocks, and handing back its allowances when it ends. */
export class Limits extends Quota {
  readonly usage: CounterUsage;
  readonly findFullProviders: () => ReturnType<typeof findFullProviders>;
  readonly #config: ConfigCache;
  readonly #atExit = () => void this.handBack();

  constructor(context: LimitsContext) {
    const { database, config, recorder, now, logger, monthCosts } = context;
    const store = databaseStore(database, recorder, monthCosts);
    const clock = systemClock(now, new FailureLog(logger, "count calls"));
    super({ ...context, store, clock, id: crypto.randomUUID(), random: Math.random() });
    this.#config = config;
    this.findFullProviders = () => findFullProviders(database, config, now());
    const flushCounts = () => this.flush();
    this.usage = createUsage({ database, config, now, monthCosts, flushCounts, adjusted: (key) => this.adjusted(key) });
  }

  /** Looks for alerts that are owed: now, and whenever the configuration's poll sees the notices change. */
  watchNotices(): void {
    let seen: string | undefined;
    this.readNotices();
    this.#config.onPoll((notices) => {
      if (!notices || notices.counters === seen) return;
      seen = notices.counters;
      this.readNotices();
    });
  }

  override flush(): Promise<void> {
    return atMost(FLUSH_MS, super.flush());
  }

  override stop(): void {
    cancelBeforeExit(this.#atExit);
    super.stop();
  }

  protected override onUse(): void {
    beforeExit(this.#atExit);
  }
}
