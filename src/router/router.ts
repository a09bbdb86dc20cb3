import type { z } from "zod";
import type { Attempt } from "../errors.js";
import type { HealthReport } from "../health/health.js";
import type { Balancing } from "../jobs/balance/load.js";
import type { Jobs } from "../jobs/types.js";
import { Database } from "../store/database.js";
import { databaseUrl } from "../store/url.js";
import { parseConfig } from "../validate.js";
import { type Admin, adminOf } from "./admin.js";
import { Engine } from "./engine.js";
import { startJobs } from "./jobs.js";
import { type CallOptions, type RouterOptions, routerOptions, type Settings } from "./options.js";

/** How a call came by its answer. */
export interface CallInfo {
  /** The provider that gave the answer. */
  provider: string;
  /** In the order in which they were sent; none if the answer was cached. */
  attempts: readonly Attempt[];
  requestId: string;
  cached: boolean;
}

/** A router's answer, and how it was come by. */
export interface CallResult<Answer> extends CallInfo {
  /** What the adapter resolved to. */
  value: Answer;
}

/** What a router and a verifier share. */
export interface Service extends Admin {
  readonly jobs: Jobs;
  readonly balance: Balancing;
  /** What this process has learnt about each of its providers. */
  health(): HealthReport[];
}

/** Make one for each process and API, and `close()` it on shutdown. */
export interface Router<Input, Answer> extends Service {
  /** Rejects with a `VerimuxError`. */
  call(source: string, input: Input, options?: CallOptions): Promise<CallResult<Answer>>;
}

export async function startService(settings: Settings): Promise<{ engine: Engine; service: Service }> {
  const engine = new Engine(await Database.from(databaseUrl(settings.database)), settings);
  await engine.start();
  const health = () =>
    [...engine.adapters.keys()].flatMap((name) => engine.routes.target(name)?.health.report(performance.now()) ?? []);
  const admin = adminOf(engine);
  const { define, setLoad } = startJobs(engine);
  return { engine, service: { ...admin, health, jobs: { ...admin.jobs, define }, balance: { setLoad } } };
}

/** Spreads calls to any paid API over its providers, with failover, exact quotas and alerts. */
export async function createRouter<Schema extends z.ZodType, Answer>(
  options: RouterOptions<Schema, Answer>,
): Promise<Router<z.input<Schema>, Answer>> {
  const { engine, service } = await startService(parseConfig(routerOptions, options, "options"));
  const shape = (settled: CallResult<unknown>) => settled as CallResult<Answer>;
  return { ...service, call: (source, input, callOptions) => engine.call(source, input, callOptions, shape) };
}
