import { NEVER } from "../types.js";
import type { AnswersView } from "../view.js";
import { type Odds, oddsOf } from "./evidence.js";
import { Recent } from "./recent.js";

/** Negative answers are checked once a jump explains them e^8 times better than chance: four in a row, if 5% is usual. */
export const JUMP_SUSPECTED = 8;
/** Ejection takes far more, because two healthy vendors can differ on many of the people whom one turns away. */
export const JUMP_PROVEN = 18;
/** A provider has no usual share of negative answers before it has given this many others. */
const FIRST_MATCHES = 10;
/** The usual share is that of about this many answers, */
const MEMORY = 4000;
/** of which one run of negative answers makes up at most this many. */
const LONGEST_USUAL_RUN = 20;
/** So many of the latest second opinions are weighed, */
const CHECKS = 8;
/** and it takes this many to show anything. */
const QUORUM = 3;
/** A burst of bad data is not checked whole before the first second opinion is back. */
const MAX_CHECKING = 32;
/** A source that sends bad data has this share of its negative answers checked, */
const SAMPLED = 1 / 64;
/** until it has had this many matches in a row, or no confirmation for this long. */
const MATCHES_IN_A_ROW = 8;
const CONFIRMED_MS = 300_000;
const MAX_SOURCES = 200;

/** The evidence of a jump, given earlier answers. Undefined while there have been too few. */
export function negativeOdds(answers: number, negatives: number): Odds | undefined {
  if (answers - negatives < FIRST_MATCHES) return undefined;
  const usual = Math.min(negatives / answers, 0.7);
  return oddsOf({ sick: (1 + usual) / 2, least: 0.03, most: usual + 0.05 }, usual);
}

/** Whether most of the latest second opinions have contradicted the provider. */
export function isContradicted(contradictedAt: readonly number[], confirmedAt: readonly number[], from: number) {
  const latest = [...contradictedAt, ...confirmedAt].sort((a, b) => b - a);
  const count = (times: readonly number[]) => times.filter((at) => at >= Math.max(from, latest[CHECKS - 1] ?? from));
  const contradictions = count(contradictedAt).length;
  return contradictions >= QUORUM && contradictions > 2 * count(confirmedAt).length;
}

/** What the other processes add. */
export interface FleetAnswers {
  /** Their earlier answers, and the negative ones among those. */
  answers: number;
  negatives: number;
  /** Negative answers are to be checked until then. */
  suspectUntil: number;
  sources: readonly AnswersView["sources"][number][];
}

interface ConfirmedSource {
  confirmedAt: number[];
  /** Those of other processes. */
  othersAt: number[];
  revokedAt: number;
  matches: number;
}

function remember(times: number[], now: number, most: number): void {
  if (times.push(now) > most) times.shift();
}

/** Watches one provider's share of negative answers, and says which of them to put to a second provider. */
export class AnswerDetector {
  /** When the negative answers began to stand out. */
  jumpAt = NEVER;
  readonly recent = new Recent();
  readonly #sources = new Map<string, ConfirmedSource>();
  readonly #run = { negative: false, length: 0, sinceAt: NEVER };
  #fleet: FleetAnswers | undefined;
  #earlier = 0;
  #earlierNegatives = 0;
  /** A CUSUM of the answers, with what the next match takes off it. */
  #score = 0;
  #matchOdds = 0;
  #checking = 0;
  #contradictedAt: number[] = [];
  #confirmedAt: number[] = [];
  #uncheckedAt = NEVER;

  constructor(private readonly random: () => number) {}

  /** Whether this process's own evidence proves the answers wrong. */
  get isProven(): boolean {
    return this.#score >= JUMP_PROVEN && isContradicted(this.#contradictedAt, this.#confirmedAt, this.jumpAt);
  }

  isSuspect(now: number): boolean {
    return this.#score >= JUMP_SUSPECTED || now < (this.#fleet?.suspectUntil ?? NEVER);
  }

  /** Notes an answer that is not negative. */
  matched(source: string, now: number): void {
    const confirmed = this.#sources.size > 0 ? this.#sources.get(source) : undefined;
    if (confirmed && ++confirmed.matches === MATCHES_IN_A_ROW) confirmed.revokedAt = now;
    this.#count(false, now);
    this.#score = Math.max(0, this.#score + this.#matchOdds);
  }

