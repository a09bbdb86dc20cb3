// A process that opens and closes nodes on command, and notes each run of their jobs in a file that all hosts share.
import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { createVerifier } from "verimux";

const quiet = () => {};
const logger = { debug: quiet, info: quiet, warn: quiet, error: quiet };
const nodes = new Map();

/** A run takes `runMs`, or until its signal, and then `stopMs` more. The job named `failing` then throws. */
async function open({ key, log, jobs, everyMs, runMs, stopMs = 0, failing, ...options }) {
  const verifier = await createVerifier({ providers: {}, logger, ...options });
  nodes.set(key, verifier);
  for (const job of jobs) {
    verifier.jobs.define(job, { everyMs }, async ({ signal, token, dueAt }) => {
      const note = (event) => {
        const entry = { event, job, key, pid: process.pid, token, dueAt: dueAt.getTime(), aborted: signal.aborted };
        appendFileSync(log, `${JSON.stringify(entry)}\n`);
      };
      note("start");
      await sleep(runMs, undefined, { signal }).catch(() => sleep(stopMs));
      note("end");
      if (job === failing) throw new RangeError("always");
    });
  }
}

process.on("message", async ({ id, close, ...node }) => {
  await (close ? nodes.get(close).close() : open(node));
  process.send(id);
});
process.on("disconnect", () => process.exit());
process.send("ready");
