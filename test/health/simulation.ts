import type { AttemptResult } from "../../src/errors.js";
import { Health } from "../../src/health/health.js";
import { SyncSchedule } from "../../src/health/sharing/schedule.js";
import { fleetState } from "../../src/health/sharing/verdict.js";
import type { HealthChange } from "../../src/health/types.js";
import type { ProviderView } from "../../src/health/view.js";

const PRODUCT = "id_2";

export interface Vendor {
  weight: number;
  /** Its median latency. */
  ms: number;
  /** The standard deviation of the logarithm of its latency. */
  jitter?: number;
  /** The share of its calls that take twenty times as long. */
  tail?: number;
  errors?: number;
  /** How long an error takes, if not as long as an answer. */
  errorMs?: number;
  /** How an error ends, if not as `unavailable`. */
  refusal?: AttemptResult;
  retryAfterMs?: number;
  /** The share of genuine people whom it turns away. */
  denies?: number;
}

export type Fault = Partial<Vendor> & { slowdown?: number };

export interface Scenario {
  seed: number;
  vendors: Record<string, Vendor>;
  forMs: number;
  processes?: number;
  /** Calls a second in each process, evenly spaced unless `poisson`, and `burst` at a time. */
  rate?: number | ((process: number) => number);
  /** All processes call at the same moments. */
  inStep?: boolean;
  poisson?: boolean;
  burst?: number;
  /** In place of a rate: this many callers, each calling again as soon as it is answered. */
  workers?: number;
  timeoutMs?: number;
  fault?: (vendor: string, now: number, process: number) => Fault | false;
  /** The share of people who are true mismatches. */
  mismatches?: (now: number) => number;
  /** False for a run too long to remember. */
  keepsHits?: boolean;
  /** When our own event loop stands still, and for how long. */
  pauses?: [at: number, ms: number][];
}

export interface Hit {
  vendor: string;
  process: number;
  at: number;
  first: boolean;
  /** The fault made it fail or wait. */
  hurt: boolean;
}

/** Lehmer's generator, with the seed scrambled so that neighbouring seeds share nothing. */
function generator(seed: number) {
  let state = (Math.imul(seed + 1, 0x9e3779b1) >>> 1) % 2147483646 || 1;
  return () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
}

/** A binary heap of things to do, earliest first. */
class Agenda {
  #heap: { at: number; run: () => void }[] = [];

  add(at: number, run: () => void) {
    const heap = this.#heap;
    let i = heap.length;
    for (; i > 0 && heap[(i - 1) >> 1].at > at; i = (i - 1) >> 1) heap[i] = heap[(i - 1) >> 1];
    heap[i] = { at, run };
  }

  take() {
    const heap = this.#heap;
    const [first] = heap;
    const last = heap.pop();
    if (!last || last === first) return first;
    let i = 0;
    for (let child = 1; child < heap.length; i = child, child = 2 * i + 1) {
      if (child + 1 < heap.length && heap[child + 1].at < heap[child].at) child++;
      if (heap[child].at >= last.at) break;
      heap[i] = heap[child];
    }
    heap[i] = last;
    return first;
  }
}

