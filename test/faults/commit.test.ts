import { expect, test } from "vitest";
import { describeServers, freshDatabase } from "../support/databases.js";
import { arrange, sharedWorkers } from "../support/processes.js";
import { COMMITS, startProxy } from "../support/proxy.js";
import { eventually } from "../support/verifier.js";

const FAULTS = ["request lost", "reply lost", "request held", "reply held"];
const workers = sharedWorkers(FAULTS.length);

/** One call meets the fault at one kind of commit, in a process and under rows of its own. */
async function meet(database, { admin, vendors, used }, commit, fault, name) {
  const vendor = vendors[name];
  const proxy = await startProxy(database.url);
  const worker = await workers.open(FAULTS.indexOf(fault), proxy.url, { vendors: { [name]: vendor } });
  let answers = 0;
  const call = async (count = 1) => {
    const { ends, slowestFailureMs } = await worker.call({ source: name, count });
    answers += ends.match ?? 0;
    return { ends, slowestFailureMs };
  };
  const settled = () =>
    eventually(async () => {
      const [row] = await admin.usage.report({ provider: name, by: [] });
      expect(row, name).toMatchObject({ calls: vendor.hits, billed: answers, counted: answers });
      expect(await used("source", name), name).toBe(answers);
    });

  // The fifth call crosses the threshold, which takes the locks.
  await call(commit === "locked" ? 4 : 2);
  await settled();
  if (commit === "refund") vendor.fail("unauthorized");
  const trapped = proxy.trap(COMMITS[commit], fault);
  const { ends, slowestFailureMs } = await call();
  const link = await trapped;
  expect(slowestFailureMs, name).toBeLessThan(1000);
  if (commit === "ledger") expect(ends, name).toEqual({ match: 1 });

  // What was held arrives only once the process has given it up and put things right.
  await eventually(() => expect(link.client.destroyed || link.client.readableEnded, name).toBe(true));
  if (commit === "refund") {
    vendor.heal();
    await admin.providers.set(name, { contactName: "edited, which frees it" });
  }
  const before = answers;
  await eventually(async () => expect((await call()) && answers, name).toBeGreaterThan(before));
  await settled();
  proxy.deliver();
  await link.serverDone;

  await call(12);
  const logged = await worker.ask("logged");
  await worker.close();
  await settled();
  expect([answers, vendor.hits], name).toEqual([10, commit === "refund" ? 11 : 10]);
  expect(await admin.usage.ledger({ provider: name }), name).toHaveLength(vendor.hits);
  const alerts = await admin.alerts.list({ scope: "source", name });
  expect(
    alerts.map(({ type }) => type),
    name,
  ).toEqual(["exhausted", "threshold"]);
  expect(logged, name).toEqual(expect.arrayContaining(alerts.map(({ message }) => message)));
}

describeServers("a commit in doubt on %s", (kind) => {
  test.each(Object.keys(COMMITS))("counts once if its request or reply is lost or late: %s", async (commit) => {
    const database = await freshDatabase(kind);
    const names = FAULTS.map((fault) => fault.replace(" ", "-"));
    const byName = (fields) => Object.fromEntries(names.map((name) => [name, fields(name)]));
    const arranged = await arrange(database, {
      providers: byName(() => ({})),
      sources: byName((name) => ({ weights: `${name}:1`, dailyLimit: 10, warnThreshold: 50 })),
    });
    await Promise.all(FAULTS.map((fault, index) => meet(database, arranged, commit, fault, names[index])));
  });
});
