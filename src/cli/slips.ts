// A router may name its product and outcomes anything, so the library takes `mobile3`. It would then match no call.
import { ERROR_CODES, OUTCOMES, PRODUCTS } from "../index.js";
import { Mistake } from "./failure.js";
import { flagOf, nearest, quote } from "./text.js";

const KNOWN = { product: Object.keys(PRODUCTS), outcome: OUTCOMES, result: ["ok", ...ERROR_CODES] };

export type NamedValues = { [Kind in keyof typeof KNOWN]?: string };

const squeezed = (name: string) => name.replace(/[^a-z\d]/gi, "").toLowerCase();

/** Says what was probably meant, if this is nearly a known name. */
export function slipIn(kind: keyof typeof KNOWN, typed: string): string | undefined {
  const names: readonly string[] = KNOWN[kind];
  const meant = names.find((name) => squeezed(name) === squeezed(typed)) ?? nearest(typed, names);
  return meant && meant !== typed ? `has no known ${kind}: did you mean ${quote(meant)}?` : undefined;
}

export function checkSlips(options: NamedValues): void {
  for (const kind of ["product", "outcome", "result"] as const) {
    const slip = slipIn(kind, options[kind] ?? "");
    if (slip) throw new Mistake("USAGE", `${flagOf(kind)} ${slip}`);
  }
}
