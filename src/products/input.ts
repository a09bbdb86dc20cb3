import { z } from "zod";
import type { Issue } from "../errors.js";
import {
  type ElementName,
  type Elements,
  isProduct,
  PRODUCT_NAMES,
  PRODUCTS,
  type Product,
  type ProductInput,
} from "../product.js";
import { inputIssuesOf, OWN_MESSAGES } from "../validate.js";
import type { IdentityInput } from "./adapter.js";
import { cleanElement, InputFault } from "./rules.js";

/** A product with exactly its elements, as they were typed. */
export type ProductFields<P extends Product = Product> = P extends Product ? { product: P } & ProductInput<P> : never;

/** A product with its cleaned elements, or all that is wrong with them. */
export type ParsedInput =
  | { [P in Product]: { product: P; input: ProductInput<P>; issues?: undefined } }[Product]
  | { product: Product | undefined; input?: undefined; issues: Issue[] };

const ELEMENTS: readonly ElementName[] = PRODUCTS.card_4.elements;
const FIELDS = new Set(["product", ...ELEMENTS]);
const NO_FIELDS = z.strictObject({});

const isAbsent = (typed: unknown) => typed === undefined || typed === null;

/** Where no product is named, a blank form field means that there is no mobile to check. */
function isBlank(mobile: unknown): boolean {
  const cleaned = isAbsent(mobile) || cleanElement("mobile", mobile);
  return cleaned === true || (cleaned instanceof InputFault && cleaned.code === "blank");
}

/** `ignored` names one more field that may be there. It is written by hand because every call runs it. */
export function parseFields(request: unknown, ignored?: string): ParsedInput {
  // Read by name, since a spread would miss a getter, and drop an element without a word.
  const fields: Record<string, unknown> = Object(request);
  const named = fields.product;
  const isNamed = !isAbsent(named);
  const product = isNamed ? named : isBlank(fields.mobile) ? "id_2" : "mobile_3";
  if (!isProduct(product)) {
    const fault = new InputFault("unknown_product", { choices: PRODUCT_NAMES.join(", ") });
    return { product: undefined, issues: [fault.at("product")] };
  }

  const wanted: readonly ElementName[] = PRODUCTS[product].elements;
  const input: Partial<Elements> = {};
  const issues: Issue[] = [];
  for (const element of ELEMENTS) {
    const typed = fields[element];
    if (wanted.includes(element)) {
      const cleaned = cleanElement(element, typed);
      if (typeof cleaned === "string") input[element] = cleaned;
      else issues.push(cleaned.at(element));
    } else if (!isAbsent(typed) && (isNamed || element === "cardNumber")) {
      issues.push(
        (isNamed ? new InputFault("not_in_product", { product }) : new InputFault("needs_product")).at(element),
      );
    }
  }
  const unknown = Object.keys(fields).filter((key) => key !== ignored && !FIELDS.has(key));
  if (unknown.length > 0) {
    const { error } = NO_FIELDS.safeParse(Object.fromEntries(unknown.map((key) => [key, null])), OWN_MESSAGES);
    if (error) issues.push(...inputIssuesOf(error));
  }
  return issues.length > 0 ? { product, issues } : ({ product, input } as ParsedInput);
}

/** Checks and cleans `{ product, name, ... }` as `verify()` does, without a call. */
export const parseProductInput = (fields: unknown): ParsedInput => parseFields(fields);

function cleanedAs(element: ElementName) {
  return (typed: unknown, context: z.RefinementCtx): string => {
    const cleaned = cleanElement(element, typed);
    if (typeof cleaned === "string") return cleaned;
    const { message, code, values } = cleaned.at(element);
    context.addIssue({ code: "custom", message, params: { code, values }, input: undefined });
    return z.NEVER;
  };
}

const text = (element: ElementName) =>
  z.string({ error: ({ input }) => (cleanElement(element, input) as InputFault).at(element).message });
const schemaOf = (element: ElementName) => text(element).transform(cleanedAs(element));

/** The same rules as zod schemas, for a form or an OpenAPI document: each product's elements, and nothing else. */
export const productSchemas = Object.fromEntries(
  PRODUCT_NAMES.map((product) => [
    product,
    z.strictObject(Object.fromEntries(PRODUCTS[product].elements.map((element) => [element, schemaOf(element)]))),
  ]),
) as {
  [P in Product]: z.ZodObject<
    Record<(typeof PRODUCTS)[P]["elements"][number], ReturnType<typeof schemaOf>>,
    z.core.$strict
  >;
};

/** The schema of a call that names no product: `id_2`, or `mobile_3` given a mobile. */
export const identityInput = productSchemas.id_2.extend({
  mobile: text("mobile")
    .nullable()
    .transform((typed, context) => (isBlank(typed) ? undefined : cleanedAs("mobile")(typed, context)))
    .optional(),
}) satisfies z.ZodType<IdentityInput>;
