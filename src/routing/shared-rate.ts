import { type FailureLog, Poller } from "../poller.js";
import { Lease } from "../store/leases.js";
import type { HeldShare, ShareStore } from "../store/rate-shares.js";
import { fairShare } from "./fair-share.js";

const POLL_MS = 200;
/** A lease is trusted for over a second less than it lasts, so the last requests have left the window when it ends. */
const SHARE_MS = 6000;
const FALLBACK_MS = 150_000;
const RENEW_MS = 1500;
/** A process hands its share back after this long without a call. */
const IDLE_MS = 30_000;
/** How long a process that joins lets its first calls wait for a share, before they fail over. */
const JOIN_MS = 1000;
const TURN_MS = 2000;

export interface SharedRateContext {
  store: ShareStore;
  failures: FailureLog;
  /** This process's requests in the last second, those about to leave included. */
  used(): number;
  /** Its calls that wait in line for this rate. */
  waiting(): number;
  /** It may be frozen at any time, so it takes no fallback. */
  serverless: boolean;
}

const sumOf = (shares: readonly HeldShare[]) => shares.reduce((sum, { share }) => sum + share, 0);

/**
 * This process's part of one `shared_per_second`. There is no lock: a process stores a larger share first, and uses it
 * only if it then reads that all the shares fit. It stops using a share before it stores a smaller one.
 */
export class SharedRate {
  rate = 0;
  readonly #context: SharedRateContext;
  readonly #lease = new Lease(SHARE_MS);
  readonly #fallbackLease = new Lease(FALLBACK_MS);
  #share = 0;
  #fallback = 0;
  #version = 0;
  /** What the row surely holds; undefined after a write that failed. */
  #stored: { share: number; demand: number; at: number } | undefined;
  /** The calls that found the share used up since the last poll. */
  readonly #turnedAway = new Set<object>();
  #wantedAt = Number.NEGATIVE_INFINITY;
  #poller: Poller | undefined;
  #joining: { since: number; done: Promise<void>; resolve(): void } | undefined;

  constructor(context: SharedRateContext) {
    this.#context = context;
  }

  /** The requests that this process may send in any second. */
  get share(): number {
    return Math.min(this.rate, this.#lease.held ? this.#share : this.#fallbackLease.held ? this.#fallback : 0);
  }

  /** It has no share, and cannot ask for one. */
  get isCutOff(): boolean {
    return this.#context.failures.failing && this.share === 0;
  }

  /** Notes that a call may need this rate. While the process is still getting its first share, gives that to wait for. */
  want(now: number): Promise<void> | undefined {
    this.#wantedAt = now;
    if (!this.#poller || (this.#context.serverless && !this.#lease.held && !this.#joining)) {
      let resolve = () => {};
      const done = new Promise<void>((settle) => {
        resolve = settle;
      });
      this.#joining = { since: now, done, resolve };
      this.#poller ??= new Poller(POLL_MS, this.#context.failures, () => this.#poll());
      void this.#poller.run();
    }
    return this.#joining?.done;
  }

  turnedAway(call: object): void {
    this.#turnedAway.add(call);
  }

  /** Hands the share back. The others get it once this process's last requests have left the window. */
  async leave(): Promise<void> {
    if (!this.#poller) return;
    this.#poller.stop();
    this.#poller = this.#stored = undefined;
    this.#share = this.#fallback = 0;
    const share = this.#context.used();
    const ms = share > 0 ? SHARE_MS / 5 : 0;
    const claim = { version: ++this.#version, demand: share, share, shareMs: ms, fallback: 0, fallbackMs: ms };
    await this.#context.store.write(this.#lease.holder, claim);
  }

  async #poll(): Promise<void> {
    const { used, waiting } = this.#context;
    const unmet = this.#turnedAway.size > 0 ? Math.max(this.#turnedAway.size, waiting()) : 0;
    this.#turnedAway.clear();
    if (unmet === 0 && performance.now() - this.#wantedAt > IDLE_MS) return this.leave();
    let failed = true;
    try {
      await this.#rebalance(Math.min(this.rate, used() + unmet + (this.#joining ? 1 : 0)));
      failed = false;
    } finally {
      if (this.#joining && (failed || this.share > 0 || performance.now() - this.#joining.since > JOIN_MS)) {
        this.#joining.resolve();
        this.#joining = undefined;
      }
    }
  }

  async #rebalance(demand: number): Promise<void> {
    const { store, used, serverless } = this.#context;
    const { holder } = this.#lease;
    const poller = this.#poller;
    const readOthers = async () => (await store.read()).filter((held) => held.holder !== holder);
    let others = await readOthers();
    if (poller !== this.#poller) return;
    const demands = new Map<string, number>([[holder, demand]]);
    for (const other of others) if (other.demand !== null) demands.set(other.holder, other.demand);
    const available = Math.max(0, this.rate - sumOf(others.filter((other) => other.demand === null)));
    const fair = fairShare(available, demands, holder, Math.floor(Date.now() / TURN_MS));
    const target = serverless ? Math.min(fair, 2 * demand) : fair;

    this.#share = Math.min(this.share, target);
    const share = Math.max(this.#share, used(), Math.min(target, this.rate - sumOf(others)));
    const stored = this.#stored;
    if (
      !stored ||
      !this.#lease.held ||
      stored.share !== share ||
      stored.demand !== demand ||
      performance.now() - stored.at > RENEW_MS
    ) {
      // All fallbacks together are about half of the rate, since a process that has crashed keeps its own for a while.
      const fallback = serverless ? 0 : Math.min(this.#share, Math.ceil(available / (2 * demands.size)));
      await this.#write(share, demand, fallback);
      if (share > this.#share) others = await readOthers();
    }
    if (poller === this.#poller)
      this.#share = Math.max(this.#share, Math.min(share, target, this.rate - sumOf(others)));
  }

  async #write(share: number, demand: number, fallback: number): Promise<void> {
    const at = performance.now();
    const claim = { version: ++this.#version, demand, share, shareMs: SHARE_MS, fallback, fallbackMs: FALLBACK_MS };
    this.#stored = undefined;
    this.#fallback = Math.min(this.#fallback, fallback);
    await this.#fallbackLease.renew(() =>
      this.#lease.renew(async () => {
        await this.#context.store.write(this.#lease.holder, claim);
        // If a lease ran out meanwhile, others may have taken what it covered.
        this.#share = Math.min(this.#share, this.share);
        return true;
      }),
    );
    this.#fallback = Math.min(fallback, this.#share);
    if (claim.version === this.#version) this.#stored = { share, demand, at };
  }
}
