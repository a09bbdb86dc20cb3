import { fork } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createAdmin } from "verimux";
import { expect, onTestFinished } from "vitest";
import { freshDatabase, temporaryFolder } from "../support/databases.js";
import { eventually, recordingLogger } from "../support/verifier.js";

export const SIX = ["a", "b", "c", "d", "e", "f"];

/** A real process, killed when the test ends. */
export async function startHost() {
  const child = fork(new URL("./host.mjs", import.meta.url), { execArgv: [] });
  const exited = once(child, "exit");
  const kill = () => {
    child.kill("SIGKILL");
    return exited;
  };
  onTestFinished(async () => void (await kill()));
  await once(child, "message");
  const waiting = new Map();
  child.on("message", (id) => waiting.get(id)());
  const ask = (command) =>
    new Promise((resolve) => {
      const id = waiting.size;
      waiting.set(id, resolve);
      child.send({ id, ...command });
    });
  return { pid: child.pid, ask, kill, signal: (name) => child.kill(name) };
}

/** A fresh database, the log of the runs on it, and an admin to watch it with. */
export async function startFleet(kind, settings) {
  const database = await freshDatabase(kind);
  const url = new URL(database.url);
  if (kind !== "sqlite") url.searchParams.set("connection_limit", "1");
  const log = join(temporaryFolder(), "runs");
  writeFileSync(log, "");
  const admin = await createAdmin({ database: url.href, logger: recordingLogger() });
  onTestFinished(() => admin.close());
  const hosts = new Map();

  const fleet = {
    database,
    status: () => admin.jobs.status(),
    /** In the order in which they happened. */
    events: () =>
      readFileSync(log, "utf8")
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line)),
    /** From here on, the runs that this process has under way no longer count. */
    noteGone: (pid) => appendFileSync(log, `${JSON.stringify({ event: "gone", pid })}\n`),
    open: (host, key, own) => host.ask({ key, log, database: url.href, jobs: SIX, ...settings, ...own }),
    /** One more process, with one node. */
    async join(own) {
      const host = await startHost();
      hosts.set(host.pid, host);
      await fleet.open(host, "only", own);
      return host;
    },
    hostOf: (node) => hosts.get(node.pid),
    /** Waits until the nodes own these numbers of jobs, and there is a controller. */
    settled: (counts) =>
      eventually(async () => {
        const status = await fleet.status();
        expect(status.nodes.map(({ jobs }) => jobs.length).sort()).toEqual(counts);
        expect(status.controller).not.toBeNull();
        return status;
      }, 20_000),
    /** Waits until each of these jobs has been started by one of `nodes` since the `from`th event. */
    ranOn: (nodes, jobs, from) =>
      eventually(() => {
        const pids = nodes.map(({ pid }) => pid);
        const starts = fleet
          .events()
          .filter(({ event, pid }, at) => at >= from && event === "start" && pids.includes(pid));
        expect(starts.map(({ job }) => job)).toEqual(expect.arrayContaining(jobs));
      }, 20_000),
  };
  return fleet;
}

/** The jobs whose owners differ. */
export const movedBetween = (before, after) =>
  after.jobs.filter(({ owner }, index) => owner !== before.jobs[index].owner).map(({ name }) => name);

/** Each run that began during another, went back in token or due time, or shared its token with another node. */
export function violations(events) {
  const found = [];
  const last = new Map();
  for (const event of events) {
    const previous = last.get(event.job);
    const sameNode = previous?.pid === event.pid && previous?.key === event.key;
    if (event.event === "gone") {
      for (const run of last.values()) if (run.pid === event.pid) run.over = true;
    } else if (event.event === "end") {
      if (sameNode) previous.over = true;
    } else {
      const tokenRose = sameNode ? event.token >= previous?.token : event.token > previous?.token;
      if (previous && !(previous.over && tokenRose && event.dueAt > previous.dueAt)) found.push({ previous, event });
      last.set(event.job, { ...event });
    }
  }
  return found;
}
