// One program that loads the package both ways, and so has two copies of it.
import { createRequire } from "node:module";
import * as imported from "verimux";
import { createConsole } from "verimux/console";

const required = createRequire(import.meta.url)("verimux");
const call = () => {
  throw new imported.ProviderError("unsupported");
};
const verifier = await required.createVerifier({ database: "file::memory:", providers: { A: { call } } });
await verifier.sources.set("shop", { weights: "A:1" });
const error = await verifier.verify({ source: "shop", name: "张三", idNumber: "11010519491231002X" }).catch((e) => e);
const handler = createConsole(verifier, { authorize: () => true });
const { status } = await handler.fetch(new Request("http://localhost/api/overview"));
await verifier.close();
console.log(
  JSON.stringify({
    copies: new Set([imported.createVerifier, required.createVerifier]).size,
    recognised: error instanceof imported.VerimuxError,
    attempts: error.attempts.map(({ result }) => result),
    status,
  }),
);
