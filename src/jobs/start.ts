import { z } from "zod";
import { plainName } from "../config/schemas.js";
import { shutDown } from "../errors.js";
import type { Logger } from "../log.js";
import { callable, invalid, parseConfig } from "../validate.js";
import type { BalanceContext } from "./balance/apply.js";
import { type Balancing, loadTask } from "./balance/load.js";
import { usageTask } from "./balance/usage.js";
import { pruneTask } from "./prune.js";
import { parseSchedule } from "./schedule.js";
import { Scheduler } from "./scheduler.js";
import { runUserCode, type Task } from "./task.js";
import { BUILT_IN, isBuiltIn, type JobHandler, type Jobs } from "./types.js";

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
    run: async (context) => void (await runUserCode("the handler", () => handler(context))),
  };
}

export interface JobsContext extends BalanceContext {
  logger: Logger;
  takesJobs: boolean;
  leaseMs: number;
  balanceEveryMs: number;
  retentionDays: number;
}

/** Puts the built-in jobs and the user's on a scheduler. It touches no table yet, so a short script is never a node. */
export function startJobs(context: JobsContext): Pick<Jobs, "define"> & Balancing & { close(): Promise<void> } {
  const { database, logger, takesJobs, leaseMs, balanceEveryMs, retentionDays } = context;
  const scheduler = new Scheduler({ database, logger, leaseMs, takesJobs });
  scheduler.add(pruneTask(context, retentionDays));
  scheduler.add(usageTask(context, balanceEveryMs));
  let keepAlive: NodeJS.Timeout | undefined;
  let closed = false;

  const define = (task: Task, field: string, twice: string) => {
    if (closed) throw shutDown();
    if (scheduler.has(task.name)) throw invalid("INVALID_CONFIG", "job", [{ field, message: twice }]);
    scheduler.define(task);
  };
  return {
    close() {
      closed = true;
      return scheduler.close().finally(() => clearInterval(keepAlive));
    },
    define(name, schedule, handler) {
      define(userTask(name, schedule, handler), "name", `${name} is defined already`);
      if (takesJobs) keepAlive ??= setInterval(() => {}, LONGEST_TIMER_MS);
    },
    setLoad: (source, read, options) =>
      define(loadTask(context, balanceEveryMs, { source, read, options }), "source", `${source} has a load function`),
  };
}
