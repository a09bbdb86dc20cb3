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
const SUSPICION_MS = 3000;
/** Older lateness proves nothing, because that of other providers at the time has been forgotten. */
const LATE_PROOF_MS = 8000;
/** With no other provider to compare with, lateness takes this many times the evidence. */
const UNCOMPARED_FACTOR = 3;
/** A run of equal answers is told of when it is e^18 times less likely than the usual share makes it. */
const RUN_PROVEN = 18;

export const sum = <T>(items: readonly T[], value: (item: T) => number) =>
  items.reduce((total, item) => total + value(item), 0);
export const latest = <T>(items: readonly T[], time: (item: T) => number) =>
  items.reduce((last, item) => Math.max(last, time(item)), NEVER);

type DatedSample = readonly [sample: Sample, viewAt: number];

/** The stretch of events, up to the latest bad one, that speaks most for sickness. */
interface Stretch {
  score: number;
  badAt: number[];
  /** How many processes have a bad event in it. */
  processes: number;
}

function perMs([{ allAt }, viewAt]: DatedSample, now: number): number {
  const spanMs = viewAt - (allAt[0] ?? viewAt) + Math.max(0, now - viewAt - SILENT_MS);
  return allAt.length / Math.max(spanMs, allAt.length < SAMPLE_SIZE ? 1000 : 1);
}

/** Bad events are written at once and good ones later, so a process is credited with good ones at its usual rate. */
function bestStretch(samples: readonly DatedSample[], odds: Odds, now: number): Stretch {
  const bad: number[] = [];
  for (const [{ badAt }] of samples) for (const at of badAt) if (at > now - REACH_MS) bad.push(at);
  bad.sort((a, b) => b - a);
  const [lastAt = NEVER] = bad;
  const rate = sum(samples, (sample) => perMs(sample, now));
  const scoreOf = (length: number, events: number) => length * odds.bad + (events - length) * odds.good;
  let best = { score: 0, length: 0 };
  for (let length = 2; length <= Math.min(bad.length, REACH); length++) {
    const firstAt = bad[length - 1] as number;
    const expected = 1 + rate * (lastAt - firstAt);
    if (scoreOf(length, expected) < -PROOF) break;
    if (scoreOf(length, expected) <= best.score) continue;
    const known = sum(samples, ([{ allAt }]) => sum(allAt, (at) => Number(at >= firstAt && at <= lastAt)));
    const score = scoreOf(length, Math.max(expected, known));
    if (score > best.score) best = { score, length };
  }
  const badAt = bad.slice(0, best.length).reverse();
  const [firstAt = now] = badAt;
  const processes = sum(samples, ([sample]) => Number((sample.badAt.at(-1) ?? NEVER) >= firstAt));
  return { score: best.score, badAt, processes };
}

function attemptStretch(views: readonly ProviderView[], kind: "failed" | "late", rates: BadRates, now: number) {
  const samples = views.filter(isWatching).map((view): DatedSample => [view[kind], view.viewAt]);
  const ownRate = sum(samples, ([{ earlierBad }]) => earlierBad) / (1 + sum(samples, ([{ earlier }]) => earlier));
  return bestStretch(samples, oddsOf(rates, ownRate), now);
}

/** A process that has found the provider sick sends it only probes, which are no sample of its calls. */
const isWatching = ({ sickness }: ProviderView) => !sickness || sickness.recovering;

/** Those of the processes that have had answers to identity checks. */
const answering = (views: readonly ProviderView[]) =>
  views.filter((view): view is ProviderView & { answers: AnswersView } => view.answers !== undefined);

/** Whether another provider kept its usual pace while this one was late, and whether any was late too. */
function comparePeers(provider: string, all: Iterable<readonly ProviderView[]>, since: number) {
  let common = false;
  for (const views of all) {
    if (views[0]?.provider === provider) continue;
    const late = sum(views, (view) => view.late.badAt.filter((at) => at >= since).length);
    // On a busy host few answers are prompt, so twice as many that are merely in time will do.
    const pace = sum(views, ({ promptAt, wellAt }) => (promptAt >= since ? 1 : Number(wellAt >= since) / 2));
    if (pace >= 2 + 2 * late) return "alone";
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
  /** While it may be late: since when. Other providers' good answers after that are worth telling at once. */
  lateSince: number | undefined;
  /** Its negative answers are to be checked until then. */
  suspectUntil: number;
}

/** The answers before each process's present run of negative ones, and how many of them were negative. */
export function usualAnswers(views: readonly ProviderView[]): { answers: number; negatives: number } {
  const all = answering(views).map(({ answers }) => answers);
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
  // The first may be chance, from before a slowdown of all providers.
  const lateSince = late.badAt[1];
  const lateAgoMs = now - (late.badAt.at(-1) ?? NEVER);
  if (lateSince !== undefined && late.score >= PROOF && lateAgoMs < LATE_PROOF_MS) {
    const lateness = comparePeers(own.provider, all, lateSince);
    if (lateness === "alone" || (lateness === "unseen" && late.score >= UNCOMPARED_FACTOR * PROOF))
      prove("hanging", late, own.late);
  }

  const failed = attemptStretch(views, "failed", FAILURE_RATES, now);
  if (failed.score >= PROOF) prove(late.score >= PROOF / 2 ? "hanging" : "failing", failed, own.failed);

  const usual = usualAnswers(views);
  const odds = negativeOdds(usual.answers, usual.negatives);
  const samples = answering(views).map(({ answers, viewAt }): DatedSample => [answers.negatives, viewAt]);
  const jump = odds && bestStretch(samples, odds, now);
  if (jump && jump.score >= JUMP_PROVEN) {
    const checks = (kind: "contradictedAt" | "confirmedAt") => answering(views).flatMap(({ answers }) => answers[kind]);
    if (isContradicted(checks("contradictedAt"), checks("confirmedAt"), jump.badAt[0] ?? now))
      prove("wrong_answers", jump, own.answers?.negatives);
  }

  const isFresh = lateAgoMs < SUSPICION_MS && late.score >= PROOF / 3;
  const suspectAt = jump && jump.score >= JUMP_SUSPECTED ? jump.badAt.at(-1) : undefined;
  return { proof, lateSince: isFresh ? lateSince : undefined, suspectUntil: (suspectAt ?? NEVER) + SUSPICION_MS };
}

/** A run of equal answers, across all processes, that is too long for chance and that no second opinion can explain. */
export function uncheckedRun(views: readonly ProviderView[], now: number) {
  const all = answering(views).map(({ answers }) => answers);
  const negative = all.reduce<AnswersView | undefined>(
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