/** Runs Health in one process or many, under a small weighted router with failover, on a fake clock. */
export function simulate(scenario: Scenario) {
  const { vendors, forMs, rate, burst = 1, workers = 0, timeoutMs = 3000, pauses = [], processes = 1 } = scenario;
  const random = generator(scenario.seed);
  const agenda = new Agenda();
  const hits: Hit[] = [];
  const changes: (HealthChange & { provider: string; at: number })[] = [];
  const ejected = new Set<string>();
  const rows = new Map<string, ProviderView[]>();
  const totals = { calls: 0, failed: 0, checks: 0, wrong: 0, writes: 0, reads: 0 };
  let now = 0;
  const fleet = Array.from({ length: processes }, (_, index) => {
    const schedule = new SyncSchedule();
    const onChange = ({ provider }, change) => changes.push({ provider, ...change, at: now });
    const health = new Health({ onChange, onNews: (news) => schedule.tell(news), onAttempt() {} }, `${index}`, random);
    const all = Object.entries(vendors).map(([name, vendor]) => ({ name, vendor, health: health.of(name, PRODUCT) }));
    return { index, health, schedule, all };
  });
  type Process = (typeof fleet)[number];
  type Entry = Process["all"][number];

  /** What falls due in a pause happens just after it, timers before I/O, as in Node. */
  function wake(at: number, timer: boolean) {
    const pause = pauses.find(([from, ms]) => at >= from && at < from + ms);
    return pause ? pause[0] + pause[1] + (timer ? 0 : 1) + (at - pause[0]) / pause[1] : at;
  }

  function draw(entries: Entry[]) {
    let point = random() * entries.reduce((sum, entry) => sum + entry.vendor.weight, 0);
    for (const entry of entries) {
      point -= entry.vendor.weight;
      if (point <= 0) return entry;
    }
  }

  function pick(candidates: Entry[]) {
    let healthy = candidates.filter((entry) => entry.health.standing(now) === "healthy" || !ejected.add(entry.name));
    const left = candidates.filter((entry) => ["healthy", "sick"].includes(entry.health.standing(now)));
    for (;;) {
      const entry = draw(healthy.length > 0 ? healthy : left);
      const attempt = entry?.health.admit(now, healthy.length === 0);
      if (!entry || attempt) return entry && attempt && { entry, attempt };
      healthy = healthy.filter((other) => other !== entry);
    }
  }

  /** Tries one vendor after another, and gives `done` the first answer and those not tried. */
  function ask(process: Process, left: Entry[], isGenuine: boolean, done: (answer?, left?: Entry[]) => void) {
    const picked = pick(left);
    if (!picked) return done();
    const { entry, attempt } = picked;
    const fault = scenario.fault?.(entry.name, now, process.index);
    const vendor: Vendor & Fault = fault ? { ...entry.vendor, ...fault } : entry.vendor;
    const { jitter = 0, tail = 0, errors = 0, slowdown = 1, denies = 0, refusal = "unavailable" } = vendor;
    const normal = jitter && Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random());
    const answerMs = vendor.ms * slowdown * Math.exp(jitter * normal) * (random() < tail ? 20 : 1);
    const fails = random() < errors;
    const answerAt = wake(now + (fails ? (vendor.errorMs ?? answerMs) : answerMs), false);
    const timeoutAt = wake(now + timeoutMs, true);
    const result: AttemptResult = timeoutAt < answerAt ? "timeout" : fails ? refusal : "ok";
    const outcome = isGenuine && !(denies && random() < denies) ? "match" : "mismatch";
    const hurt = !!fault && (fails || slowdown > 1);
    if (scenario.keepsHits !== false)
      hits.push({ vendor: entry.name, process: process.index, at: now, first: left === process.all, hurt });
    attempt.sent(now);
    agenda.add(Math.min(answerAt, timeoutAt), () => {
      attempt.end(result, now, vendor.retryAfterMs);
      const rest = left.filter((other) => other !== entry);
      if (result === "ok") done({ provider: entry.name, outcome }, rest);
      else ask(process, rest, isGenuine, done);
    });
  }

  function call(process: Process, done?: () => void) {
    const { health, schedule, all } = process;
    const mismatches = scenario.mismatches?.(now) ?? 0;
    const isGenuine = !(mismatches && random() < mismatches);
    const end = (...answers) => {
      if (!answers[0]) totals.failed++;
      else if (isGenuine && answers.every((answer) => answer?.outcome !== "match")) totals.wrong++;
      schedule.called(now);
      done?.();
    };
    totals.calls++;
    ask(process, all, isGenuine, (first, left = []) => {
      if (!first || !health.answered("shop", PRODUCT, first, now)) return end(first);
      totals.checks++;
      ask(process, left, isGenuine, (second) => {
        health.compared("shop", PRODUCT, first, second, now);
        end(first, second);
      });
    });
  }

  function arrive(process: Process, at: number, gapMs: number) {
    if (at >= forMs) return;
    agenda.add(wake(at, false), () => {
      for (let i = 0; i < burst; i++) call(process);
      arrive(process, at + gapMs * (scenario.poisson ? -Math.log(random()) : 1), gapMs);
    });
  }

  /** What FleetHealth does around Health, with a database that answers at once. Idle processes read once a second. */
  function tick(process: Process, at: number, readAt: number) {
    if (at >= forMs + timeoutMs) return;
    agenda.add(wake(at, true), () => {
      const { health, schedule } = process;
      if (health.tick(now)) schedule.called(now);
      const due = schedule.due(now);
      if (due === "write") {
        totals.writes++;
        schedule.writing(now);
        rows.set(health.id, health.views(now));
      }
      const reads = due !== undefined || now - readAt >= 1000;
      if (reads) {
        const others = new Map([...rows].filter(([id]) => id !== health.id));
        totals.reads++;
        schedule.reading(now);
        schedule.count(others, now);
        health.follow(others, now);
      }
      tick(process, now + 20, reads ? now : readAt);
    });
  }

  for (const process of fleet) {
    const own = typeof rate === "function" ? rate(process.index) : rate;
    const gapMs = (1000 * burst) / (own ?? 1);
    const work = () => void (now < forMs && call(process, work));
    if (own) arrive(process, processes === 1 || scenario.inStep ? 0 : random() * gapMs, gapMs);
    for (let i = 0; i < workers; i++) work();
    if (processes > 1) tick(process, random() * 20, 0);
  }
  for (let event = agenda.take(); event; event = agenda.take()) {
    now = Math.max(now, event.at);
    event.run();
  }

  return {
    ...totals,
    changes,
    hits,
    /** Those that a pick ever found not healthy. */
    ejected: [...ejected],
    hurt: hits.filter((hit) => hit.hurt).length,
    report: (name: string, index = 0) => fleet[index].health.of(name, PRODUCT).report(now),
    /** The state that `status()` would give at the end. */
    state: (name: string) =>
      fleetState(
        [...rows.values()].flat().filter(({ provider }) => provider === name),
        forMs,
      ).state,
    /** The vendor's part of the first attempts in a stretch of time, of processes from `firstProcess` on. */
    share(name: string, from = 0, to = forMs, firstProcess = 0) {
      const firsts = hits.filter((hit) => hit.first && hit.at >= from && hit.at < to && hit.process >= firstProcess);
      return firsts.filter((hit) => hit.vendor === name).length / firsts.length;
    },
  };
}

export type Outcome = ReturnType<typeof simulate>;

/** The same scenario under seeds 0 to `count` - 1. */
export function overSeeds(count: number, scenario: (seed: number) => Omit<Scenario, "seed">) {
  return Array.from({ length: count }, (_, seed) => simulate({ ...scenario(seed), seed }));
}

/** Vendors with weights 30, 90 and 60, and one latency for all or one each. */
export function three(ms: number | number[], traits: Partial<Vendor> = {}) {
  const [a, b = a, c = a] = [ms].flat();
  return {
    A: { weight: 30, ms: a, ...traits },
    B: { weight: 90, ms: b, ...traits },
    C: { weight: 60, ms: c, ...traits },
  };
}

/** Its events, such as "B down hanging". */
export const story = ({ changes }: Outcome) => changes.map(({ at: _at, ...change }) => Object.values(change).join(" "));
