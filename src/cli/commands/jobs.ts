import type { Command } from "commander";
import { type Globals, withAdmin } from "../context.js";
import { action, addCommand } from "../options.js";
import { present, sayTable } from "../output.js";
import { say } from "../text.js";

async function jobs(options: Globals): Promise<void> {
  const status = await withAdmin(options, (admin) => admin.jobs.status());
  present(options, status, () => {
    const nodes = status.nodes.map(({ id, host, pid, startedAt, seenAt, jobs }) => [
      id,
      host,
      String(pid),
      id === status.controller,
      startedAt,
      seenAt,
      jobs.length,
    ]);
    sayTable(["node", "host", "pid", "controller", "started", "seen", "jobs"], nodes, "No process is taking jobs.");
    say("");
    const cells = [...status.jobs, ...status.builtIn].map((job) => [
      job.name,
      job.description,
      job.owner,
      job.running,
      job.lastRunAt,
      job.nextRunAt,
      job.lastError,
    ]);
    sayTable(["job", "schedule", "owner", "running", "last run", "next run", "error"], cells, "There are no jobs.");
  });
}

export function addJobsCommand(program: Command): void {
  addCommand(program, "jobs", "the running processes and their background jobs").action(action(jobs));
}
