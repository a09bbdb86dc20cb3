import { line } from "../config/schemas.js";
import { VerimuxError } from "../errors.js";
import type { Database } from "../store/database.js";
import { BRIEF } from "../store/database.js";
import { deleteJob, readJobs } from "../store/jobs.js";
import { lockCluster, readClusterState, readDefines, readLiveNodes } from "../store/nodes.js";
import type { Session } from "../store/session.js";
import { dateOf } from "../time.js";
import { parseConfig } from "../validate.js";
import { describeSchedule } from "./schedule.js";
import { isBuiltIn, type JobStatus, type JobsAdmin, type JobsStatus } from "./types.js";

async function readStatus(session: Session): Promise<JobsStatus> {
  const { controller } = await readClusterState(session);
  const stored = await readJobs(session);
  const nodes = (await readLiveNodes(session)).map((node) => ({ ...node, jobs: [] as string[] }));
  const live = new Map<string | null, (typeof nodes)[number]>(nodes.map((node) => [node.id, node]));
  const status: JobsStatus = { controller: live.get(controller)?.id ?? null, nodes, jobs: [], builtIn: [] };
  for (const { name, schedule, owner, running, lastRunAt, nextRunAt, lastError } of stored) {
    const node = live.get(owner);
    const job: JobStatus = {
      name,
      schedule,
      ...describeSchedule(schedule),
      owner: node?.id ?? null,
      running: running && node !== undefined,
      lastRunAt: dateOf(lastRunAt),
      nextRunAt: dateOf(nextRunAt),
      lastError,
    };
    if (isBuiltIn(name)) {
      status.builtIn.push(job);
    } else {
      status.jobs.push(job);
      node?.jobs.push(name);
    }
  }
  return status;
}

async function removeJob(session: Session, name: string): Promise<boolean> {
  await lockCluster(session);
  const defines = await readDefines(session);
  const user = (await readLiveNodes(session)).find(({ id }) => defines.get(id)?.includes(name));
  if (!user) return deleteJob(session, name);
  throw new VerimuxError("CONFLICT", `The job ${name} is still defined by process ${user.pid} on ${user.host}.`);
}

// MySQL ignores trailing spaces when it compares, and would remove the job that has none.
const storedName = line(191).refine((name) => !name.endsWith(" "), "cannot end with a space");

export function createJobsAdmin(database: Database): JobsAdmin {
  return {
    status: () => database.read(readStatus),
    async remove(given) {
      const name = parseConfig(storedName, given, "job name");
      return database.write((session) => removeJob(session, name), { ...BRIEF, background: false });
    },
  };
}
