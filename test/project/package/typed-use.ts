// Compiled, never run, in a project that has installed the package.
import { createRouter, createVerifier, type Outcome, tencentIdentity, VerimuxError } from "verimux";
import { startConsole } from "verimux/console";
import * as fields from "verimux/fields";
import { startGateway } from "verimux/gateway";
import { createPicker } from "verimux/selection";
import { startTencent } from "verimux/testing";
import { z } from "zod";

export async function use() {
  const vendor = await startTencent();
  await using verifier = await createVerifier({
    providers: {
      A: tencentIdentity(vendor.options),
      B: { call: async ({ name }) => ({ outcome: name ? "match" : "mismatch" }) },
    },
  });
  const outcome: Outcome = (await verifier.verify({ source: "shop", name: "张三", idNumber: "1" })).outcome;
  // @ts-expect-error An ID number is a string.
  await verifier.verify({ source: "shop", name: "张三", idNumber: 1 });
  // @ts-expect-error A source has no price.
  await verifier.sources.set("shop", { unitPrice: "1" });
  verifier.on("attempt", ({ billed }) => billed satisfies "yes" | "no" | "maybe");
  await startConsole(verifier);
  await startGateway(verifier);
  // @ts-expect-error The names of this entry point are known.
  fields.missing;

  const router = await createRouter({
    input: z.object({ address: z.string() }),
    providers: { maps: { call: async ({ address }) => ({ latitude: address.length }) } },
  });
  const { value } = await router.call("geo", { address: "here" });
  const latitude: number = value.latitude;
  // @ts-expect-error The answer's type comes from the adapter.
  const missing = value.longitude;
  // @ts-expect-error The input's type comes from the schema.
  await router.call("geo", { adress: "here" });

  const picked: string | undefined = createPicker("A:1").pick();
  const codeOf = (error: unknown) => (error instanceof VerimuxError ? error.code : undefined);
  return { outcome, latitude, missing, picked, codeOf, verifier, router };
}
