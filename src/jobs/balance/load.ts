import { z } from "zod";
import { plainName } from "../../config/schemas.js";
import { isRecord } from "../../selection/check.js";
import { callable, parseConfig } from "../../validate.js";
import { every } from "../schedule.js";
import { runUserCode, type Task } from "../task.js";
import { apply, type BalanceContext, LOAD_JOB } from "./apply.js";
import { balancedWeights, differ, type LoadReading, providersInUse } from "./weights.js";

export type { LoadReading };

/** What a load function is told at each reading. */
export interface LoadContext {
  source: string;
  /** The providers that need a load. */
  providers: string[];
  /** Aborted at the timeout, and when the job stops. */
  signal: AbortSignal;
}

/** Gives each provider's load, such as `{ A: 700, B: 300 }`, or a reading with capacities. */
export type LoadFunction = (
  context: LoadContext,
) => LoadReading | LoadReading["loads"] | Promise<LoadReading | LoadReading["loads"]>;

/** Limits on a load function. After a failed reading the last weights stay. */
export interface LoadOptions {
  /** A reading that takes longer has failed. Default: 5,000. */
  timeoutMs?: number;
}

/** Lets `auto_balance` go by a load that you measure, such as the rows in each shard. */
export interface Balancing {
  /** Balances a source that has `auto_balance` by this function, and never by usage. One process at a time calls it. */
  setLoad(source: string, read: LoadFunction, options?: LoadOptions): void;
}

const registration = z.object({
  source: plainName,
  read: callable<LoadFunction>(),
  options: z.strictObject({ timeoutMs: z.int().min(1).max(600_000).default(5000) }).prefault({}),
});

/** The numbers are checked in balancing. No message may repeat a key or a value, which could be anything. */
function readingOf(value: unknown): LoadReading {
  if (!isRecord(value)) throw new Error("the load function gave no object, such as { A: 700, B: 300 }");
  if (!isRecord(value.loads)) return { loads: value as LoadReading["loads"] };
  const { loads, capacities, incoming, ...others } = value;
  if (Object.keys(others).length > 0 || (capacities !== undefined && !isRecord(capacities))) {
    throw new Error("the load function's reading may have only loads and capacities, both objects, and incoming");
  }
  return { loads, capacities, incoming } as LoadReading;
}

/** The job that balances one source by the user's function. Only the processes that have the function define it. */
export function loadTask({ config, now }: BalanceContext, everyMs: number, given: unknown): Task {
  const { source: sourceName, read, options } = parseConfig(registration, given, "load function");

  function readInTime(providers: string[], stop: AbortSignal): Promise<unknown> {
    const controller = new AbortController();
    const { signal } = controller;
    const late = () => controller.abort(new Error(`the load function gave no answer within ${options.timeoutMs} ms`));
    const timer = setTimeout(late, options.timeoutMs).unref();
    stop.addEventListener("abort", () => controller.abort(stop.reason));
    return new Promise((resolve, reject) => {
      signal.addEventListener("abort", () => reject(signal.reason));
      runUserCode("the load function", () => read({ source: sourceName, providers, signal })).then(resolve, reject);
    }).finally(() => clearTimeout(timer));
  }

  return {
    name: LOAD_JOB + sourceName,
    schedule: every(everyMs),
    async run({ name, signal }, write) {
      const source = config.rows.source.get(sourceName);
      const providers = source?.fields.autoBalance ? providersInUse(source.fields) : [];
      if (!source || providers.length === 0) return;
      const weights = balancedWeights(source.fields, readingOf(await readInTime(providers, signal)));
      if (!differ(config.weightsInForce(source), weights)) return;
      await write((session) => apply(session, [{ source, weights }], name, now()));
    },
  };
}
