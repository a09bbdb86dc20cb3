import { z } from "zod";
import type { Service } from "./api.js";
import type { CallRequest, ProductRules } from "./call/call.js";
import type { CallInfo } from "./call/execute.js";
import { createService } from "./client.js";
import { type CallOptions, type EngineOptions, engineOptions } from "./options.js";
import { isProduct, PRODUCT_NAMES, PRODUCTS, type Product, type ProductInput } from "./product.js";
import { type IdentityAnswer, type IdentityInput, OUTCOMES, type Outcome } from "./products/adapter.js";
import { type ProductFields, parseFields } from "./products/input.js";
import type { Provider } from "./provider.js";
import { invalid, parseConfig } from "./validate.js";

/** An adapter whose input has the elements of the products that it lists. */
interface AdapterFor<Listed> {
  readonly products?: Listed;
  call: Provider<
    Listed extends readonly Product[] ? ProductInput<Listed[number]> : IdentityInput,
    IdentityAnswer
  >["call"];
}

/** Where the list cannot be inferred, as from a call of `httpProvider` in place. It gives `call` no signature to go by. */
type AnyListing<Listed> = unknown extends Listed ? { readonly products: readonly Product[]; call: object } : never;

/** Only `providers` is required, and unknown keys are refused. Weights and limits are rows in the database. */
export interface VerifierOptions<Listed = Record<string, unknown>> extends EngineOptions {
  /** Adapters, under the names that weights use. */
  providers: { readonly [Name in keyof Listed]: AdapterFor<Listed[Name]> | AnyListing<Listed[Name]> };
}

/** A product and its elements as they were typed. They are cleaned, or refused, before anything is paid. */
export type ProductRequest<P extends Product = Product> = ProductFields<P> & {
  /** The name of the calling source's row. */
  source: string;
};

/** A request that names no product. It checks `id_2`, or `mobile_3` given a mobile. */
export interface VerifyRequest {
  /** The name of the calling source's row. */
  source: string;
  product?: undefined;
  name: string;
  idNumber: string;
  mobile?: string | null;
  cardNumber?: undefined;
}

/** A verdict, with who gave it and the attempts that it took. */
export interface VerifyResult<P extends Product = Product> extends CallInfo {
  product: P;
  outcome: Outcome<P>;
  /** The vendor has one code for "mismatch" and "no record", and no second opinion could be had. */
  ambiguous?: true;
  /** A second provider was asked, and the two differed. */
  disputed?: true;
}

/** Checks people, and manages the rows behind that. Make one for the process, and `close()` it at the end. */
export interface Verifier extends Service {
  /** Checks that the elements belong to one person. A failure is never an outcome: it rejects with a `VerimuxError`. */
  verify<P extends Product = "id_2" | "mobile_3">(
    request: (ProductRequest & { product: P }) | VerifyRequest,
    options?: CallOptions,
  ): Promise<VerifyResult<P>>;
}

const verifierOptions = engineOptions.superRefine(
  ({ providers }, context) => {
    for (const [name, { products = [] }] of Object.entries(providers)) {
      if (products.every(isProduct)) continue;
      const message = `its products must be among ${PRODUCT_NAMES.join(", ")}`;
      context.addIssue({ code: "custom", path: ["providers", name], message });
    }
  },
  { when: ({ issues }) => issues.length === 0 },
);

function rulesOf(name: Product): ProductRules {
  const { isCard } = PRODUCTS[name];
  const outcome = isCard ? z.enum(OUTCOMES) : z.enum(OUTCOMES).exclude(["unusable_card"]);
  const output = z.object({ outcome, ambiguous: z.boolean().optional() });
  return { name, idempotent: true, parallel: !isCard, output, isIdentity: true };
}

const RULES = Object.fromEntries(PRODUCT_NAMES.map((name) => [name, rulesOf(name)])) as Record<Product, ProductRules>;

function parseRequest(request: ProductRequest | VerifyRequest): CallRequest {
  const { product = "id_2", input, issues } = parseFields(request, "source");
  return {
    source: request?.source,
    product: RULES[product],
    input,
    person: input && (input.idNumber ?? input.cardNumber ?? input.mobile),
    invalid: issues && invalid("INVALID_INPUT", "input", issues),
  };
}

/** A router for identity checks: it knows their input rules, and that a check may safely be sent twice. */
export async function createVerifier<const Listed>(options: VerifierOptions<Listed>): Promise<Verifier> {
  const settings = parseConfig(verifierOptions, options, "options");
  const { service, executor } = await createService(settings, ["id_2", "mobile_3"]);
  return {
    ...service,
    verify: async (request, callOptions) => executor.execute(parseRequest(request), callOptions),
  };
}