  /** Whether second opinions have shown that this source's people really are not who they say. */
  sendsBadData(source: string, now: number): boolean {
    const confirmed = this.#sources.get(source);
    if (!confirmed) return false;
    confirmed.matches = 0;
    const times = [...confirmed.confirmedAt, ...confirmed.othersAt].filter((at) => at > confirmed.revokedAt);
    return times.length >= QUORUM && Math.max(...times) > now - CONFIRMED_MS;
  }

  /** Whether to check a negative answer to a source that sends bad data. It is no evidence either way. */
  isSampled(): boolean {
    return this.random() < SAMPLED;
  }

  /** Notes a negative answer, and says whether to check it. */
  refused(now: number): boolean {
    this.recent.setBad(this.#count(true, now));
    const fleet = this.#fleet;
    const odds = negativeOdds(this.#earlier + (fleet?.answers ?? 0), this.#earlierNegatives + (fleet?.negatives ?? 0));
    if (!odds) return false;
    if (this.#score === 0) this.jumpAt = now;
    this.#score = Math.min(this.#score + odds.bad, JUMP_PROVEN + odds.bad);
    this.#matchOdds = odds.good;
    if (!this.isSuspect(now) || this.#checking >= MAX_CHECKING) return false;
    this.#checking++;
    return true;
  }

  /** Notes what a second provider said of a negative answer. */
  checked(source: string, outcome: "confirmed" | "contradicted" | "unchecked", now: number): void {
    this.#checking = Math.max(0, this.#checking - 1);
    if (outcome === "unchecked") {
      this.#uncheckedAt = now;
    } else if (outcome === "confirmed") {
      remember(this.#confirmedAt, now, CHECKS);
      this.confirm(source, now);
    } else {
      remember(this.#contradictedAt, now, CHECKS);
      const confirmed = this.#sources.get(source);
      if (confirmed) confirmed.revokedAt = now;
    }
  }

  /** This provider and another have both turned away a person of this source. */
  confirm(source: string, now: number): void {
    remember(this.#source(source).confirmedAt, now, QUORUM);
    if (!this.sendsBadData(source, now)) return;
    this.#score = 0;
    this.recent.clear();
  }

  /** Sets aside the evidence so far. */
  restart(): void {
    this.#score = this.#run.length = this.#checking = 0;
    this.#contradictedAt = [];
    this.#confirmedAt = [];
    this.recent.clear();
  }

  follow(fleet: FleetAnswers | undefined): void {
    this.#fleet = fleet;
    for (const confirmed of this.#sources.values()) confirmed.othersAt = [];
    for (const { name, confirmedAt, revokedAt } of fleet?.sources ?? []) {
      const confirmed = this.#source(name);
      confirmed.othersAt.push(...confirmedAt);
      confirmed.revokedAt = Math.max(confirmed.revokedAt, revokedAt);
    }
  }

  view(now: number): AnswersView {
    const sources: AnswersView["sources"] = [];
    for (const [name, { confirmedAt, othersAt, revokedAt }] of this.#sources) {
      const lastAt = Math.max(...confirmedAt, ...othersAt);
      if (lastAt > now - CONFIRMED_MS) sources.push({ name, confirmedAt: [...confirmedAt], revokedAt });
      else this.#sources.delete(name);
    }
    return {
      negatives: { ...this.recent.sample(), earlier: this.#earlier, earlierBad: this.#earlierNegatives },
      run: { ...this.#run },
      jumpAt: this.#score > 0 ? this.jumpAt : NEVER,
      contradictedAt: [...this.#contradictedAt],
      confirmedAt: [...this.#confirmedAt],
      uncheckedAt: this.#uncheckedAt,
      sources,
    };
  }

  /** A run counts towards the usual share only once it is over, so that a fault does not become its own measure. */
  #count(negative: boolean, now: number): number {
    const run = this.#run;
    if (run.negative !== negative) {
      const length = run.negative ? Math.min(run.length, LONGEST_USUAL_RUN) : run.length;
      const kept = Math.min(1, MEMORY / (this.#earlier + length));
      this.#earlier = (this.#earlier + length) * kept;
      this.#earlierNegatives = (this.#earlierNegatives + (run.negative ? length : 0)) * kept;
      run.negative = negative;
      run.length = 0;
    }
    if (run.length++ === 0) run.sinceAt = now;
    return this.recent.add(now);
  }

  #source(name: string): ConfirmedSource {
    const confirmed = this.#sources.get(name) ?? { confirmedAt: [], othersAt: [], revokedAt: NEVER, matches: 0 };
    this.#sources.set(name, confirmed);
    if (this.#sources.size > MAX_SOURCES) this.#sources.delete(this.#sources.keys().next().value as string);
    return confirmed;
  }
}
