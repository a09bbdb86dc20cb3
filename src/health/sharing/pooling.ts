// The detectors' tests, put to the samples of many processes as if one process had made all their calls.
import { isContradicted, JUMP_PROVEN, JUMP_SUSPECTED, negativeOdds } from "../detection/answers.js";
import { type BadRates, FAILURE_RATES, LATE_RATES, type Odds, oddsOf, PROOF } from "../detection/evidence.js";
import { SAMPLE_SIZE } from "../detection/recent.js";
import { NEVER, type SicknessReason } from "../types.js";
import type { AnswersView, ProviderView, Sample } from "../view.js";

/** A process that has not written for this long is taken to have made no calls since. */
const SILENT_MS = 5000;
/** How far back a stretch of evidence reaches. */
const REACH_MS = 60_000;
const REACH = 64;
/** A suspicion lasts this long after the latest event that raised it. */
export const SUSPICION_MS = 3000;
/** With no other provider to compare with, lateness takes this many times the evidence. */
const UNCOMPARED_FACTOR = 4;
/** A run of equal answers is told of when it is e^18 times less likely than the usual share makes it. */
const RUN_PROVEN = 18;

export const sum = <T>(items: readonly T[], value: (item: T) => number) =>
  items.reduce((total, item) => total + value(item), 0);
export const latest = <T>(items: readonly T[], time: (item: T) => number) =>
  items.reduce((last, item) => Math.max(last, time(item)), NEVER);

type DatedSample = Sample & { viewAt: number };

/** The stretch of events, up to the latest bad one, that speaks most for sickness. */
interface Stretch {
  score: number;
  badAt: number[];
  /** How many processes have a bad event in it. */
  processes: number;
}

function perMs({ allAt, viewAt }: DatedSample, now: number): number {
  const spanMs = viewAt - (allAt[0] ?? viewAt) + Math.max(0, now - viewAt - SILENT_MS);
  return allAt.length / Math.max(spanMs, allAt.length < SAMPLE_SIZE ? 1000 : 1);
}

/** Bad events are written at once and good ones later, so a process is credited with good ones at its usual rate. */
function bestStretch(samples: readonly DatedSample[], odds: Odds, now: number): Stretch {
  const bad = samples.flatMap(({ badAt }) => badAt.filter((at) => at > now - REACH_MS)).sort((a, b) => b - a);
  const [lastAt = NEVER] = bad;
  const known = bad.length < 2 ? [] : samples.flatMap(({ allAt }) => allAt.filter((at) => at <= lastAt));
  const rate = sum(samples, (sample) => perMs(sample, now));
  let best = { score: 0, length: 0 };
  for (let length = 2; length <= Math.min(bad.length, REACH); length++) {
    const firstAt = bad[length - 1] as number;
    const expected = 1 + rate * (lastAt - firstAt);
    if (length * odds.bad + (expected - length) * odds.good < -PROOF) break;
    const events = Math.max(
      expected,
      sum(known, (at) => Number(at >= firstAt)),
    );
    const score = length * odds.bad + (events - length) * odds.good;
    if (score > best.score) best = { score, length };
  }
  const badAt = bad.slice(0, best.length).reverse();
  const [firstAt = now] = badAt;
  return { score: best.score, badAt, processes: sum(samples, (one) => Number((one.badAt.at(-1) ?? NEVER) >= firstAt)) };
}

function attemptStretch(views: readonly ProviderView[], kind: "failed" | "late", rates: BadRates, now: number) {
  const samples = views.filter(isWatching).map((view) => ({ ...view[kind], viewAt: view.viewAt }));
  const ownRate = sum(samples, ({ earlierBad }) => earlierBad) / (1 + sum(samples, ({ earlier }) => earlier));
  return bestStretch(samples, oddsOf(rates, ownRate), now);
}

/** A process that has found the provider sick sends it only probes, which are no sample of its calls. */
const isWatching = ({ sickness }: ProviderView) => !sickness || sickness.recovering;

/** Whether another provider kept its usual pace while this one was late, and whether any was late too. */
function comparePeers(provider: string, all: Iterable<readonly ProviderView[]>, since: number) {
  let common = false;
  for (const views of all) {
    if (views[0]?.provider === provider) continue;
    const late = sum(views, (view) => view.late.badAt.filter((at) => at >= since).length);
    if (sum(views, ({ promptAt }) => Number(promptAt >= since)) >= 2 + 2 * late) return "alone";
    common ||= late > 0 || views.some(({ sickness }) => sickness && sickness.reason !== "failing");
  }
  return common ? "common" : "unseen";
}

/** Sickness that several processes have proven between them. */
export interface PooledProof {
  reason: SicknessReason;
  sinceAt: number;
  /** The latest event of this process that is part of the proof. */
  ownAt: number;
  stopped: boolean;
}

export interface PooledEvidence {
  proof: PooledProof | undefined;
  /** While it may be late: since when. Other providers' prompt answers after that are worth telling at once. */
  lateSince: number | undefined;
  /** Its negative answers are to be checked until then. */
  suspectUntil: number;
}

