import type { FleetAnswers } from "../detection/answers.js";
import { FIRST_ANSWERS, lateMsOf } from "../detection/latency.js";
import { NEVER } from "../types.js";
import type { ProviderView, SicknessView, SuspensionView } from "../view.js";
import { latest, type PooledEvidence, poolEvidence, sum, usualAnswers } from "./pooling.js";
import { type FleetVerdict, quorumOf, sicknessVerdict, suspensionVerdict } from "./verdict.js";

/** Processes probe in turn. Each waits this long for the one before it, which is enough to hear of its probe. */
const TURN_MS = 800;
const MAX_TURNS = 8;
/** A process has a turn while its calls have considered the provider this lately. */
const CALLING_MS = 6000;
/** What is late for a provider that has answered nobody yet. */
const UNTRIED_LATE_MS = 1000;

/** A verdict, and how long this process leaves each probe to those whose turn comes first. */
export type Followed<T extends SicknessView | SuspensionView> = FleetVerdict<T> & { turnMs: number };

/** All that one process takes from the others about one provider and product. */
export interface FleetOpinion extends Pick<PooledEvidence, "proof" | "lateSince"> {
  sickness: Followed<SicknessView> | undefined;
  suspension: Followed<SuspensionView> | undefined;
  /** Probes that were answered late in other processes, and when the first was. */
  slow: { probes: number; sinceAt: number };
  relearntAt: number;
  /** The latest ramp of other processes: its start, its good answers, and when each of them last failed in one. */
  ramp: { startedAt: number; answers: number; failedAt: number[] };
  lateMs: number;
  answers: FleetAnswers;
}

/** Whoever probed longest ago goes first, so that no process with a broken route keeps the provider from the rest. */
function turnMsOf(own: ProviderView, views: readonly ProviderView[], kind: "sickness" | "suspension", now: number) {
  const probedAt = (view: ProviderView) => Math.max(view[kind]?.probedAt ?? NEVER, NEVER / 2);
  const calling = views.filter((view) => view === own || view.wantedAt > now - CALLING_MS);
  return Math.min(calling.sort((a, b) => probedAt(a) - probedAt(b)).indexOf(own), MAX_TURNS) * TURN_MS;
}

function lateMsFrom(views: readonly ProviderView[], others: readonly ProviderView[], now: number): number {
  const answers = sum(views, ({ latency }) => latency.answers);
  const isAlone = !others.some(({ wantedAt }) => wantedAt > now - CALLING_MS);
  if (answers <= FIRST_ANSWERS) return isAlone ? Number.POSITIVE_INFINITY : UNTRIED_LATE_MS;
  return lateMsOf(Math.expm1(sum(views, ({ latency }) => latency.answers * Math.log1p(latency.usualMs)) / answers));
}

/** `views` has `own` among them, in an order that all processes share. `all` has those of every provider. */
export function opinionFor(
  own: ProviderView,
  views: readonly ProviderView[],
  all: Iterable<readonly ProviderView[]>,
  now: number,
): FleetOpinion {
  const others = views.filter((view) => view !== own);
  const followed = <T extends SicknessView | SuspensionView>(
    verdict: FleetVerdict<T> | undefined,
    kind: "sickness" | "suspension",
  ) => (verdict && !verdict.contradicted ? { ...verdict, turnMs: turnMsOf(own, views, kind, now) } : undefined);
  const sharing = others.map(({ sickness }) => sickness).filter((view): view is SicknessView => view?.agreed === true);
  const slow = sharing.filter(({ slowProbes }) => slowProbes > 0);
  const ramps = sharing.filter(({ recovering }) => recovering).map(({ ramp }) => ramp);
  const usual = usualAnswers(others);
  const { proof, lateSince, suspectUntil } = poolEvidence(own, views, all, quorumOf(views, now), now);
  return {
    proof,
    lateSince,
    sickness: followed(sicknessVerdict(views, now), "sickness"),
    suspension: followed(suspensionVerdict(views, now), "suspension"),
    slow: {
      probes: sum(slow, ({ slowProbes }) => slowProbes),
      sinceAt: Math.min(now, ...slow.map(({ slowSinceAt }) => slowSinceAt)),
    },
    relearntAt: latest(others, ({ relearntAt }) => relearntAt),
    ramp: {
      startedAt: latest(ramps, ({ startedAt }) => startedAt),
      answers: sum(ramps, ({ answers }) => answers),
      failedAt: sharing.map(({ ramp }) => ramp.failedAt),
    },
    lateMs: lateMsFrom(views, others, now),
    answers: {
      answers: usual.answers,
      negatives: usual.negatives,
      suspectUntil,
      sources: others.filter(({ answers }) => answers?.sources.length).flatMap(({ answers }) => answers?.sources ?? []),
    },
  };
}
