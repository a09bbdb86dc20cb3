import type { Elements, Product, ProductInput } from "../product.js";
import type { Billing, Provider } from "../provider.js";

/**
 * A vendor's verdict. A failure is never one.
 * - `match`: the details belong to one person.
 * - `mismatch`: the vendor says that they do not.
 * - `not_found`: the vendor has no record to compare them with, which does not make them wrong.
 * - `unusable_card`: the card is lost, frozen or expired, which says nothing against the person.
 */
export const OUTCOMES = ["match", "mismatch", "not_found", "unusable_card"] as const;

/** The verdicts that a product can have. */
export type Outcome<P extends Product = Product> = P extends `card_${string}`
  ? (typeof OUTCOMES)[number]
  : Exclude<(typeof OUTCOMES)[number], "unusable_card">;

/** What an adapter returns for a verdict. For anything else it throws a `ProviderError`. */
export type IdentityAnswer = {
  outcome: Outcome;
  /** The vendor has one code for "mismatch" and "no record", so another is asked if one can be. */
  ambiguous?: boolean;
} & Billing;

/** What an adapter that lists no products gets: the elements of `id_2` or of `mobile_3`. */
export interface IdentityInput {
  name: string;
  /** 18 characters, with an upper-case X. */
  idNumber: string;
  /** 11 digits. When it is there, all three elements must be checked. */
  mobile?: string;
}

/** An adapter for `id_2` and `mobile_3`. Given a mobile that it cannot check, it must report `unsupported`. */
export type IdentityProvider = Provider<IdentityInput, IdentityAnswer>;

/** An adapter for the products that it lists. */
export interface ProductProvider<P extends Product = Product> extends Provider<ProductInput<P>, IdentityAnswer> {
  readonly products: readonly P[];
}

/** A built-in adapter. Called directly, it tells the product from the elements. */
export interface BuiltInProvider extends Provider<Elements, IdentityAnswer> {
  readonly products: readonly Product[];
}
