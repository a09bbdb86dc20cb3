import { VerimuxError } from "../errors.js";
import type { Charge } from "./charges.js";
import type { LimitClock } from "./clock.js";
import { ASK_MS, type LimitRefusal } from "./refusal.js";
import type { LimitStore } from "./store.js";

/** How long a call waits for a database that says nothing, so that it has failed within 1 s. */
const SILENCE_MS = 850;
/** After this much silence the database is pinged, to tell whether it is only slow. */
const PING_MS = 100;
/** Failures are retried unseen for this long, which covers a dropped connection. */
const GRACE_MS = 250;
/** How often a call that waits for allowances to come back looks again. */
const LOOK_AGAIN_MS = 100;
const TICK_MS = 25;

/** Charges that wait for the database, all or nothing. */
export interface Claim {
  readonly charges: readonly Charge[];
  readonly deadlineAt: number;
  /** On the clock of `Claims`. */
  readonly since: number;
  /** Set once it has waited for allowances to come back: when it stops doing so. */
  askEndsAt?: number;
  isOpen: boolean;
  resolve(refusal: LimitRefusal | undefined): void;
  reject(bug: unknown): void;
}

export interface ClaimsContext {
  clock: LimitClock;
  store: Pick<LimitStore, "remote" | "activity" | "ping">;
  /** Asks for a write. */
  onReady(): void;
  /** Grants or refuses charges from memory alone. */
  withoutStore(charges: readonly Charge[], why: string): LimitRefusal | undefined;
}

const isUnlimited = ({ account }: Charge) => account !== undefined && !account.limited;

/** The calls that wait for a write, and whether the database counts as away. */
export class Claims {
  /** Why the database counts as away, while it does. */
  away: string | undefined;
  readonly #context: ClaimsContext;
  /** Not a Set, whose outgrown tables would keep every call that passed through it alive until a full collection. */
  #waiting: Claim[] = [];
  #ready: Claim[] = [];
  #asking: Claim[] = [];
  /** All but stops while our own event loop is blocked, so a pause of this process is not taken for an outage. */
  #waitedMs = 0;
  #heardAt = 0;
  #lookedAt = 0;
  #activity = 0;
  #ticking = false;
  #pinging = false;
  #failingSince: number | undefined;

  constructor(context: ClaimsContext) {
    this.#context = context;
  }

  add(charges: readonly Charge[], deadlineAt: number): Promise<LimitRefusal | undefined> {
    return new Promise((resolve, reject) => {
      const claim = { charges, deadlineAt, since: this.#waitedMs, isOpen: true, resolve, reject };
      this.#waiting.push(claim);
      this.#ready.push(claim);
      if (!this.#ticking) this.#activity = this.#context.store.activity;
      if (!this.#ticking) this.#tickLater();
      this.#context.onReady();
    });
  }

  /** Those for the next write, in order of arrival. */
  take(): Claim[] {
    this.#open();
    return this.#ready.splice(0).filter(({ isOpen }) => isOpen);
  }

  /** For claims that a write has left undecided. */
  retry(claims: readonly Claim[]): void {
    this.#ready = claims.concat(this.#ready);
  }

  /** Keeps a claim until allowances have had time to come back. Gives false if it has waited long enough. */
  waitForAllowances(claim: Claim): boolean {
    const time = this.#context.clock.monotonic();
    // Half of the call's time is left for the request, or for another provider.
    claim.askEndsAt ??= time + Math.min(ASK_MS, (claim.deadlineAt - time) / 2);
    if (time >= claim.askEndsAt) return false;
    if (claim.isOpen) this.#asking.push(claim);
    return true;
  }

  /** Gives false if the claim has been answered without the database meanwhile. */
  answer(claim: Claim, refusal: LimitRefusal | undefined): boolean {
    const { isOpen } = claim;
    claim.isOpen = false;
    claim.resolve(refusal);
    return isOpen;
  }

  worked(): void {
    this.away = this.#failingSince = undefined;
    this.#heardAt = this.#waitedMs;
  }

  failed(error: unknown): void {
    if (!(error instanceof VerimuxError)) {
      for (const claim of this.#open()) {
        claim.isOpen = false;
        claim.reject(error);
      }
      return;
    }
    const time = this.#context.clock.monotonic();
    this.#failingSince ??= time;
    if (time - this.#failingSince < GRACE_MS) return;
    this.away = error.message;
    // A long timeout says nothing about now, so those who joined during it get the next try.
    for (const claim of this.#open()) if (this.#waitedMs - claim.since >= PING_MS) this.#dismiss(claim, this.away);
  }

  /** Forgets the claims that have been answered, and gives the rest. */
  #open(): Claim[] {
    this.#waiting = this.#waiting.filter(({ isOpen }) => isOpen);
    return this.#waiting;
  }

  #tickLater(): void {
    const { clock } = this.#context;
    const from = clock.monotonic();
    this.#ticking = true;
    clock.after(TICK_MS, () => this.#tick(from));
  }

  #tick(from: number): void {
    const { clock, store, onReady } = this.#context;
    const time = clock.monotonic();
    this.#waitedMs += Math.min(time - from, 4 * TICK_MS);
    // One that answers every write with an error is heard from, but is no better for that.
    if (store.activity !== this.#activity && !(this.away && this.#failingSince)) this.#heardAt = this.#waitedMs;
    this.#activity = store.activity;

    for (const claim of this.#open()) {
      const waitedMs = this.#waitedMs - claim.since;
      const silentMs = Math.min(waitedMs, this.#waitedMs - this.#heardAt);
      if (silentMs >= PING_MS) this.#ping();
      if (silentMs >= SILENCE_MS) {
        this.away ??= `The database did not answer within ${SILENCE_MS} ms`;
        this.#dismiss(claim, this.away);
      } else if (time >= claim.deadlineAt || (waitedMs >= SILENCE_MS && claim.charges.every(isUnlimited))) {
        this.#dismiss(claim, "The database did not answer within the call's deadline");
      }
    }
    const open = this.#open().length;
    if (this.#ready.length > 2 * open) this.#ready = this.take();
    if (this.#asking.length > 0 && this.#waitedMs - this.#lookedAt >= LOOK_AGAIN_MS) {
      this.#lookedAt = this.#waitedMs;
      this.retry(this.#asking.splice(0));
      onReady();
    }
    this.#ticking = false;
    if (open > 0) this.#tickLater();
  }

  #ping(): void {
    const { store } = this.#context;
    if (this.#pinging || this.away || !store.remote) return;
    this.#pinging = true;
    const done = () => {
      this.#pinging = false;
    };
    store.ping().then(done, done);
  }

  #dismiss(claim: Claim, why: string): void {
    this.answer(claim, this.#context.withoutStore(claim.charges, why));
  }
}
