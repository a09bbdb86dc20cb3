import { createAlerts } from "./alerts/alerts.js";
import { watchInvalidRows } from "./alerts/invalid-rows.js";
import { Outbox } from "./alerts/outbox.js";
import { AlertRecorder } from "./alerts/recorder.js";
import type { Admin } from "./api.js";
import { ConfigCache } from "./config/cache.js";
import { createOffers, createTable } from "./config/editor.js";
import { Emitter } from "./events.js";
import { ROW_SCOPES } from "./fields/field.js";
import { FleetHealth } from "./health/fleet.js";
import { Hasher } from "./hmac.js";
import { createJobsAdmin } from "./jobs/status.js";
import { KeyCache } from "./keys/cache.js";
import { createKeys } from "./keys/keys.js";
import { Limits } from "./limits/limits.js";
import { defaultLogger, guarded } from "./log.js";
import type { AdminSettings } from "./options.js";
import { atMost, FailureLog } from "./poller.js";
import { Records } from "./records/records.js";
import { readMonthCosts } from "./records/usage-report.js";
import { explain } from "./routing/explain.js";
import { WaitQueue } from "./routing/queue.js";
import { Routes } from "./routing/routes.js";
import { SharedRate } from "./routing/shared-rate.js";
import { Targets } from "./routing/targets.js";
import { Database } from "./store/database.js";
import { migrateSchema } from "./store/migrate.js";
import { shareStore } from "./store/rate-shares.js";
import { databaseUrl } from "./store/url.js";

/** How long `close()` waits for a database that is away, and for alerts that are on their way. */
export const STORING_MS = 3000;
const SENDING_MS = 500;

/** What a process that makes calls brings. An admin has none of it. */
interface Calling {
  /** The products of each adapter. */
  offered: ReadonlyMap<string, readonly string[]>;
  defaultProduct: string;
  random: () => number;
  serverless: boolean;
  maxWaiting: number;
}

/** Builds and starts the parts that every process has. If this fails, nothing is left open. */
export async function openParts(settings: AdminSettings, calling?: Calling) {
  const { now: clock = () => Date.now(), language, channels } = settings;
  // Times are stored as integers, and a clock may be finer.
  const now = () => Math.floor(clock());
  const { offered, defaultProduct = "id_2", random = Math.random, serverless = false } = calling ?? {};
  const database = await Database.from(databaseUrl(settings.database));
  const logger = guarded(settings.logger ?? defaultLogger);
  const hasher = new Hasher(settings.secret);
  const events = new Emitter(logger);
  const config = new ConfigCache(database, now, logger);
  const recorder = new AlertRecorder({ database, now, logger, events, language });
  const outbox = new Outbox(channels, database, logger);
  const limits: Limits = new Limits({
    database,
    config,
    recorder,
    now,
    logger,
    serverless,
    hasSecret: hasher.secret !== undefined,
    targetOf: (name, product) => targets.get(name, product),
    monthCosts: (...month) => records.flush().then(() => readMonthCosts(database, ...month)),
  });
  const flushCounts = () => limits.flush();
  const records = new Records({
    database,
    config,
    now,
    logger,
    hashSubject(subject) {
      hasher.requireSecret("subject", "INVALID_CONFIG");
      return hasher.hash("subject", subject);
    },
    flushCounts,
  });
  const health = new FleetHealth({ database, config, recorder, outbox, limits, now, logger, serverless, offered });
  const keyCache = new KeyCache(database, config, logger);
  const queue = new WaitQueue(config, calling?.maxWaiting ?? 0);
  const targets = new Targets({
    config,
    health,
    offered,
    createSharedRate: (name, caps) =>
      new SharedRate({
        store: shareStore(database, name),
        failures: new FailureLog(logger, `share the rate of ${name}`),
        used: () => caps.used(performance.now()),
        waiting: () => queue.countFor(caps),
        serverless,
      }),
  });
  const routes = new Routes({ config, targets, limits, logger, random, now });
  const adapterNames = new Set(offered?.keys());
  const lacksSecret = calling !== undefined && !hasher.secret;
  const editing = { database, config, now, adapterNames, lacksSecret };

  events.on("alert", () => outbox.wake());
  config.onRow((scope, name, entry) => events.emit("config", { scope, name, removed: !entry }), ROW_SCOPES);

  async function disconnect(): Promise<void> {
    for (const part of [config, recorder, limits, records, health, keyCache]) part.stop();
    await atMost(SENDING_MS / 2, outbox.stop());
    await database.close();
  }

  /** Stores what is still in memory, gives owed alerts a try, and lets go of the database. */
  async function close(): Promise<void> {
    config.stop();
    const storing = [
      limits.drain(),
      records.drain(),
      health.close(),
      recorder.flush(),
      config.record(),
      targets.leaveSharedRates(),
    ];
    await atMost(STORING_MS, Promise.allSettled(storing));
    await atMost(SENDING_MS, outbox.finish());
    await disconnect();
  }

  try {
    await migrateSchema(database, settings.migrate);
    await outbox.start();
    await config.load({ adapterNames, lacksSecret });
    await watchInvalidRows({ database, config, recorder, language });
    if (calling) limits.watchNotices();
    await health.start();
    config.start();
  } catch (error) {
    await disconnect();
    throw error;
  }

  const admin: Omit<Admin, "close" | typeof Symbol.asyncDispose> = {
    sources: createTable("source", editing),
    providers: createTable("provider", editing),
    offers: createOffers(editing),
    keys: createKeys(database, keyCache, now),
    usage: { ...limits.usage, ...records.usage },
    calls: records.calls,
    alerts: createAlerts({ database, config, recorder, outbox, flushCounts }),
    jobs: createJobsAdmin(database),
    status: () => health.status(),
    explain: (source, options) => explain({ config, routes, limits, health, now, defaultProduct }, source, options),
    on: (event, listener) => events.on(event, listener),
  };
  return {
    admin,
    close,
    database,
    now,
    logger,
    hasher,
    events,
    config,
    recorder,
    outbox,
    limits,
    records,
    health,
    routes,
    queue,
  };
}
