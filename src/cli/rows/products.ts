import { offerKey } from "../../fields/index.js";
import { PRODUCTS } from "../../index.js";
import { nearest, quote } from "../text.js";

/** A router may name its product anything, so the library takes `mobile3`. Its price would then apply to no call. */
export function productSlip(offer: string): string | undefined {
  const { product } = offerKey(offer);
  const squeezed = (name: string) => name.replace(/[^a-z\d]/gi, "").toLowerCase();
  const names = Object.keys(PRODUCTS);
  const meant = names.find((name) => squeezed(name) === squeezed(product)) ?? nearest(product, names);
  return meant && meant !== product ? `has no known product: did you mean ${quote(meant)}?` : undefined;
}
