import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { inspect, promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { alibabaIdentity, baiduIdentity, createVerifier, httpProvider, tencentIdentity } from "../../src/index.js";
import { startAlibaba, startBaidu, startJsonVendor, startTencent } from "../../src/testing/index.js";
import { inputs, started } from "../http/support.js";

async function open(providers, row = {}, options = {}) {
  const verifier = await createVerifier({ database: "file::memory:", providers, ...options });
  onTestFinished(() => verifier.close());
  await verifier.sources.set("shop", { weights: "A:1", ...(providers.B && { backup: "B:1" }), ...row });
  const verify = (product, more?) =>
    verifier.verify({ source: "shop", product, ...inputs[product], ...more }).catch((error) => error);
  return { verifier, verify };
}

test.each([
  [startTencent, tencentIdentity],
  [startAlibaba, alibabaIdentity],
])("each product is checked with its own elements (%#)", async (start, create) => {
  const vendor = await started(start, { people: [inputs.card_4] });
  const { verify } = await open({ A: create(vendor.options) });
  for (const [product, input] of Object.entries(inputs)) {
    expect([await verify(product), vendor.last]).toEqual([
      expect.objectContaining({ product, outcome: "match" }),
      input,
    ]);
    expect(await verify(product, { name: "李四" })).toMatchObject({ outcome: "mismatch" });
  }
  expect(await verify("card_2", { cardNumber: "6200000000000013" })).toMatchObject({ outcome: "not_found" });
  expect(await verify("card_4", { mobile: "13900139000" })).toMatchObject({ outcome: "mismatch" });
  expect(await verify("card_2", inputs.card_3)).toMatchObject({
    code: "INVALID_INPUT",
    issues: [{ code: "not_in_product" }],
  });
  expect(vendor.hits).toBe(14);
});

test("an adapter is skipped for a product that it does not list", async () => {
  const vendor = await started(startTencent);
  const { verify } = await open({
    A: { call: () => ({ outcome: "match" }) },
    B: tencentIdentity({ ...vendor.options, products: ["card_2"] }),
  });
  expect(await verify("mobile_3")).toMatchObject({ provider: "A" });
  expect(await verify("card_2")).toMatchObject({ attempts: [{ provider: "B" }] });
  expect(await verify("mobile_2")).toMatchObject({
    code: "NO_PROVIDER",
    reasons: { A: "not_offered", B: "not_offered" },
  });
  await expect(open({ A: { products: ["card3"], call() {} } })).rejects.toMatchObject({ code: "INVALID_CONFIG" });
  expect(() => tencentIdentity({ ...vendor.options, products: [] })).toThrow("products");
});

test("an unusable card is final, is no answer for other products, and its number is stored nowhere", async () => {
  const folder = await mkdtemp(join(tmpdir(), "verimux-cards-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  const other = await started(startAlibaba);
  const A = {
    products: ["id_2", "card_3"],
    call: ({ cardNumber }) => ({ outcome: "unusable_card", reference: cardNumber }),
  };
  const { verifier, verify } = await open(
    { A, B: alibabaIdentity(other.options) },
    { secondOpinion: "negative", cacheSeconds: 60, personLimit: "5/day" },
    { database: `file:${join(folder, "verimux.db")}`, secret: "a-secret-of-at-least-32-characters" },
  );
  const result = await verify("card_3");
  expect([result.outcome, other.hits]).toEqual(["unusable_card", 0]);
  expect(await verify("id_2")).toMatchObject({ outcome: "match", provider: "B" });
  await verifier.close();
  const stored = readdirSync(folder).map((file) => readFileSync(join(folder, file), "latin1"));
  expect(stored.join() + inspect(result)).not.toContain(inputs.card_3.cardNumber);
});

test("Baidu's ambiguous mismatch gets a second opinion, or else says that it is ambiguous", async () => {
  const [baidu, tencent] = await Promise.all([
    started(startBaidu, { people: "mismatch" }),
    started(startTencent, { people: "not_found" }),
  ]);
  const A = baiduIdentity(baidu.options);
  expect(await (await open({ A })).verify("id_2")).toMatchObject({ outcome: "mismatch", ambiguous: true });
  const decided = await (await open({ A, B: tencentIdentity(tencent.options) })).verify("id_2");
  expect([decided.outcome, decided.ambiguous]).toEqual(["not_found", undefined]);
});

test.each(["request", "response"])(
  "a bug in %s() shows its class and frames, and is not the vendor's",
  async (step) => {
    const vendor = await started(startJsonVendor);
    const { verifier, verify } = await open({
      A: httpProvider({
        ...vendor.options,
        [step]: function buggy(given) {
          return given.no.such;
        },
      }),
    });
    for (let call = 0; call < 10; call++) {
      const error = await verify("id_2");
      expect(error.attempts).toMatchObject([{ result: "adapter_error" }]);
      expect(inspect(error)).toMatch(/TypeError.*buggy/s);
    }
    expect(vendor.hits).toBe(step === "request" ? 0 : 10);
    expect(JSON.stringify(await verifier.health())).not.toMatch(/sick|parked/);
  },
);

test("the types demand each product's elements, and those of 0.1.0 still hold", async () => {
  const flags = "--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --target esnext --types node".split(
    " ",
  );
  const tsc = join(import.meta.dirname, "../../node_modules/typescript/bin/tsc");
  const { stdout } = await promisify(execFile)(process.execPath, [
    tsc,
    ...flags,
    join(import.meta.dirname, "typed-use.ts"),
  ]).catch((error) => ({ stdout: error.stdout || error.message }));
  expect(stdout).toBe("");
});
