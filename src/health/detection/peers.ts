import type { WatchedAttempt } from "./attempt.js";
import type { Latency } from "./latency.js";

/** Attempts kept per provider. They are spaced to cover twice the prompt time, so half are old enough to judge. */
const SAMPLES = 24;
/** Providers compared with: those last in use. */
const MAX_PEERS = 8;
/** How many attempts it takes to show anything. */
const QUORUM = 3;
/** Two findings of a common slowdown that are no further apart belong to one slowdown. */
const SLOWDOWN_GAP_MS = 2000;
/** A common slowdown is taken to last as long again as it has so far, up to this. */
const MAX_SLOWDOWN_MS = 30_000;

/** A sample of one provider's latest attempts, for other providers to be compared with. */
export class PeerSample {
  readonly attempts: WatchedAttempt[] = [];
  #index = 0;
  #nextAt = Number.NEGATIVE_INFINITY;

  constructor(
    readonly provider: string,
    readonly latency: Latency,
  ) {}

  /** True if it kept the attempt. */
  sample(attempt: WatchedAttempt): boolean {
    if (attempt.sentAt < this.#nextAt || this.latency.usualMs === undefined) return false;
    this.#nextAt = attempt.sentAt + (2 * this.latency.promptMs) / SAMPLES;
    this.attempts[this.#index] = attempt;
    this.#index = (this.#index + 1) % SAMPLES;
    return true;
  }
}

/**
 * - `alone`: another provider is as quick as ever.
 * - `common`: the others are held up too, so the cause is on our side or shared by all.
 * - `pending`: their attempts will tell soon.
 * - `unseen`: too few calls go elsewhere to tell.
 */
type Lateness = "alone" | "common" | "pending" | "unseen";

/** Tells one provider's lateness from everybody's, by how the others fared over the same time. */
export class Peers {
  readonly #peers: PeerSample[] = [];
  #slowdownStart = 0;
  #slowdownEnd = Number.NEGATIVE_INFINITY;

  /** Offers an attempt that has just been sent. */
  observe(peer: PeerSample, attempt: WatchedAttempt): void {
    if (!peer.sample(attempt) || this.#peers.includes(peer)) return;
    if (this.#peers.push(peer) > MAX_PEERS) this.#peers.shift();
  }

  /** The longest prompt time among providers that have answered, if any has. */
  get promptMs(): number | undefined {
    return this.#peers.length === 0 ? undefined : Math.max(...this.#peers.map(({ latency }) => latency.promptMs));
  }

  /** Judges a provider whose attempts sent from `since` on have been late. */
  judge(provider: string, since: number, now: number): Lateness {
    const lateness = this.#compare(provider, since, now);
    if (lateness !== "common") return now < this.#slowdownEnd ? "common" : lateness;
    // A long slowdown is judged thousands of times, and one lucky sample must not eject anybody.
    if (now > this.#slowdownEnd + SLOWDOWN_GAP_MS) this.#slowdownStart = now;
    this.#slowdownEnd = now + Math.min(now - this.#slowdownStart, MAX_SLOWDOWN_MS);
    return lateness;
  }

  #compare(provider: string, since: number, now: number): Lateness {
    let lead = 0;
    let tooYoung = 0;
    for (const peer of this.#peers) {
      if (peer.provider === provider) continue;
      const { promptMs } = peer.latency;
      let prompt = 0;
      let delayed = 0;
      for (const { sentAt, result, durationMs } of peer.attempts) {
        if (sentAt < since) continue;
        // Even if it is answered: the quick ones always come first, and would be counted alone.
        if (now - sentAt < promptMs) tooYoung++;
        else if (result === undefined || durationMs > promptMs) delayed++;
        else if (result === "ok") prompt++;
      }
      if (prompt - 2 * delayed >= QUORUM) return "alone";
      lead += prompt - delayed;
    }
    if (lead <= -QUORUM) return "common";
    return lead >= tooYoung ? "unseen" : "pending";
  }
}
