import { z } from "zod";
import { type Balancing, loadTask } from "../balance/load.js";
import { usageTask } from "../balance/usage.js";
import { plainName } from "../config/fields.js";
import { VerimuxError } from "../errors.js";
import { pruneTask } from "../jobs/prune.js";
import { parseSchedule } from "../jobs/schedule.js";
import { Scheduler } from "../jobs/scheduler.js";
import { foreign, type Task } from "../jobs/task.js";
import { BUILT_IN, isBuiltIn, type JobHandler, type Jobs } from "../jobs/types.js";
import { invalid, parseConfig } from "../validate.js";
import type { Settled } from "./call.js";
import { Engine } from "./engine.js";

const LONGEST_TIMER_MS = 2 ** 31 - 1;

const definition = z.object({
  name: plainName.refine((name) => !isBuiltIn(name.toLowerCase()), `cannot start with ${BUILT_IN}`),
  handler: z.custom<JobHandler>((value) => typeof value === "function", "must be a function"),
});

function userTask(givenName: unknown, schedule: unknown, givenHandler: unknown): Task {
  const { name, handler } = parseConfig(definition, { name: givenName, handler: givenHandler }, "job");
  return {
    name,
    schedule: parseSchedule(schedule),
    run: async (context) => void (await foreign("the handler", () => handler(context))),
  };
}

const shutDown = () => new VerimuxError("SHUT_DOWN", "close() has been called.");

/** An engine that also takes jobs. */
export class WorkingEngine extends Engine {
  #scheduler: Scheduler | undefined;
  #keepAlive: NodeJS.Timeout | undefined;
  #closing = false;

  /** Touches no table yet, so a script that ends soon never becomes a node. */
  startJobs(): Pick<Jobs, "define"> & Balancing {
    const { database, logger } = this;
    const { jobs: takesJobs, jobLeaseMs: leaseMs, balanceEveryMs, retentionDays } = this.settings;
    const scheduler = new Scheduler({ database, logger, leaseMs, takesJobs });
    this.#scheduler = scheduler;
    scheduler.add(pruneTask(this, retentionDays));
    scheduler.add(usageTask(this, balanceEveryMs));
    const define = (task: Task, field: string, twice: string) => {
      if (this.#closing) throw shutDown();
      if (scheduler.has(task.name)) throw invalid("INVALID_CONFIG", "job", [{ field, message: twice }]);
      scheduler.define(task);
    };
    return {
      define: (name, schedule, handler) => {
        define(userTask(name, schedule, handler), "name", `${name} is defined already`);
        if (takesJobs) this.#keepAlive ??= setInterval(() => {}, LONGEST_TIMER_MS);
      },
      setLoad: (source, read, options) =>
        define(loadTask(this, balanceEveryMs, { source, read, options }), "source", `${source} has a load function`),
    };
  }

  /** Calls are refused from the moment of `close()`, also while handlers are still stopping. */
  override call<T>(source: unknown, input: unknown, options: unknown, shape: (settled: Settled) => T): Promise<T> {
    if (!this.#closing) return super.call(source, input, options, shape);
    this.telemetry.refused("SHUT_DOWN");
    return Promise.reject(shutDown());
  }

  override async close(): Promise<void> {
    this.#closing = true;
    await this.#scheduler?.close();
    clearInterval(this.#keepAlive);
    await super.close();
  }
}
