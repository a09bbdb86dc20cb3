// What all processes' views of one provider and product add up to. Every process reaches the same result by itself.
import { type HealthState, NEVER } from "../types.js";
import type { ProviderView, SicknessView, SuspensionView } from "../view.js";
import { latest } from "./pooling.js";

/** What a process has seen counts for this long. */
export const EVIDENCE_MS = 600_000;
/** A process belongs to a provider's fleet for this long after a call of its own considered that provider. */
export const MEMBER_MS = 30_000;
/** One process's good answer contradicts what another sees up to this much later. */
const CONTRADICTS_MS = 15_000;
/** Until all have heard of a trouble, good answers may come from a provider that fails or throttles only some calls. */
const HEARING_MS = 1000;
/** How long the others have to contradict a single process, before its trouble is reported as the provider's. */
const CONTRADICTION_WAIT_MS = 5000;
/** A process that has had a good answer this lately does not follow a single other one. */
export const OWN_WORD_MS = 10_000;

type TroubleView = SicknessView | SuspensionView;

export interface FleetVerdict<T extends TroubleView> {
  /** The view of the process with the latest evidence. */
  trouble: T;
  /** The view of the process that probed last. */
  probed: T;
  sinceAt: number;
  /** Enough processes have seen it for all others to follow. */
  agreed: boolean;
  /** Only the processes that have it act on it, but they are most of the fleet. */
  contradicted: boolean;
  /** No process is likely to contradict it any more. */
  settled: boolean;
}

const membersOf = (views: readonly ProviderView[], now: number) =>
  views.filter(({ wantedAt }) => wantedAt > now - MEMBER_MS).length;

/** One process never speaks for the others, nor do the few on one host of a large fleet. */
export const quorumOf = (views: readonly ProviderView[], now: number) =>
  Math.max(2, Math.min(Math.ceil(membersOf(views, now) / 5), 5));

/** When the latest attempt was sent that shows this process to be free of such a trouble. */
function wellAtOf(view: ProviderView, { reason }: TroubleView): number {
  if (reason === "wrong_answers") return view.matchedAt;
  return reason === "hanging" || reason === "slow" || reason === "failing" ? view.wellAt : view.answeredAt;
}

function verdictOn<T extends TroubleView>(
  views: readonly ProviderView[],
  troubleOf: (view: ProviderView) => T | undefined,
  now: number,
): FleetVerdict<T> | undefined {
  const troubles = views.map(troubleOf).filter((trouble) => trouble !== undefined);
  const seen = troubles.filter(({ seenAt }) => seenAt > now - EVIDENCE_MS);
  if (seen.length === 0) return undefined;
  const wellAt = (trouble: T) =>
    latest(views, (view) => (troubleOf(view) === trouble ? NEVER : wellAtOf(view, trouble)));
  const standing = seen.filter((trouble) => {
    const heardAt = trouble.provedAt + (trouble.agreed || trouble.reason === "throttled" ? HEARING_MS : 0);
    return wellAt(trouble) <= Math.max(heardAt, trouble.seenAt - CONTRADICTS_MS);
  });
  const contradicted = standing.length === 0;
  const counted = contradicted ? seen.filter(({ repeated, seenAt }) => repeated && seenAt > now - MEMBER_MS) : standing;
  if (contradicted && (counted.length < 2 || counted.length <= membersOf(views, now) / 2)) return undefined;

  const last = (among: T[], at: "seenAt" | "probedAt") => among.reduce((a, b) => (b[at] > a[at] ? b : a));
  const wrong = counted.filter(({ reason }) => reason === "wrong_answers");
  const trouble = last(wrong.length > 0 ? wrong : counted, "seenAt");
  const agreed = !contradicted && (standing.length >= quorumOf(views, now) || standing.some((one) => one.agreed));
  return {
    trouble,
    probed: last(troubles, "probedAt"),
    sinceAt: Math.min(...counted.map(({ sinceAt }) => sinceAt)),
    agreed,
    contradicted,
    settled:
      agreed ||
      contradicted ||
      now > trouble.provedAt + CONTRADICTION_WAIT_MS ||
      wellAt(trouble) < trouble.provedAt - OWN_WORD_MS,
  };
}

export function sicknessVerdict(views: readonly ProviderView[], now: number) {
  return verdictOn(views, ({ sickness }) => sickness, now);
}

export function suspensionVerdict(views: readonly ProviderView[], now: number) {
  const verdict = verdictOn(views, ({ suspension }) => suspension, now);
  const isOver = verdict?.trouble.reason === "throttled" && now > verdict.probed.endsAt + CONTRADICTION_WAIT_MS;
  return isOver ? undefined : verdict;
}

export interface FleetState {
  state: HealthState;
  reason: string | null;
  sinceAt: number | undefined;
}

/** The provider's state for an operator. A trouble that is one process's own is no part of it. */
export function fleetState(views: readonly ProviderView[], now: number): FleetState {
  const suspension = suspensionVerdict(views, now);
  if (suspension) {
    const { trouble, probed, sinceAt, settled } = suspension;
    const { reason } = trouble;
    if (reason === "throttled" ? now < probed.endsAt : settled || reason === "out_of_credit")
      return { state: reason === "throttled" ? "resting" : "parked", reason, sinceAt };
  }
  const sickness = sicknessVerdict(views, now);
  if (!sickness?.settled) return { state: "healthy", reason: null, sinceAt: undefined };
  const { trouble, sinceAt } = sickness;
  const recovering =
    trouble.recovering || views.some((view) => view.sickness?.recovering && view.answeredAt > trouble.seenAt);
  return { state: recovering ? "recovering" : "sick", reason: trouble.reason, sinceAt };
}