/** The answers before each process's present run of negative ones, and how many of them were negative. */
export function usualAnswers(views: readonly ProviderView[]): { answers: number; negatives: number } {
  const all = views.flatMap(({ answers }) => answers ?? []);
  return {
    answers: sum(all, ({ negatives, run }) => negatives.earlier + (run.negative ? 0 : run.length)),
    negatives: sum(all, ({ negatives }) => negatives.earlierBad),
  };
}

/** `views` are those of one provider and product, with `own` among them. `all` has the views of every other too. */
export function poolEvidence(
  own: ProviderView,
  views: readonly ProviderView[],
  all: Iterable<readonly ProviderView[]>,
  quorum: number,
  now: number,
): PooledEvidence {
  let proof: PooledProof | undefined;
  const prove = (reason: SicknessReason, { badAt, processes }: Stretch, ownSample: Sample | undefined) => {
    const [sinceAt = now] = badAt;
    const ownAt = ownSample?.badAt.at(-1) ?? NEVER;
    if (processes < quorum || ownAt < sinceAt) return;
    const stopped = reason !== "wrong_answers" && latest(views, ({ answeredAt }) => answeredAt) < (badAt.at(-3) ?? now);
    proof = { reason, sinceAt, ownAt, stopped };
  };

  const late = attemptStretch(views, "late", LATE_RATES, now);
  // The first one or two may be chance, from before a slowdown of all providers.
  const lateSince = late.badAt[2];
  if (lateSince !== undefined && late.score >= PROOF) {
    const lateness = comparePeers(own.provider, all, lateSince);
    if (lateness === "alone" || (lateness === "unseen" && late.score >= UNCOMPARED_FACTOR * PROOF))
      prove("hanging", late, own.late);
  }

  const failed = attemptStretch(views, "failed", FAILURE_RATES, now);
  if (failed.score >= PROOF) prove(late.score >= PROOF / 2 ? "hanging" : "failing", failed, own.failed);

  const answers = views.flatMap(({ answers, viewAt }) => (answers ? { ...answers, viewAt } : []));
  const usual = usualAnswers(views);
  const odds = negativeOdds(usual.answers, usual.negatives);
  const samples = answers.map(({ negatives, viewAt }) => ({ ...negatives, viewAt }));
  const jump = odds && bestStretch(samples, odds, now);
  if (jump && jump.score >= JUMP_PROVEN) {
    const checks = (kind: "contradictedAt" | "confirmedAt") => answers.flatMap((view) => view[kind]);
    if (isContradicted(checks("contradictedAt"), checks("confirmedAt"), jump.badAt[0] ?? now))
      prove("wrong_answers", jump, own.answers?.negatives);
  }

  const isFresh = (late.badAt.at(-1) ?? NEVER) > now - SUSPICION_MS;
  const suspectAt = jump && jump.score >= JUMP_SUSPECTED ? jump.badAt.at(-1) : undefined;
  return { proof, lateSince: isFresh ? lateSince : undefined, suspectUntil: (suspectAt ?? NEVER) + SUSPICION_MS };
}

/** A run of equal answers, across all processes, that is too long for chance and that no second opinion can explain. */
export function uncheckedRun(views: readonly ProviderView[], now: number) {
  const all = views.flatMap(({ answers, viewAt }) => (answers ? { ...answers, viewAt } : []));
  const negative = all.reduce<(typeof all)[number] | undefined>(
    (last, view) => (last && lastAnswerAt(last) >= lastAnswerAt(view) ? last : view),
    undefined,
  )?.run.negative;
  if (negative === undefined) return undefined;
  const sinceAt = latest(all, (view) => (view.run.negative === negative ? view.run.sinceAt : lastAnswerAt(view)));
  const length = sum(all, (view) => {
    if (view.run.negative !== negative) return 0;
    const lastAt = lastAnswerAt(view);
    const share = view.run.sinceAt >= sinceAt ? 1 : (lastAt - sinceAt) / (lastAt - view.run.sinceAt);
    return lastAt < sinceAt ? 0 : view.run.length * share;
  });
  const earlier = 1 + sum(all, ({ negatives }) => negatives.earlier);
  const negatives = sum(all, (view) => view.negatives.earlierBad);
  // The odds against so long a run, where all that is known of the usual share is these earlier answers.
  const score = (negative ? earlier - 1 - negatives : negatives) * Math.log1p(length / earlier);
  if (score < RUN_PROVEN || latest(all, lastAnswerAt) < now - REACH_MS) return undefined;
  if (!negative) return { reason: "all_match", sinceAt };
  const checkedAt = latest(all, (view) => Math.max(...view.contradictedAt, ...view.confirmedAt));
  const isUnchecked = latest(all, ({ uncheckedAt }) => uncheckedAt) > sinceAt && checkedAt < sinceAt;
  return isUnchecked ? { reason: "many_negatives", sinceAt } : undefined;
}

const lastAnswerAt = ({ negatives, run }: AnswersView) => negatives.allAt.at(-1) ?? run.sinceAt;
