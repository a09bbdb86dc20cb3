import { setTimeout as sleep } from "node:timers/promises";
import { expect, it } from "vitest";
import { seeded } from "../bench/selection.mjs";
import { DATABASES } from "../support/databases.js";
import { eventually } from "../support/verifier.js";
import { startFleet, startHost, violations } from "./fleet.js";

const JOBS = Array.from({ length: 12 }, (_, index) => `job-${index}`);
const SETTINGS = { jobs: JOBS, jobLeaseMs: 1500, everyMs: 500, runMs: 400, stopMs: 30 };

// Starting a process is dear, so each holds several nodes, and each node is on every database. A kill takes them all.
it("ends balanced, with no overlapping run, after 200 random joins, leaves and kills", {
  timeout: 240_000,
}, async () => {
  const random = seeded(6);
  const pick = (items) => items[Math.floor(random() * items.length)];
  const fleets = [];
  for (const kind of DATABASES) fleets.push(await startFleet(kind, SETTINGS));
  const hosts = await Promise.all([startHost(), startHost(), startHost()]);
  let spare = startHost();
  let nodes = [];
  const counts = { join: 0, leave: 0, kill: 0 };

  for (let step = 0; step < 200; step++) {
    const roll = random();
    const action = nodes.length < 3 || (roll < 0.55 && nodes.length < 7) ? "join" : roll < 0.86 ? "leave" : "kill";
    counts[action]++;
    if (action === "join") {
      const node = { host: pick(hosts), step };
      await Promise.all(fleets.map((fleet, index) => fleet.open(node.host, `${step}/${index}`)));
      nodes.push(node);
    } else if (action === "leave") {
      const node = pick(nodes);
      await Promise.all(fleets.map((_, index) => node.host.ask({ close: `${node.step}/${index}` })));
      nodes = nodes.filter((other) => other !== node);
    } else {
      const { host } = pick(nodes);
      await host.kill();
      for (const fleet of fleets) fleet.noteGone(host.pid);
      nodes = nodes.filter((node) => node.host !== host);
      hosts[hosts.indexOf(host)] = await spare;
      spare = startHost();
    }
    await sleep(random() * 120);
  }
  await spare;

  expect(Math.min(...Object.values(counts))).toBeGreaterThan(10);
  const even = nodes.map((_, index) => Math.floor((JOBS.length + index) / nodes.length));
  for (const fleet of fleets) {
    const from = fleet.events().length;
    await eventually(async () => {
      const { nodes: live } = await fleet.status();
      expect(live.map(({ pid }) => pid).sort()).toEqual(nodes.map(({ host }) => host.pid).sort());
    });
    await fleet.ranOn((await fleet.settled(even)).nodes, JOBS, from);
    const events = fleet.events();
    expect(violations(events)).toEqual([]);
    // The jobs did run, and on many owners, while all this went on.
    expect(new Set(events.map(({ job, token }) => `${job}/${token}`)).size).toBeGreaterThan(40);
  }
});
