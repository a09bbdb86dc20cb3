import type { Admin, Service } from "./api.js";
import { Attempts } from "./call/attempt.js";
import { AnswerCache } from "./call/cache.js";
import { CallEntries } from "./call/entries.js";
import { Executor } from "./call/execute.js";
import { Failover } from "./call/failover.js";
import { Idempotency } from "./call/idempotency.js";
import { CallReporter } from "./call/report.js";
import { SecondOpinions } from "./call/second-opinion.js";
import { Shadows } from "./call/shadow.js";
import { startJobs } from "./jobs/start.js";
import { type AdminOptions, adminOptions, type EngineSettings } from "./options.js";
import { openParts, STORING_MS } from "./parts.js";
import { atMost } from "./poller.js";
import { isProduct } from "./product.js";
import { Telemetry } from "./telemetry.js";
import { parseConfig } from "./validate.js";

function closable(close: () => Promise<void>) {
  let closing: Promise<void> | undefined;
  const once = () => {
    closing ??= close();
    return closing;
  };
  return { close: once, [Symbol.asyncDispose]: once };
}

/** Opens the database for tools and scripts that have no adapters. It makes no calls and takes no jobs. */
export async function createAdmin(options: AdminOptions = {}): Promise<Admin> {
  const { admin, close } = await openParts(parseConfig(adminOptions, options, "options"));
  return { ...admin, ...closable(close) };
}

/** Adds what it takes to make calls. An adapter that lists none of its own offers `defaultProducts`. */
export async function createService(
  settings: EngineSettings,
  defaultProducts: readonly [string, ...string[]],
): Promise<{ service: Service; executor: Executor }> {
  const { random = () => Math.random(), serverless, deadlineMs, maxCalls, maxWaiting } = settings;
  const adapters = new Map(Object.entries(settings.providers));
  // An identity adapter serves a router too, whatever that calls its product.
  const productsOf = (listed = defaultProducts as readonly string[]) =>
    !isProduct(defaultProducts[0]) && listed.every(isProduct) ? defaultProducts : listed;
  const offered = new Map(Array.from(adapters, ([name, { products }]) => [name, productsOf(products)]));
  const parts = await openParts(settings, {
    offered,
    defaultProduct: defaultProducts[0],
    random,
    serverless,
    maxWaiting,
  });
  const { admin, database, now, logger, hasher, events, config } = parts;
  const { recorder, outbox, limits, records, health, routes, queue } = parts;

  const telemetry = new Telemetry(limits.usage, outbox.backlog);
  const reporter = new CallReporter({ records, health, telemetry, events, logger });
  const attempts = new Attempts({ adapters, limits, queue, reporter, telemetry });
  const failover = new Failover({ routes, queue, attempts });
  const { secret } = hasher;
  const entries = new CallEntries(database, logger);
  async function flush(): Promise<void> {
    await atMost(STORING_MS, Promise.all([limits.flush(), records.flush(), health.flush(), entries.flush()]));
    if (!limits.away)
      await atMost(
        STORING_MS,
        recorder.flush().then(() => outbox.flush()),
      );
  }

  const executor = new Executor({
    settings: { deadlineMs, maxCalls },
    config,
    limits,
    records,
    now,
    hasher,
    reporter,
    failover,
    cache: new AnswerCache({ entries, limits, health, secret, now, logger }),
    idempotency: new Idempotency({ entries, limits, attempts, secret, now }),
    secondOpinions: new SecondOpinions({ failover, health, records }),
    shadows: new Shadows({ routes, queue, attempts, records, random, logger, enabled: !serverless }),
    flush: serverless ? flush : undefined,
  });
  const jobs = startJobs({
    database,
    config,
    now,
    logger,
    takesJobs: settings.jobs && !serverless,
    leaseMs: settings.jobLeaseMs,
    balanceEveryMs: settings.balanceEveryMs,
    retentionDays: settings.retentionDays,
  });

  async function close(): Promise<void> {
    await Promise.all([executor.close().then(() => entries.close()), jobs.close()]);
    await parts.close();
    telemetry.stop();
  }

  const service = {
    ...admin,
    ...closable(close),
    health: () => health.reports(),
    jobs: { ...admin.jobs, define: jobs.define },
    balance: { setLoad: jobs.setLoad },
  };
  return { service, executor };
}
