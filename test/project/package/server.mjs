// A user's program, run as it is and from bundles, on each database URL that it is given.
import { createVerifier, tencentIdentity } from "verimux";
import { createConsole } from "verimux/console";
import { createGateway } from "verimux/gateway";
import { startTencent } from "verimux/testing";

async function use(database) {
  const vendor = await startTencent();
  const verifier = await createVerifier({ database, providers: { A: tencentIdentity(vendor.options) } });
  await verifier.sources.set("shop", { weights: "A:1", dailyLimit: 10 });
  const { outcome } = await verifier.verify({ source: "shop", name: "张三", idNumber: "11010519491231002X" });
  // Prisma's query compiler is loaded for this.
  const changes = (await verifier.sources.history("shop")).length;
  const page = await createConsole(verifier).fetch(new Request("http://localhost/console.js"));
  const script = await page.text();
  const refusal = await createGateway(verifier).fetch(new Request("http://localhost/v1/verify", { method: "POST" }));
  await Promise.all([verifier.close(), vendor.close()]);
  return { outcome, changes, page: script.includes("preact"), gateway: refusal.status };
}

Promise.all(process.argv.slice(2).map(use)).then((results) => console.log(JSON.stringify(results)));
