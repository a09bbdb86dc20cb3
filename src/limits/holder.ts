import { VOID_AFTER_MS } from "../store/allowances.js";
import { HOLDER_KEPT_MS, type HolderUpdate, type InFlight } from "../store/holders.js";
import type { LimitClock } from "./clock.js";

/** Allowances become void here a little sooner than in the database, in case this clock is slow. */
const VALID_MS = VOID_AFTER_MS - 2000;

/** This process as the database knows it. */
export class Holder {
  readonly id: string;
  /** Whether its row exists, with nothing released that the accounts do not know of. */
  isKnown = false;
  /** Whether its row lists calls under way. */
  listsInFlight = false;
  commits = 0;
  readonly #clock: LimitClock;
  /** When its last commit began, which is no later than the database saw it. */
  #seenAt = Number.NEGATIVE_INFINITY;

  constructor(id: string, clock: LimitClock) {
    this.id = id;
    this.#clock = clock;
  }

  get silentMs(): number {
    return this.#clock.uptime() - this.#seenAt;
  }

  /** Whether it may spend its allowances. After that, an operator may release them. */
  get isValid(): boolean {
    return this.silentMs < VALID_MS;
  }

  /** Whether its row may have been pruned, and with it the record of its last commit. */
  get mayBePruned(): boolean {
    return this.commits > 0 && this.silentMs > HOLDER_KEPT_MS / 2;
  }

  /** What the next commit writes, and the function to call once that is known to be stored. */
  nextCommit(inFlight: readonly InFlight[]): [HolderUpdate, confirm: () => void] {
    const startedAt = this.#clock.uptime();
    const confirm = () => {
      this.commits++;
      this.isKnown = true;
      this.listsInFlight = inFlight.length > 0;
      this.#seenAt = startedAt;
    };
    return [{ id: this.id, commits: this.commits, inFlight }, confirm];
  }
}
