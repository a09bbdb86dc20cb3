import { type Assignment, addJobs, handOver, readJobs, type StoredJob, writeAssignments } from "../store/jobs.js";
import type { Lease } from "../store/leases.js";
import {
  addNode,
  lockCluster,
  readClusterState,
  readDefines,
  removeNodes,
  renewNode,
  setDefines,
  writeCluster,
} from "../store/nodes.js";
import type { Session } from "../store/session.js";
import { assignJobs } from "./assign.js";
import { isBuiltIn } from "./types.js";

/** What a node has to tell the others. */
export interface NodeChanges {
  joining?: boolean;
  leaving?: boolean;
  /** A node that is closing does not wait for the controller to find its jobs new owners. */
  closing?: boolean;
  /** All that it can run, if that has changed. */
  defines?: readonly { name: string; schedule: string }[];
  /** Jobs that have a next owner and no longer run here. */
  stopped?: readonly string[];
}

/** A job with a live owner only gets a next owner: the owner must stop it first. */
function plan(defines: Map<string, Set<string>>, jobs: StoredJob[], token: number): Assignment[] {
  const placed = jobs
    .toSorted((a, b) => Number(b.running) - Number(a.running))
    .map(({ name, owner, nextOwner }) => ({
      name,
      node: nextOwner !== null && defines.has(nextOwner) ? nextOwner : owner,
    }));
  const targets = new Map(
    [false, true].flatMap((builtIn) => {
      const pool = placed.filter(({ name }) => isBuiltIn(name) === builtIn);
      return [...assignJobs(defines, pool)];
    }),
  );
  return jobs.flatMap((job) => {
    const target = targets.get(job.name) ?? null;
    if (job.owner === null || !defines.has(job.owner)) {
      return job.owner === target ? [] : { ...job, owner: target, nextOwner: null, token };
    }
    const nextOwner = target === job.owner ? null : target;
    return job.nextOwner === nextOwner ? [] : { ...job, nextOwner };
  });
}

/**
 * One transaction: stores the changes, drops dead nodes, takes over from a dead controller, and as the controller
 * assigns the jobs. Resolves to the cluster's new version, or to nothing if this node's lease has run out.
 */
export async function coordinate(session: Session, lease: Lease, changes: NodeChanges): Promise<number | undefined> {
  const version = (await lockCluster(session)).version + 1;
  if (changes.joining) await addNode(session, lease);
  if (!(await renewNode(session, lease))) return undefined;
  if (changes.defines) {
    await addJobs(session, changes.defines);
    const names = changes.defines.map(({ name }) => name);
    await setDefines(session, lease.holder, names);
  }
  if (changes.stopped?.length) await handOver(session, lease.holder, changes.stopped, version);
  await removeNodes(session, changes.leaving ? lease.holder : undefined);

  const cluster = await readClusterState(session);
  const controller = cluster.controllerEnds > 0 ? cluster.controller : lease.holder;
  if (controller === lease.holder || changes.closing) {
    const defines = new Map(Array.from(await readDefines(session), ([id, names]) => [id, new Set(names)]));
    await writeAssignments(session, plan(defines, await readJobs(session), version));
  }
  await writeCluster(session, { controller, version });
  return version;
}
