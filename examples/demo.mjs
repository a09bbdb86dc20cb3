// The main job from end to end: real adapters and real HTTP, to simulated vendors on this machine.
import { rmSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import Table from "cli-table3";
import Libsql from "libsql";
import { alibabaIdentity, createVerifier, tencentIdentity } from "verimux";
import { startAlibaba, startTencent } from "verimux/testing";

// A proxy could not reach the simulated vendors.
process.env.no_proxy = "127.0.0.1";

const FILE = "demo.db";
const PERSON = { product: "id_2", name: "张三", idNumber: "11010519491231002X" };
for (const ending of ["", "-wal", "-shm"]) rmSync(FILE + ending, { force: true });

const [tencent, alibaba] = await Promise.all([startTencent(), startAlibaba()]);
let tell;
const warning = new Promise((resolve) => {
  tell = resolve;
});
const quiet = () => {};
const verifier = await createVerifier({
  database: `file:./${FILE}`,
  providers: { A: tencentIdentity(tencent.options), B: alibabaIdentity(alibaba.options) },
  channels: { demo: { send: (alert) => alert.type === "threshold" && tell(alert) } },
  logger: { debug: quiet, info: quiet, warn: quiet, error: console.error },
});
await verifier.providers.set("A", { unitPrice: "0.30" });
await verifier.providers.set("B", { unitPrice: "0.25" });
await verifier.sources.set("checkout", {
  weights: "A:30,B:90",
  dailyLimit: 1000,
  warnThreshold: 80,
  contactName: "王工",
});

const table = new Table({
  head: ["Step", "Calls", "By A", "By B", "Refused", "Lost", "Used"],
  style: { head: [], border: [], compact: true },
});
let refusal;

async function step(label, calls) {
  const counts = { A: 0, B: 0, refused: 0, lost: 0 };
  for (let call = 0; call < calls; call++) {
    try {
      const { provider } = await verifier.verify({ source: "checkout", ...PERSON });
      counts[provider]++;
    } catch (error) {
      if (error.code === "QUOTA_EXCEEDED") refusal = error;
      counts[error.code === "QUOTA_EXCEEDED" ? "refused" : "lost"]++;
    }
  }
  const share = (count) => `${count} (${Math.round((100 * count) / calls)}%)`;
  const { day } = await verifier.usage.source("checkout");
  table.push([label, calls, share(counts.A), share(counts.B), counts.refused, counts.lost, `${day.used}/${day.limit}`]);
}

/** A busy process holds an allowance of units, so its limited calls go on while another program locks the database. */
async function throughLockedDatabase(calls) {
  await verifier.sources.set("signup", { weights: "A:1,B:1", dailyLimit: 5000 });
  const verify = () => verifier.verify({ source: "signup", ...PERSON });
  for (let call = 0; call < 100; call++) await verify();
  await verifier.usage.source("signup");
  const other = new Libsql(FILE, { timeout: 5000 });
  await setImmediate();
  other.exec("BEGIN IMMEDIATE");
  const ends = await Promise.allSettled(Array.from({ length: calls }, verify));
  other.exec("ROLLBACK");
  other.close();
  const { day } = await verifier.usage.source("signup");
  const answered = ends.filter(({ status }) => status === "fulfilled").length;
  return `${answered} of ${calls} limited calls were answered with the database locked, and ${day.used - 100} were counted.`;
}

await step("Weights A:30,B:90 (25% and 75%)", 600);
await step("Past the 80% threshold", 250);
const locked = await throughLockedDatabase(50);
alibaba.fail(500);
await step("B answers only HTTP 500", 100);
await step("Past the daily limit", 100);

console.log("Vendors A (Tencent's protocol) and B (Alibaba's) are simulated on this machine. Nothing is billed.\n");
console.log(table.toString());
console.log(`\nAlert:   ${(await warning).message}`);
console.log(`Outage:  ${locked}`);
console.log(`Refusal: ${refusal.code}. ${refusal.message}`);
console.log(`\nSee this run in the web console:  node dist/cli/main.js console --database file:./${FILE}`);
await Promise.all([verifier.close(), tencent.close(), alibaba.close()]);
