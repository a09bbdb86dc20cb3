// Run by Jest, beside the module that docs/frameworks.md shows.
import { Test } from "@nestjs/testing";
import { createVerifier, tencentIdentity, type Verifier, VerimuxError } from "verimux";
import { adapterContract, startTencent } from "verimux/testing";
import { VERIFIER, VerimuxModule } from "./verimux.module";
import { options } from "./verimux.options";

const PERSON = { source: "shop", name: "张三", idNumber: "11010519491231002X" };

it.each<string>(JSON.parse(process.env.DATABASES as string))(
  "fails over, queries and closes with the module (%#)",
  async (database) => {
    const [up, down] = await Promise.all([startTencent(), startTencent()]);
    await down.close();
    Object.assign(options, {
      database,
      providers: { A: tencentIdentity(down.options), B: tencentIdentity(up.options) },
    });
    const app = await Test.createTestingModule({ imports: [VerimuxModule] }).compile();
    const verifier = app.get<Verifier>(VERIFIER);
    await verifier.sources.set("shop", { weights: "A:1", backup: "B:1" });
    // Node's own errors are no instances of Jest's Error, and a refused connection must still be known as unbilled.
    expect(await verifier.verify(PERSON)).toMatchObject({
      outcome: "match",
      attempts: [{ provider: "A", billed: "no" }, { provider: "B" }],
    });
    expect(await verifier.sources.history("shop")).toHaveLength(1);
    await Promise.all([app.close(), up.close()]);
    await expect(verifier.verify(PERSON)).rejects.toMatchObject({ code: "SHUT_DOWN" });
  },
  60_000,
);

it.each(["postgresql", "mysql"])(
  "says that a %s server is down",
  async (scheme) => {
    const gone = await startTencent();
    await gone.close();
    const { host } = new URL(gone.url);
    const database = `${scheme}://user@${host}/name`;
    const error = await createVerifier({ database, providers: { A: tencentIdentity(gone.options) } }).catch((e) => e);
    expect(error).toBeInstanceOf(VerimuxError);
    expect(error).toMatchObject({ code: "STORE_UNAVAILABLE", message: expect.stringContaining(host) });
  },
  60_000,
);

for (const { name, run } of adapterContract(startTencent, tencentIdentity)) it(name, () => run(), 60_000);

it("requires every entry point, and each package that is loaded late", () => {
  const { exports, dependencies } = require("verimux/package.json");
  for (const subpath of Object.keys(exports)) expect(require(`verimux${subpath.slice(1)}`)).not.toEqual({});
  for (const name of Object.keys(dependencies)) expect(require(name)).toBeDefined();
});
