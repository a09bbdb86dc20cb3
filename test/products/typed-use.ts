// Compiled, never run.
import {
  alibabaApi,
  alibabaIdentity,
  createRouter,
  createVerifier,
  httpProvider,
  type IdentityInput,
  type IdentityProvider,
  identityInput,
  type ProductProvider,
  type ProductRequest,
  tencentApi,
  tencentIdentity,
  type VerifierOptions,
  type VerifyRequest,
} from "verimux";
import { adapterContract, startTencent, startVendor } from "verimux/testing";
import { z } from "zod";

const [source, name, idNumber, mobile, cardNumber] = ["", "", "", "", ""];
const tencent: IdentityProvider = tencentIdentity({ credentials: async () => ({ secretId: "a", secretKey: "b" }) });
const wrapped: IdentityProvider = { call: (input, context) => tencent.call(input, context) };
const cards: ProductProvider<"card_2" | "card_3"> = {
  products: ["card_2", "card_3"],
  call: (input) => ({ outcome: input.cardNumber.length > (input.idNumber?.length ?? 0) ? "match" : "unusable_card" }),
};
const verifier = await createVerifier({
  providers: {
    wrapped,
    cards,
    alibaba: alibabaIdentity({
      credentials: { getCredential: async () => ({ accessKeyId: "a" }) },
      products: ["card_2"],
    }),
    listsNone: { call: (input) => ({ outcome: input.idNumber.endsWith("X") ? "match" : "mismatch" }) },
    listsOne: { products: ["card_2"], call: (input) => ({ outcome: input.cardNumber.length ? "match" : "mismatch" }) },
    http: httpProvider({
      url: "",
      request: (input) => ({ body: input.idNumber }),
      response: () => ({ outcome: "match" }),
    }),
    httpCards: httpProvider({
      url: "",
      products: ["card_2"],
      request: (input) => ({ body: input.cardNumber.trim() }),
      response: () => ({ outcome: "unusable_card" }),
    }),
  },
});
// @ts-expect-error There is no such outcome.
await createVerifier({ providers: { A: { call: () => ({ outcome: "same" }) } } });
// @ts-expect-error An adapter is an object.
await createVerifier({ providers: { A: 1 } });
// @ts-expect-error There is no such option.
await createVerifier({ providers: {}, timeout: 1 });
const options: VerifierOptions = {
  providers: { wrapped, A: { call: (input) => ({ outcome: input.idNumber.length ? "match" : "mismatch" }) } },
};
await createVerifier(options);
declare const many: Record<string, IdentityProvider>;
await createVerifier({ providers: many });
await createVerifier({ providers: { ...many, cards } });

const card = await verifier.verify({ source, product: "card_3", name, idNumber, cardNumber });
export const isUnusable = card.outcome === "unusable_card" && card.product === "card_3";
await verifier.verify({ source, product: "mobile_2", name, mobile });
// @ts-expect-error An element is missing.
await verifier.verify({ source, product: "card_4", name, idNumber, cardNumber });
// @ts-expect-error An element is extra.
await verifier.verify({ source, product: "id_2", name, idNumber, mobile });
// @ts-expect-error A card needs a product.
await verifier.verify({ source, name, idNumber, cardNumber });
// @ts-expect-error There is no such element.
await verifier.verify({ source, product: "id_2", name, idNumber, phone: mobile });
declare const either: ProductRequest | VerifyRequest;
await verifier.verify(either);

const person: IdentityInput = identityInput.parse({});
export const outcome: "match" | "mismatch" | "not_found" = (await verifier.verify({ source, ...person })).outcome;
await startTencent({ people: (asked) => (asked.idNumber.endsWith("X") ? "match" : "mismatch") });
const startOwn = () =>
  startVendor({
    options: (url) => url,
    secrets: [],
    read: ({ text }) => (text ? { name, idNumber } : { status: 400 }),
    verdict: (given, asked) => ({ body: { match: 1, mismatch: 2, not_found: 3 }[given] + asked.idNumber.length }),
    trouble: () => ({}),
  });
adapterContract(startOwn, () => wrapped);
adapterContract(startOwn, () => cards);

const api = { version: "", action: "", response: () => ({ id: 1 }) };
const sms = await createRouter({
  product: "sms",
  input: z.object({ to: z.string() }),
  providers: {
    tencent: tencentApi({ ...api, service: "sms", request: ({ to }) => ({ json: { PhoneNumberSet: [to.trim()] } }) }),
    alibaba: alibabaApi({ ...api, endpoint: "", request: ({ to }) => ({ query: { PhoneNumbers: to.trim() } }) }),
  },
});
export const id: number = (await sms.call(source, { to: mobile })).value.id;
