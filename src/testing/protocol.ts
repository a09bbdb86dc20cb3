import type { IncomingHttpHeaders } from "node:http";
import { type Elements, type IdentityInput, type Outcome, PRODUCTS, type Product } from "../index.js";

/** A request as it came over the wire. */
export interface WireRequest {
  method: string;
  path: string;
  query: URLSearchParams;
  headers: IncomingHttpHeaders;
  text: string;
  /** The fields of the query, together with those of a form or JSON body. */
  fields: Record<string, string | undefined>;
}

/** The HTTP response that a local vendor is to send. */
export interface Reply {
  /** Default: 200. */
  status?: number;
  headers?: Record<string, string>;
  /** A string is sent as it is, and anything else as JSON. */
  body?: unknown;
}

/** The troubles that each vendor reports in its own way. `unknown` is a code that no document lists. */
export type Trouble = "busy" | "throttled" | "dry" | "unauthorized" | "unknown";

/** One vendor's side of the wire. `startVendor` makes a local server of it. For cards, `Person` is `Elements`. */
export interface Protocol<Options, Person extends Elements = IdentityInput> {
  /** What an adapter needs in order to call the server at this URL. */
  options(url: string): Options;
  /** The credentials that the server expects. An adapter must never show them. */
  secrets: readonly string[];
  /** Answers a request that is not a check, such as one for a token. Those are not hits, and no fault touches them. */
  aside?(request: WireRequest): Reply | undefined;
  /** Gives the person asked about, or the vendor's refusal if the credentials or the form are wrong. */
  read(request: WireRequest): Person | Reply;
  verdict(outcome: Outcome<"cardNumber" extends keyof Person ? Product : "id_2">, person: Person): Reply;
  trouble(trouble: Trouble, person: Person): Reply;
}

/** The elements that were sent, if there is a name and something to check it against. */
export function personOf(sent: Partial<Elements>): Elements | undefined {
  const given = Object.entries(sent).filter(([, value]) => value);
  return sent.name && given.length > 1 ? { ...Object.fromEntries(given), name: sent.name } : undefined;
}

/** Whether a person has the elements of this product, and no others. */
export function fits(person: Elements, product: Product): boolean {
  const { elements } = PRODUCTS[product];
  return Object.keys(person).length === elements.length && elements.every((element) => person[element]);
}
