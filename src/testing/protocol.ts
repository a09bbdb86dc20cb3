import type { IncomingHttpHeaders } from "node:http";
import type { IdentityInput, Outcome } from "../index.js";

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

/** One vendor's side of the wire. `startVendor` makes a local server of it. */
export interface Protocol<Options> {
  /** What an adapter needs in order to call the server at this URL. */
  options(url: string): Options;
  /** The credentials that the server expects. An adapter must never show them. */
  secrets: readonly string[];
  /** Answers a request that is not a check, such as one for a token. Those are not hits, and no fault touches them. */
  aside?(request: WireRequest): Reply | undefined;
  /** Gives the person asked about, or the vendor's refusal if the credentials or the form are wrong. */
  read(request: WireRequest): IdentityInput | Reply;
  verdict(outcome: Outcome, person: IdentityInput): Reply;
  trouble(trouble: Trouble, person: IdentityInput): Reply;
}

/** The person in these fields, if the name and the ID number are both there. */
export function personOf(name?: string, idNumber?: string, mobile?: string): IdentityInput | undefined {
  if (!name || !idNumber) return undefined;
  return mobile ? { name, idNumber, mobile } : { name, idNumber };
}
