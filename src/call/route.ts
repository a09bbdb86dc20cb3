import type { LimitRefusal } from "../limits/limits.js";
import type { Candidates } from "../routing/candidates.js";
import type { Call } from "./call.js";

/** How far one call has come in its search for an answer. */
export interface Route {
  readonly call: Call;
  readonly candidates: Candidates;
  /** Rounds of retries that may still follow. */
  roundsLeft: number;
  /** Whether `hedge_after_ms` has started its one hedge. */
  hedged: boolean;
  /** It may have been carried out and is not idempotent, so it is never sent again. */
  halted: boolean;
  /** Why a provider's charges were refused, if the caller should hear of it. */
  refusal: LimitRefusal["error"];
  /** The last thing that an adapter threw, without its text. */
  cause: Error | undefined;
}
