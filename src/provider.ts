import type { Billed } from "./errors.js";

/** What an adapter is told about the attempt that it makes. */
export interface CallContext {
  /** Aborted on a timeout, the deadline, the caller's abort, or when a hedged twin has answered. */
  readonly signal: AbortSignal;
  /** The same for every attempt of one call, so it can serve as an idempotency key. */
  readonly requestId: string;
  /** What is to be checked, such as `id_2`; for a router, its `product`. */
  readonly product?: string;
}

/** Fields that verimux reads from an answer, when the answer is an object that has them. */
export interface Billing {
  /** Default: `"yes"`. */
  billed?: Billed;
  /** The vendor's id for the request. It goes into the ledger if it is short and holds no input value. */
  reference?: string;
}

/** An adapter for one paid vendor. It resolves to the answer, or throws a `ProviderError`. */
export interface Provider<Input, Answer> {
  /** The products that it offers. Default: `id_2` and `mobile_3` in a verifier, and a router's own in a router. */
  readonly products?: readonly string[];
  call(input: Input, context: CallContext): Promise<Answer> | Answer;
}
