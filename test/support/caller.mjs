// A process whose adapter writes down each request as it leaves, driven by callers.ts.
import { writeSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { createVerifier } from "verimux";

const { database, answerMs = 0, sendsAfterMs = 0 } = JSON.parse(process.argv[2]);
const REQUEST = { source: "shop", name: "张三", idNumber: "11010519491231002X" };
// Written at once, so that a kill loses none. All processes of a machine share this clock.
const note = (event) => writeSync(1, `${JSON.stringify({ event, at: Number(process.hrtime.bigint()) / 1e6 })}\n`);

const A = {
  async call() {
    if (sendsAfterMs) await sleep(sendsAfterMs, note("reached"));
    note("sent");
    await sleep(answerMs);
    return { outcome: "match" };
  },
};
const quiet = () => {};
const logger = { debug: quiet, info: quiet, warn: quiet, error: quiet };
const verifier = await createVerifier({ database, providers: { A }, secret: "shared", logger });
const call = (options) => verifier.verify(REQUEST, options).catch(({ code }) => ({ code }));

process.on("message", async ({ count, options, perSecond }) => {
  if (perSecond) setInterval(call, 1000 / perSecond);
  else process.send(await Promise.all(Array.from({ length: count }, () => call(options))));
});
process.send("ready");
