import { type Globals, withAdmin } from "../context.js";
import { percent, present, sayTable } from "../output.js";
import { columnOf } from "../rows/fields.js";
import { existingRow } from "../rows/table.js";
import { say } from "../text.js";

const REFUSALS = {
  SOURCE_CLOSED: "the source is closed",
  QUOTA_EXCEEDED: "the source has reached its limit",
  NO_PROVIDER: "no provider can take it",
};

export async function explain(options: Globals & { stickyKey?: string }, source: string): Promise<void> {
  const explanation = await withAdmin(options, async (admin) => {
    await existingRow(admin, "source", source);
    return admin.explain(source, { stickyKey: options.stickyKey });
  });
  present(options, explanation, () => {
    const { strategy, weights, effectiveWeights, refusal, next, providers, issues } = explanation;
    say(`${source}: ${strategy}, ${weights}${effectiveWeights === weights ? "" : `, balanced to ${effectiveWeights}`}`);
    if (refusal) say(`The next call would be refused with ${refusal}: ${REFUSALS[refusal]}.`);
    // Otherwise whose turn it is depends on the process that is asked.
    else if (next && options.stickyKey !== undefined) say(`Calls with this key go to ${next}.`);
    say(...issues.map(({ field, message }) => `Invalid ${columnOf(field)}: ${message}`), "");
    const cells = providers.map(({ provider, tier, weight, share, reason }) => [
      provider,
      tier,
      weight,
      percent(share),
      reason,
    ]);
    sayTable(["provider", "tier", "weight", "share", "why none"], cells, "It names no provider.");
    say("", "This is what the database knows. Each process also avoids providers that it has seen fail.");
  });
}

export async function jobs(options: Globals): Promise<void> {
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
      job.schedule,
      job.owner,
      job.running,
      job.lastRunAt,
      job.nextRunAt,
      job.lastError,
    ]);
    sayTable(["job", "schedule", "owner", "running", "last run", "next run", "error"], cells, "There are no jobs.");
  });
}
