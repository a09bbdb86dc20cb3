// These statements judge leases by the database's clock, which Prisma's client cannot read.
import { hostname } from "node:os";
import { sqltag as sql } from "@prisma/client/runtime/client";
import { insertRows } from "./bulk.js";
import { databaseNow, type Lease, lock } from "./leases.js";
import type { Session } from "./session.js";

/** The lease row's holder is the controller, for as long as that node's own lease lasts. Its token counts changes. */
const CLUSTER = "jobs";

export interface Cluster {
  controller: string;
  /** Rises with every change of nodes or owners. */
  version: number;
}

/** Held by whoever adds or removes a node or a job, or changes an owner. */
export async function lockCluster(session: Session): Promise<Cluster> {
  const { holder, token } = await lock(session, CLUSTER);
  return { controller: holder, version: token };
}

export async function writeCluster(session: Session, { controller, version }: Cluster): Promise<void> {
  await session.execute(sql`
    UPDATE ${session.dialect.table("lease")} SET holder = ${controller}, token = ${version} WHERE name = ${CLUSTER}`);
}

export interface ClusterState extends Cluster {
  now: number;
  /** When the controller's lease ends, and the first of all nodes' leases; 0 if there is no such node. */
  controllerEnds: number;
  firstEnds: number;
}

/** All that an idle node needs to know, in one row. */
export async function readClusterState(session: Session): Promise<ClusterState> {
  const { dialect } = session;
  const nodes = dialect.table("node");
  const [[controller = "", ...numbers] = []] = await session.query(sql`
    SELECT holder, token, ${dialect.now}, (SELECT n.expires_at FROM ${nodes} n WHERE n.id = holder),
      (SELECT min(n.expires_at) FROM ${nodes} n)
    FROM ${dialect.table("lease")} WHERE name = ${CLUSTER}`);
  const [version = 0, now = 0, controllerEnds = 0, firstEnds = 0] = numbers.map(Number);
  return { controller: String(controller), version, now, controllerEnds, firstEnds };
}

const NODE = {
  id: "text",
  host: "text",
  pid: "integer",
  started_at: "integer",
  seen_at: "integer",
  expires_at: "integer",
  defines: "text",
} as const;

/** A node's row is its lease, and its id is the lease's holder. */
export async function addNode(session: Session, { holder, ms }: Lease): Promise<void> {
  const now = await databaseNow(session);
  const row = [holder, hostname(), process.pid, now, now, now + ms, "[]"];
  await insertRows(session, "node", NODE, [row], { key: ["id"] });
}

/** False if the lease has run out. It is never revived, since the node's jobs may have gone to others. */
export async function renewNode(session: Session, { holder, ms }: Lease): Promise<boolean> {
  const { now, table } = session.dialect;
  const changed = await session.execute(sql`
    UPDATE ${table("node")} SET seen_at = ${now}, expires_at = ${now} + ${ms}
    WHERE id = ${holder} AND expires_at > ${now}`);
  return changed > 0;
}

export async function setDefines(session: Session, id: string, names: readonly string[]): Promise<void> {
  const nodes = session.dialect.table("node");
  await session.execute(sql`UPDATE ${nodes} SET defines = ${JSON.stringify(names)} WHERE id = ${id}`);
}

/** Removes the nodes whose leases have run out, and the one that is `leaving`. */
export async function removeNodes(session: Session, leaving = ""): Promise<void> {
  const { now, table } = session.dialect;
  await session.execute(sql`DELETE FROM ${table("node")} WHERE expires_at <= ${now} OR id = ${leaving}`);
}

/** The names of the jobs that each node can run, oldest node first. */
export async function readDefines(session: Session): Promise<Map<string, string[]>> {
  const rows = await session.query(sql`
    SELECT id, defines FROM ${session.dialect.table("node")} ORDER BY started_at, id`);
  return new Map(rows.map(([id, names]) => [String(id), JSON.parse(String(names))]));
}

/** Oldest first. */
export async function readLiveNodes(session: Session) {
  const rows = await session.models.node.findMany({
    where: { expiresAt: { gt: await databaseNow(session) } },
    orderBy: [{ startedAt: "asc" }, { id: "asc" }],
  });
  return rows.map(({ id, host, pid, startedAt, seenAt }) => {
    return { id, host, pid, startedAt: new Date(Number(startedAt)), seenAt: new Date(Number(seenAt)) };
  });
}
