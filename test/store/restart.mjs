// For mysql8.sh: prints a line once it serves calls, and ends well if it serves them again after the server's restart.
import assert from "node:assert";
import { setTimeout as sleep } from "node:timers/promises";
import pRetry from "p-retry";
import { createVerifier, schemaState } from "verimux";

const [database, socket, publicKey] = process.argv.slice(2);
const verifier = await createVerifier({
  database,
  providers: { A: { call: async () => ({ outcome: "match" }) } },
  jobs: false,
});
await verifier.sources.set("shop", { weights: "A:1", dailyLimit: 100, allowancePercent: 0 });
const verify = () => verifier.verify({ source: "shop", name: "张三", idNumber: "11010519491231002X" });
const patiently = { retries: 240, minTimeout: 500, factor: 1 };

await pRetry(verify, patiently);
console.log("serving");
while (await schemaState({ database }).catch(() => false)) await sleep(200);
assert.equal((await pRetry(verify, patiently)).outcome, "match");
await verifier.close();

// Two more accounts, which have not logged in since the restart.
const login = (username, query) =>
  schemaState({ database: Object.assign(new URL(database), { username, search: query }).href });
await assert.rejects(login("remote", "allowPublicKeyRetrieval=false"), /VERIFY_IDENTITY.*cachingRsaPublicKey/);
await login("remote", `allowPublicKeyRetrieval=false&cachingRsaPublicKey=${publicKey}`);
await login("local", `allowPublicKeyRetrieval=false&socket=${socket}`);
