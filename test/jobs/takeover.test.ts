import { execFileSync } from "node:child_process";
import Libsql from "libsql";
import { describe, expect, it } from "vitest";
import { DATABASES } from "../support/databases.js";
import { eventually } from "../support/verifier.js";
import { movedBetween, SIX, startFleet, violations } from "./fleet.js";

/** Every run overruns its interval, so a move always finds one under way, and one job always throws. */
const QUICK = { jobLeaseMs: 2000, everyMs: 300, runMs: 500, stopMs: 150, failing: "c" };

async function startThree(kind, settings) {
  const fleet = await startFleet(kind, settings);
  await Promise.all([fleet.join(), fleet.join(), fleet.join()]);
  return { fleet, first: await fleet.settled([2, 2, 2]) };
}

const controllerOf = ({ nodes, controller }) => nodes.find(({ id }) => id === controller);
const followerOf = ({ nodes, controller }) => nodes.find(({ id }) => id !== controller);

/** Ends a node, and checks that its jobs, and no others, go on with the other two. */
async function remove(fleet, before, node, how) {
  const from = fleet.events().length;
  const host = fleet.hostOf(node);
  if (how === "close") {
    await host.ask({ close: "only" });
    // Nothing is left to time: the jobs have their new owners when close() resolves.
    expect((await fleet.status()).nodes.map(({ jobs }) => jobs.length)).toEqual([3, 3]);
  } else {
    await host.kill();
    fleet.noteGone(node.pid);
  }
  const after = await fleet.settled([3, 3]);
  expect(movedBetween(before, after)).toEqual(node.jobs);
  await fleet.ranOn(after.nodes, node.jobs, from);
  return after;
}

async function add(fleet, before) {
  const { pid } = await fleet.join();
  const after = await fleet.settled([2, 2, 2]);
  const newcomer = after.nodes.find((node) => node.pid === pid);
  expect(movedBetween(before, after)).toEqual(newcomer.jobs);
  expect(after.controller).toBe(before.controller);
  await fleet.ranOn([newcomer], newcomer.jobs, 0);
  return after;
}

/** On SQLite a process frozen with the write lock stops all others, so it is frozen while the test has the lock. */
async function freeze({ database }, host) {
  const file = database.kind === "sqlite" ? new Libsql(database.url.slice("file:".length), { timeout: 5000 }) : null;
  file?.exec("BEGIN IMMEDIATE");
  host.signal("SIGSTOP");
  await eventually(() =>
    expect(execFileSync("ps", ["-o", "state=", "-p", `${host.pid}`], { encoding: "utf8" })).toMatch(/^T/),
  );
  file?.exec("ROLLBACK");
  file?.close();
}

describe.each(DATABASES)("processes on %s", (kind) => {
  it("move the fewest jobs as they are killed, join, close and freeze", { timeout: 120_000 }, async () => {
    const { fleet, first } = await startThree(kind, QUICK);
    expect(first.builtIn.map(({ name }) => name)).toEqual(["verimux:balance", "verimux:prune"]);

    let status = await remove(fleet, first, followerOf(first), "kill");
    expect(status.controller).toBe(first.controller);
    status = await add(fleet, status);
    status = await remove(fleet, status, controllerOf(status), "kill");
    expect(status.controller).not.toBe(first.controller);
    status = await add(fleet, status);

    const sleeper = controllerOf(status);
    await freeze(fleet, fleet.hostOf(sleeper));
    fleet.noteGone(sleeper.pid);
    const frozenAt = fleet.events().length;
    const without = await fleet.settled([3, 3]);
    expect(movedBetween(status, without)).toEqual(sleeper.jobs);
    await fleet.ranOn(without.nodes, sleeper.jobs, frozenAt);
    fleet.hostOf(sleeper).signal("SIGCONT");
    // It comes back as a new node. Whatever it started with an old token would be a violation.
    status = await fleet.settled([2, 2, 2]);
    const woken = status.nodes.find(({ pid }) => pid === sleeper.pid);
    expect(woken.id).not.toBe(sleeper.id);
    await fleet.ranOn([woken], woken.jobs, frozenAt);

    await remove(fleet, status, controllerOf(status), "close");
    await eventually(async () => {
      const errors = (await fleet.status()).jobs.map(({ lastError }) => lastError);
      expect(errors).toEqual([null, null, expect.stringContaining("threw RangeError"), null, null, null]);
    });
    const events = fleet.events();
    expect(violations(events)).toEqual([]);
    expect(events.some(({ aborted }) => aborted)).toBe(true);
    for (const job of SIX) {
      const phases = events.filter((event) => event.job === job).map(({ dueAt }) => dueAt % QUICK.everyMs);
      expect(new Set(phases).size, `${job} kept its schedule`).toBe(1);
    }
  });
});

it("on the defaults, takes over from a killed controller without repeating its runs", { timeout: 60_000 }, async () => {
  const { fleet, first } = await startThree(DATABASES.at(-1), { everyMs: 3_600_000, runMs: 0 });
  await eventually(async () => {
    expect((await fleet.status()).jobs.filter(({ lastRunAt }) => lastRunAt)).toHaveLength(6);
  });
  const before = await fleet.status();
  const [{ lease }] = await fleet.database.sql("SELECT max(expires_at - seen_at) AS lease FROM verimux_node");
  expect(Number(lease)).toBeCloseTo(5000, -2);
  await fleet.hostOf(controllerOf(first)).kill();
  const after = await fleet.settled([3, 3]);
  expect(movedBetween(first, after)).toEqual(controllerOf(first).jobs);
  const times = ({ jobs }) => jobs.map(({ lastRunAt, nextRunAt }) => ({ lastRunAt, nextRunAt }));
  // Closing makes each node store whatever it has started.
  for (const node of after.nodes) await fleet.hostOf(node).ask({ close: "only" });
  expect(times(await fleet.status())).toEqual(times(before));
  expect(fleet.events().filter(({ event }) => event === "start")).toHaveLength(6);
});
