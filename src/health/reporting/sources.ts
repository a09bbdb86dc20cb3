import { append } from "../../collections.js";
import type { Attempt, ErrorCode } from "../../errors.js";
import { NEVER } from "../types.js";
import type { SourceView } from "../view.js";

/** The counts are of about the last this long, but of no fewer than 4 calls and no more than 50. */
const MEMORY_MS = 2500;
const FADING = { most: 0.75, least: 0.98 };
/** Three failed calls in a row reach the first, and two the second. */
const FAILED_CALLS = { down: 2.2, degraded: 1.5 };
const FAILED_SHARE = { down: 0.5, degraded: 0.1, forgotten: 0.02 };
/** A run of good calls ends an outage at once, if it is this long and this unlikely at the share that was failing. */
const GOOD_RUN = { calls: 20, chance: 1e-4 };
/** A source that has had no call for this long is not known to be failing. */
const QUIET_MS = 300_000;
/** A call that is given less than this runs out of time by its caller's own doing. */
const FAIR_DEADLINE_MS = 1000;

/** The code of a source whose latest call its own limit refused. That is worth showing, but is no outage. */
export const AT_LIMIT = "QUOTA_EXCEEDED";

/** A call that has begun. */
export interface BegunCall {
  readonly startedAt: number;
  readonly attempts: readonly Attempt[];
}

/** Whether it failed for a cause that is not the caller's, a closed source or the source's own limit. */
export function isOutage(code: ErrorCode, call: BegunCall | undefined, now: number): boolean {
  if (code === "DEADLINE_EXCEEDED") return !call || now - call.startedAt >= FAIR_DEADLINE_MS - 10;
  if (code === "ALL_FAILED")
    return !call?.attempts.every(({ result }) => result === "rejected" || result === "unsupported");
  return code === "NO_PROVIDER" || code === "OVERLOADED" || code === "STORE_UNAVAILABLE";
}

interface SourceCounts {
  ok: number;
  failed: number;
  /** The commonest error code, by a running majority vote. */
  code: string;
  votes: number;
  /** The good calls since the last failure, and the share that was good at that time. */
  run: number;
  goodShare: number;
  sinceAt: number;
  lastAt: number;
}

/** How a source's latest calls have fared in all processes. */
export interface SourceCalls {
  state: "ok" | "degraded" | "down";
  code: string;
  sinceAt: number;
}

/** Counts how each source's latest calls have ended in this process. */
export class SourceCounter {
  /** Whether `views` has anything new to tell. */
  isChanged = false;
  readonly #counts = new Map<string, SourceCounts>();
  /** Those that are failing here or elsewhere. Only they are told of. */
  #watched = new Set<string>();

  /** `code` is undefined for a call that was answered. */
  count(source: string, code: ErrorCode | undefined, now: number): void {
    let counts = this.#counts.get(source);
    if (!counts) {
      counts = { ok: 0, failed: 0, code: "", votes: 0, run: 0, goodShare: 1, sinceAt: NEVER, lastAt: now };
      this.#counts.set(source, counts);
    }
    const kept = Math.min(Math.max(1 - (now - counts.lastAt) / MEMORY_MS, FADING.most), FADING.least);
    counts.ok *= kept;
    counts.failed *= kept;
    counts.lastAt = now;
    if (counts.code === AT_LIMIT) counts.code = "";
    if (code === AT_LIMIT) {
      Object.assign(counts, { ok: 1, failed: 0, code, votes: 0 });
      this.#watched.add(source);
    } else if (code) {
      if (!isFailing(counts.ok, counts.failed)) Object.assign(counts, { sinceAt: now, votes: 0 });
      counts.failed++;
      counts.run = 0;
      counts.goodShare = counts.ok / (counts.ok + counts.failed);
      if (counts.votes === 0) counts.code = code;
      counts.votes = Math.min(counts.votes + (counts.code === code ? 1 : -1), 10);
      this.#watched.add(source);
    } else {
      counts.ok++;
      if (counts.failed > 0 && ++counts.run >= GOOD_RUN.calls && counts.goodShare ** counts.run < GOOD_RUN.chance)
        counts.failed = 0;
    }
    this.isChanged ||= this.#watched.size > 0 && this.#watched.has(source);
  }

  remove(source: string): void {
    this.#counts.delete(source);
  }

  views(): SourceView[] {
    const round = (count: number) => Math.round(count * 100) / 100;
    return [...this.#watched].flatMap((name): SourceView[] => {
      const counts = this.#counts.get(name);
      return counts ? [[name, round(counts.ok), round(counts.failed), counts.code, counts.sinceAt, counts.lastAt]] : [];
    });
  }

  /** Adds up this process's counts and the others', for each source that is failing anywhere or is in `outages`. */
  pool(others: Iterable<readonly SourceView[]>, outages: Iterable<string>, now: number): Map<string, SourceCalls> {
    const isLive = ([, , , , , lastAt]: SourceView) => lastAt > now - QUIET_MS;
    const theirs = [...others].flat().filter(isLive);
    const failing = [...theirs, ...this.views().filter(isLive)].filter(
      ([, ok, failed, code]) => code === AT_LIMIT || isFailing(ok, failed),
    );
    const watched = new Set([...failing.map(([name]) => name), ...outages]);
    // Calls that go well here may outweigh those that fail elsewhere.
    for (const name of watched) this.isChanged ||= !this.#watched.has(name) && this.#counts.has(name);
    this.#watched = watched;

    const bySource = new Map<string, SourceView[]>();
    for (const view of [...theirs, ...this.views().filter(isLive)]) {
      if (watched.has(view[0])) append(bySource, view[0], view);
    }
    return new Map(Array.from(bySource, ([name, views]) => [name, addUp(views)]));
  }
}

const isFailing = (ok: number, failed: number) => failed > FAILED_SHARE.forgotten * (ok + failed);

/** Each process's counts fade as they would have if it had made the later calls too. */
function addUp(views: SourceView[]): SourceCalls {
  views.sort((a, b) => b[5] - a[5]);
  const [, , , newestCode, , newestAt] = views[0] as SourceView;
  if (newestCode === AT_LIMIT) return { state: "ok", code: AT_LIMIT, sinceAt: newestAt };
  const total = { ok: 0, failed: 0, code: "", most: 0, sinceAt: newestAt };
  for (const [, ok, failed, code, sinceAt, lastAt] of views) {
    const asOneCall = FADING.most ** (total.ok + total.failed) / (ok + failed);
    const weight = Math.max(Math.exp((lastAt - newestAt) / MEMORY_MS), asOneCall);
    total.ok += ok * weight;
    total.failed += failed * weight;
    if (failed * weight > total.most) Object.assign(total, { code, most: failed * weight });
    if (isFailing(ok, failed) && weight * (ok + failed) > 0.3) total.sinceAt = Math.min(total.sinceAt, sinceAt);
  }
  const { ok, failed, code, sinceAt } = total;
  const is = (state: "down" | "degraded") =>
    failed >= FAILED_CALLS[state] && failed > FAILED_SHARE[state] * (ok + failed);
  return { state: is("down") ? "down" : is("degraded") || failed > ok ? "degraded" : "ok", code, sinceAt };
}
