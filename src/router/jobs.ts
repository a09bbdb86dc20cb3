import { z } from "zod";
import { plainName } from "../config/fields.js";
import { type Balancing, loadTask } from "../jobs/balance/load.js";
import { usageTask } from "../jobs/balance/usage.js";
import { pruneTask } from "../jobs/prune.js";
import { parseSchedule } from "../jobs/schedule.js";
import { Scheduler } from "../jobs/scheduler.js";
import { foreign, type Task } from "../jobs/task.js";
import { BUILT_IN, isBuiltIn, type JobHandler, type Jobs } from "../jobs/types.js";
import { callable, invalid, parseConfig } from "../validate.js";
import { type Engine, shutDown } from "./engine.js";

const LONGEST_TIMER_MS = 2 ** 31 - 1;

const definition = z.object({
  name: plainName.refine((name) => !isBuiltIn(name.toLowerCase()), `cannot start with ${BUILT_IN}`),
  handler: callable<JobHandler>(),
});

function userTask(givenName: unknown, schedule: unknown, givenHandler: unknown): Task {
  const { name, handler } = parseConfig(definition, { name: givenName, handler: givenHandler }, "job");
  return {
    name,
    schedule: parseSchedule(schedule),
    run: async (context) => void (await foreign("the handler", () => handler(context))),
  };
}

/** Puts the built-in jobs and the user's on a scheduler. It touches no table yet, so a short script is never a node. */
export function startJobs(engine: Engine): Pick<Jobs, "define"> & Balancing {
  const { database, logger } = engine;
  const { jobs: takesJobs, jobLeaseMs: leaseMs, balanceEveryMs, retentionDays } = engine.settings;
  const scheduler = new Scheduler({ database, logger, leaseMs, takesJobs });
  scheduler.add(pruneTask(engine, retentionDays));
  scheduler.add(usageTask(engine, balanceEveryMs));
  let keepAlive: NodeJS.Timeout | undefined;
  engine.stopJobs = () => scheduler.close().finally(() => clearInterval(keepAlive));

  const define = (task: Task, field: string, twice: string) => {
    if (engine.closing) throw shutDown();
    if (scheduler.has(task.name)) throw invalid("INVALID_CONFIG", "job", [{ field, message: twice }]);
    scheduler.define(task);
  };
  return {
    define(name, schedule, handler) {
      define(userTask(name, schedule, handler), "name", `${name} is defined already`);
      if (takesJobs) keepAlive ??= setInterval(() => {}, LONGEST_TIMER_MS);
    },
    setLoad: (source, read, options) =>
      define(loadTask(engine, balanceEveryMs, { source, read, options }), "source", `${source} has a load function`),
  };
}
