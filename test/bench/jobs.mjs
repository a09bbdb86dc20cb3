// Takeover time and idle load, with a real process for each node, on the default timings.
import { fork } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { createAdmin } from "verimux";
import { runSql } from "../support/sql.mjs";
import { DATABASES, elapsedMs, figure, LABELS, printTable, scoped, scratchDatabase } from "./support.mjs";

const JOBS = 1000;
const IDLE_MS = 10_000;

async function until(holds, everyMs) {
  const deadline = performance.now() + 60_000;
  while (!(await holds())) {
    if (performance.now() > deadline) throw new Error("the nodes did not settle");
    await sleep(everyMs);
  }
}

async function startNode(database, jobs, ran, defer) {
  const child = fork(new URL("jobs-node.mjs", import.meta.url), [database, jobs], { execArgv: [] });
  const exited = once(child, "exit");
  const kill = () => {
    child.kill("SIGKILL");
    return exited;
  };
  defer(kill);
  await once(child, "message");
  let reply;
  child.on("message", (message) => (message.ran ? ran.add(message.ran) : reply(message)));
  const ask = (command) =>
    new Promise((resolve) => {
      reply = resolve;
      child.send(command);
    });
  return { pid: child.pid, kill, ask };
}

/** Each node's statements a second, and its percentage of a core. */
async function idleLoad(nodes) {
  const read = () => Promise.all(nodes.map((node) => node.ask("usage")));
  const before = await read();
  await sleep(IDLE_MS);
  const after = await read();
  const total = (field) => after.reduce((sum, usage, index) => sum + usage[field] - before[index][field], 0);
  return { statements: (total("statements") * 1000) / IDLE_MS, cpu: (total("cpuMs") * 100) / IDLE_MS };
}

async function measure(kind, count, defer) {
  const url = await scratchDatabase(kind, defer);
  const database = new URL(url);
  if (kind !== "sqlite") database.searchParams.set("connection_limit", "1");
  const admin = await createAdmin({ database: url });
  defer(() => admin.close());
  const ran = new Set();
  const nodes = new Map();
  let status;
  const fillUp = async () => {
    while (nodes.size < count) {
      const node = await startNode(database.href, JOBS, ran, defer);
      nodes.set(node.pid, node);
    }
    await until(async () => {
      status = await admin.jobs.status();
      const owned = status.nodes.map(({ jobs }) => jobs.length);
      const even = owned.length === count && Math.max(...owned) - Math.min(...owned) <= 1;
      return even && status.controller && status.jobs.every((job) => job.owner && job.lastRunAt && !job.running);
    }, 200);
  };

  /** From a node's end until the last of its jobs has run elsewhere. They are made due for that. */
  const takeover = async (ofController, end) => {
    await fillUp();
    const { id, pid, jobs } = status.nodes.find((node) => (node.id === status.controller) === ofController);
    await runSql(url, `UPDATE verimux_job SET next_run_at = last_run_at + 1 WHERE owner = '${id}'`);
    ran.clear();
    const ms = await elapsedMs(async () => {
      await end(nodes.get(pid));
      await until(() => jobs.every((job) => ran.has(job)), 5);
    });
    await nodes.get(pid).kill();
    nodes.delete(pid);
    return figure(ms / 1000);
  };

  const bystander = await startNode(database.href, 0, ran, defer);
  await fillUp();
  const [all, without] = await Promise.all([idleLoad([...nodes.values()]), idleLoad([bystander])]);
  return [
    LABELS[kind],
    count,
    await takeover(false, (node) => node.kill()),
    await takeover(true, (node) => node.kill()),
    await takeover(true, (node) => node.ask("close")),
    figure(all.statements),
    `${figure(all.statements / count)} (${figure(without.statements)})`,
    `${figure(all.cpu / count)} (${figure(without.cpu)})`,
  ];
}

export default async function run() {
  const rows = [];
  for (const kind of DATABASES) {
    for (const count of [3, 20]) rows.push(await scoped((defer) => measure(kind, count, defer)));
  }
  printTable(
    `${figure(JOBS)} jobs. Seconds until all of a node's jobs have run elsewhere (targets: 8 after a kill, 2 after ` +
      "close), and idle load. In brackets: a process with jobs: false.",
    [
      "Database",
      "Nodes",
      "Kill follower",
      "Kill controller",
      "close()",
      "Statements/s",
      "per node",
      "% of a core per node",
    ],
    rows,
  );
}
