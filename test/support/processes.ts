import { fork } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { createAdmin } from "verimux";
import { startTencent } from "verimux/testing";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { WEBHOOK_SECRET } from "./channel-servers.js";
import { recordingLogger } from "./verifier.js";

/** Every clock here starts at noon in the default zone, so that no test meets a real midnight. */
export const CLOCK_OFFSET_MS = Date.parse("2027-03-10T04:00:00Z") - Date.now();

export const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));

/** A child process that has loaded verimux and opened nothing. `ask` runs one of the commands in worker.mjs. */
export async function spawnWorker(atEnd = onTestFinished) {
  const child = fork(new URL("worker.mjs", import.meta.url), [String(CLOCK_OFFSET_MS)], {
    execArgv: ["--expose-gc"],
    stdio: ["ignore", "inherit", "pipe", "ipc"],
  });
  const ended = Promise.all([once(child, "exit"), text(child.stderr)]).then(([[code], stderr]) => ({ code, stderr }));
  const waiting = new Map();
  child.on("message", ({ id, result }) => waiting.get(id)(result));
  const reply = (id) =>
    new Promise((resolve, reject) => {
      waiting.set(id, resolve);
      // What a killed worker was asked stays unanswered.
      ended.then(({ code, stderr }) => child.killed || reject(new Error(`the worker ended with ${code}: ${stderr}`)));
    });
  const worker = {
    pid: child.pid,
    ask(command, argument) {
      const id = waiting.size;
      child.send({ id, command, argument });
      return reply(id);
    },
    call: (options = {}) => worker.ask("call", options),
    open: (url, { vendors = {}, stubs, hook, options } = {}) =>
      worker.ask("open", {
        database: url,
        vendors: Object.fromEntries(Object.entries(vendors).map(([name, vendor]) => [name, vendor.options])),
        stubs,
        options,
        hook: hook && { url: hook.url, secret: WEBHOOK_SECRET },
      }),
    /** Lets it run out of work, as a script does at its last line. It must end cleanly, by itself. */
    async leave() {
      child.disconnect();
      expect(await ended).toEqual({ code: 0, stderr: "" });
    },
    close: () => worker.ask("close").then(worker.leave),
    async kill() {
      child.kill("SIGKILL");
      await ended;
    },
  };
  atEnd(worker.kill);
  await reply(0);
  return worker;
}

/** A child process with a verifier: `vendors` are local ones, `stubs` answer in the child, `hook` gets its alerts. */
export async function startWorker(url, options) {
  const worker = await spawnWorker();
  await worker.open(url, options);
  return worker;
}

/**
 * Processes that the tests of one file take turns with, since starting them costs more than most tests. `open` gives
 * one of them a new verifier, until the test ends.
 */
export function sharedWorkers(count) {
  const kills = [];
  let workers;
  beforeAll(async () => {
    workers = await times(count, () => spawnWorker((kill) => kills.push(kill)));
  });
  afterAll(() => Promise.all(kills.map((kill) => kill())));
  const open = async (index, url, options) => {
    const close = () => workers[index].ask("close");
    onTestFinished(close);
    await workers[index].open(url, options);
    return { ...workers[index], close };
  };
  return { open, openAll: (url, options) => times(count, (index) => open(index, url, options)) };
}

/** Adds up how several workers' calls ended. */
export function totalEnds(results) {
  const total = {};
  for (const { ends } of results)
    for (const [end, count] of Object.entries(ends)) total[end] = (total[end] ?? 0) + count;
  return total;
}

/** Creates the rows, and a local vendor for each provider. The admin, in this process, reads what the workers store. */
export async function arrange(database, { providers = { A: {} }, sources }) {
  const now = () => Date.now() + CLOCK_OFFSET_MS;
  const admin = await createAdmin({ database: database.url, logger: recordingLogger(), now });
  onTestFinished(() => admin.close());
  const vendors = {};
  for (const [name, fields] of Object.entries(providers)) {
    vendors[name] = await startTencent();
    onTestFinished(() => vendors[name].close());
    // A busy machine must not turn an answer into a timeout.
    await admin.providers.set(name, { timeoutMs: 10_000, ...fields });
  }
  for (const [name, fields] of Object.entries(sources)) await admin.sources.set(name, fields);
  const used = async (scope, name) => (await admin.usage[scope](name)).day.used;
  return { admin, vendors, used };
}
