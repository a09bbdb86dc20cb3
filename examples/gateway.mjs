// The gateway in a program of your own, to try clients against. Its vendor is simulated.
//   node examples/gateway.mjs
//   export VERIMUX_KEY=$(npx verimux keys create signup)
//   java examples/VerifyClient.java 张三 11010519491231002X
import { createVerifier, tencentIdentity } from "verimux";
import { startGateway } from "verimux/gateway";
import { startTencent } from "verimux/testing";

const vendor = await startTencent({ people: [{ name: "张三", idNumber: "11010519491231002X" }] });
const verifier = await createVerifier({ providers: { tencent: tencentIdentity(vendor.options) } });
// From then on the row is the operators', so it is only created, never overwritten.
if (!(await verifier.sources.get("signup")))
  await verifier.sources.set("signup", { weights: "tencent:1", dailyLimit: 1000 });

const gateway = await startGateway(verifier, { port: Number(process.env.PORT ?? 8421) });
console.log(`Listening on ${gateway.url}`);

for (const signal of ["SIGINT", "SIGTERM"]) {
  process.once(signal, async () => {
    await gateway.close();
    await verifier.close();
    await vendor.close();
  });
}
