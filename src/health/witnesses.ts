import type { Flight } from "./flight.js";
import type { Latency } from "./latency.js";

/** A witness's attempt is prompt within this many times its usual latency, plus a margin for timers' noise. */
const PROMPT_FACTOR = 1.6;
const PROMPT_MARGIN_MS = 5;
/** Attempts kept per provider. They are spaced to cover twice the prompt time, so half are old enough to judge. */
const SAMPLES = 24;
/** Providers consulted: those last in use. */
const PANEL = 8;
/** How many attempts it takes to show anything. */
const QUORUM = 3;
/** Two findings of a common slowdown that are no further apart belong to one spell. */
const SPELL_GAP_MS = 2000;
/** A common slowdown is taken to last as long again as it has so far, up to this. */
const MAX_SPELL_MS = 30_000;

/** A sample of one provider's latest attempts. */
export class Witness {
  readonly flights: Flight[] = [];
  #slot = 0;
  #nextAt = Number.NEGATIVE_INFINITY;

  constructor(readonly latency: Latency) {}

  get promptMs(): number {
    return (this.latency.usualMs ?? Number.POSITIVE_INFINITY) * PROMPT_FACTOR + PROMPT_MARGIN_MS;
  }

  /** True if it kept the attempt. */
  sample(flight: Flight): boolean {
    if (flight.sentAt < this.#nextAt || this.latency.usualMs === undefined) return false;
    this.#nextAt = flight.sentAt + (2 * this.promptMs) / SAMPLES;
    this.flights[this.#slot] = flight;
    this.#slot = (this.#slot + 1) % SAMPLES;
    return true;
  }
}

/**
 * - `alone`: another provider is as quick as ever.
 * - `common`: the others are held up too, so the cause is on our side or shared by all.
 * - `pending`: their attempts will tell soon.
 * - `unseen`: too few calls go elsewhere to tell.
 */
export type Verdict = "alone" | "common" | "pending" | "unseen";

/** Tells one provider's lateness from everybody's, by how the others fared over the same time. */
export class Witnesses {
  readonly #panel: Witness[] = [];
  #spellStart = 0;
  #spellEnd = Number.NEGATIVE_INFINITY;

  /** Offers an attempt that has just been sent. */
  observe(witness: Witness, flight: Flight): void {
    if (!witness.sample(flight) || this.#panel.includes(witness)) return;
    if (this.#panel.push(witness) > PANEL) this.#panel.shift();
  }

  /** The longest prompt time among providers that have answered, if any has. */
  get promptMs(): number | undefined {
    return this.#panel.length === 0 ? undefined : Math.max(...this.#panel.map((witness) => witness.promptMs));
  }

  /** Judges a provider whose attempts sent from `since` on have been late. */
  judge(suspect: Witness, since: number, now: number): Verdict {
    const verdict = this.#hear(suspect, since, now);
    if (verdict !== "common") return now < this.#spellEnd ? "common" : verdict;
    // A long slowdown is judged thousands of times, and one lucky sample must not eject anybody.
    if (now > this.#spellEnd + SPELL_GAP_MS) this.#spellStart = now;
    this.#spellEnd = now + Math.min(now - this.#spellStart, MAX_SPELL_MS);
    return verdict;
  }

  #hear(suspect: Witness, since: number, now: number): Verdict {
    let lead = 0;
    let tooYoung = 0;
    for (const witness of this.#panel) {
      if (witness === suspect) continue;
      const { promptMs } = witness;
      let prompt = 0;
      let delayed = 0;
      for (const { sentAt, result, durationMs } of witness.flights) {
        if (sentAt < since) continue;
        // Even if it is answered: the quick ones always come first, and would be heard alone.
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
