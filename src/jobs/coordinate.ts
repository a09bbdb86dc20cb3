import { type Allotment, addJobs, handOver, readJobs, type StoredJob, writeAllotments } from "../store/jobs.js";
import {
  addNode,
  lockCluster,
  type NewNode,
  readDefines,
  readPulse,
  removeNodes,
  renewNode,
  setDefines,
  writeCluster,
} from "../store/nodes.js";
import type { Session } from "../store/session.js";
import { allot } from "./allot.js";
import { isBuiltIn } from "./types.js";

/** What a node has to tell the others. */
export interface News {
  joining?: boolean;
  leaving?: boolean;
  /** A node that is closing does not wait for the controller to find its jobs new owners. */
  closing?: boolean;
  /** All that it can run, if that has changed. */
  defines?: readonly { name: string; schedule: string }[];
  /** Jobs that have an heir and no longer run here. */
  stopped?: readonly string[];
}

/** A job with a live owner only gets an heir: the owner must stop it first. */
function plan(defines: Map<string, Set<string>>, jobs: StoredJob[], token: number): Allotment[] {
  const placed = jobs
    .toSorted((a, b) => Number(b.running) - Number(a.running))
    .map(({ name, owner, heir }) => ({ name, node: heir !== null && defines.has(heir) ? heir : owner }));
  const targets = new Map(
    [false, true].flatMap((builtIn) => {
      const pool = placed.filter(({ name }) => isBuiltIn(name) === builtIn);
      return [...allot(defines, pool)];
    }),
  );
  return jobs.flatMap((job) => {
    const target = targets.get(job.name) ?? null;
    if (job.owner === null || !defines.has(job.owner)) {
      return job.owner === target ? [] : { ...job, owner: target, heir: null, token };
    }
    const heir = target === job.owner ? null : target;
    return job.heir === heir ? [] : { ...job, heir };
  });
}

/**
 * One transaction: tells the news, drops dead nodes, takes over from a dead controller, and as the controller allots
 * the jobs. Resolves to the cluster's new version, or to nothing if this node's lease has run out.
 */
export async function coordinate(session: Session, node: NewNode, news: News): Promise<number | undefined> {
  const version = (await lockCluster(session)).version + 1;
  if (news.joining) await addNode(session, node);
  if (!(await renewNode(session, node))) return undefined;
  if (news.defines) {
    await addJobs(session, news.defines);
    const names = news.defines.map(({ name }) => name);
    await setDefines(session, node.id, names);
  }
  if (news.stopped?.length) await handOver(session, node.id, news.stopped, version);
  await removeNodes(session, news.leaving ? node.id : undefined);

  const pulse = await readPulse(session);
  const controller = pulse.controllerEnds > 0 ? pulse.controller : node.id;
  if (controller === node.id || news.closing) {
    const defines = new Map(Array.from(await readDefines(session), ([id, names]) => [id, new Set(names)]));
    await writeAllotments(session, plan(defines, await readJobs(session), version));
  }
  await writeCluster(session, { controller, version });
  return version;
}
