import { Recent } from "./recent.js";

/** Sickness must explain a stretch of attempts e^13.5 times, or about 700,000 times, better than chance does. */
export const PROOF = 13.5;
/** How far a stretch reaches either side of the newest bad attempt. */
const REACH = 64;
/** The most bad attempts remembered. */
const MEMORY = 1024;
/** The provider's own rate of bad attempts is measured in blocks of this many, and averaged over a few. */
const BLOCK = 200;
const BLOCKS_AVERAGED = 5;
/** Chance is credited with this much more than was measured. */
const ALLOWANCE = 1.5;

/** Shares of attempts that are bad. */
export interface BadRates {
  /** In a sick provider. */
  sick: number;
  /** The least and the most that pass for a healthy provider's own rate. */
  least: number;
  most: number;
}

/** Four failures in a row prove a clean provider sick, as do five or six among twenty. */
export const FAILURE_RATES: BadRates = { sick: 0.3, least: 0.01, most: 0.1 };
/** Seven late attempts in a row do. Lateness is weaker evidence, because every vendor has a tail. */
export const LATE_RATES: BadRates = { sick: 0.8, least: 0.1, most: 0.3 };

/** What one bad and one good event add to the evidence: the logarithms of their odds under sickness and under chance. */
export interface Odds {
  readonly bad: number;
  readonly good: number;
}

export function oddsOf({ sick, least, most }: BadRates, ownRate: number): Odds {
  const chance = Math.min(Math.max(ownRate * ALLOWANCE, least), most);
  return { bad: Math.log(sick / chance), good: Math.log((1 - sick) / (1 - chance)) };
}

/**
 * Decides whether bad attempts lie too close together to be chance: a CUSUM likelihood-ratio test. It counts
 * attempts and not seconds, so it works at any call rate. Attempts stand in the order of sending, and are good until
 * known to be bad, because in a burst the errors often come back together, before or after all the answers.
 */
export class Evidence {
  readonly recent = new Recent();
  readonly #rates: BadRates;
  readonly #bad = new Set<number>();
  #first = 1;
  #blockStart = 1;
  #badInBlock = 0;
  #blocks = 0;
  #ownRate: number;

  constructor(rates: BadRates) {
    this.#rates = rates;
    this.#ownRate = rates.least;
  }

  /** Notes that the attempt at `position` has been sent. */
  count(position: number, now: number): void {
    this.recent.add(now);
    if (position - this.#blockStart < BLOCK) return;
    this.#blocks = Math.min(this.#blocks + 1, BLOCKS_AVERAGED);
    this.#ownRate += (this.#badInBlock / BLOCK - this.#ownRate) / this.#blocks;
    this.#blockStart = position;
    this.#badInBlock = 0;
  }

  /** Notes that the attempt at `position` was bad. True if that proves the provider sick. */
  add(position: number): boolean {
    if (position < this.#first) return false;
    if (this.#bad.size === MEMORY) this.#bad.clear();
    this.#bad.add(position);
    this.#badInBlock++;
    const { bad, good } = oddsOf(this.#rates, this.#ownRate);
    return bad + this.#bestRun(position, -1, bad, good) + this.#bestRun(position, 1, bad, good) >= PROOF;
  }

  /** Sets aside all attempts before `position`. */
  restart(position: number): void {
    this.#bad.clear();
    this.recent.clear();
    this.#first = this.#blockStart = position;
    this.#badInBlock = 0;
  }

  /** The highest score of any stretch that starts beside `from` and runs in one direction. */
  #bestRun(from: number, direction: number, bad: number, good: number): number {
    let score = 0;
    let best = 0;
    for (let step = 1; step <= REACH && score > -PROOF; step++) {
      score += this.#bad.has(from + step * direction) ? bad : good;
      best = Math.max(best, score);
    }
    return best;
  }
}
