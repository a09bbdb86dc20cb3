// A vendor with no built-in adapter, described with httpProvider. "Acme" and its protocol are made up.
import { createHmac } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createVerifier, httpProvider, ProviderError, tencentIdentity } from "verimux";
import { adapterContract, startTencent, startVendor } from "verimux/testing";

const sign = (secret, text) => createHmac("sha256", secret).update(text).digest("hex");

// 1. The adapter: the only part that a real application needs.
const OUTCOMES = new Map([
  ["SAME", "match"],
  ["DIFFERENT", "mismatch"],
  ["NO_RECORD", "not_found"],
]);
const FAILURES = new Map([
  ["NO_BALANCE", "out_of_credit"],
  ["BAD_SIGN", "unauthorized"],
  ["TOO_FAST", "throttled"],
]);

function acmeIdentity({ url, secret }) {
  return httpProvider({
    url: `${url}/v1/check`,
    // Any other product goes to another vendor.
    products: ["id_2"],
    request({ name, idNumber }) {
      const body = JSON.stringify({ fullName: name, cardNo: idNumber });
      return { body, headers: { "content-type": "application/json", "x-acme-sign": sign(secret, body) } };
    },
    response({ body }) {
      const outcome = OUTCOMES.get(body?.state);
      if (outcome) return { outcome };
      // Anything unknown is a failure, never a verdict.
      throw new ProviderError(FAILURES.get(body?.state) ?? "unavailable");
    },
  });
}

// 2. A local Acme, so that the adapter can be tested without paying.
const secret = "example-acme-secret";
const STATES = {
  ...Object.fromEntries([...OUTCOMES].map(([state, outcome]) => [outcome, state])),
  busy: "TRY_LATER",
  dry: "NO_BALANCE",
  unauthorized: "BAD_SIGN",
  throttled: "TOO_FAST",
  unknown: "NEW_IN_V2",
};
const say = (what) => ({ body: { state: STATES[what] } });
const startAcme = () =>
  startVendor({
    options: (url) => ({ url, secret }),
    secrets: [secret],
    read: ({ headers, text, fields }) =>
      headers["x-acme-sign"] === sign(secret, text)
        ? { name: fields.fullName, idNumber: fields.cardNo }
        : say("unauthorized"),
    verdict: say,
    trouble: say,
  });

const contract = adapterContract(startAcme, acmeIdentity);
for (const { run } of contract) await run();
console.log(`The adapter keeps all ${contract.length} rules of the contract.`);

// 3. In use, with a built-in vendor as its backup.
const [acme, tencent] = await Promise.all([startAcme(), startTencent()]);
const folder = await mkdtemp(join(tmpdir(), "verimux-example-"));
const verifier = await createVerifier({
  database: `file:${join(folder, "verimux.db")}`,
  providers: { acme: acmeIdentity(acme.options), tencent: tencentIdentity(tencent.options) },
});

async function show(label, more) {
  const person = { name: "张三", idNumber: "11010519491231002X", ...more };
  const { outcome, attempts } = await verifier.verify({ source: "signup", product: "id_2", ...person });
  console.log(`${label}: ${outcome} (${attempts.map(({ provider, result }) => `${provider} ${result}`).join(", ")})`);
}

try {
  await verifier.sources.set("signup", { weights: "acme:1", backup: "tencent:1" });
  await show("Two elements");
  await show("With a mobile", { product: "mobile_3", mobile: "13800138000" });
  acme.runDry();
  await show("Acme out of balance");
} finally {
  await Promise.all([verifier.close(), acme.close(), tencent.close()]);
  await rm(folder, { recursive: true, force: true });
}
