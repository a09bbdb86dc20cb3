import type { AttemptResult } from "../../src/errors.js";
import { Health } from "../../src/health/health.js";
import type { HealthChange, ProviderHealth } from "../../src/health/types.js";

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
}

export type Fault = Partial<Vendor> & { slowdown?: number };

export interface Scenario {
  seed: number;
  vendors: Record<string, Vendor>;
  forMs: number;
  /** Calls a second, evenly spaced unless `poisson`, and `burst` at a time. */
  rate?: number;
  poisson?: boolean;
  burst?: number;
  /** In place of a rate: this many callers, each calling again as soon as it is answered. */
  workers?: number;
  timeoutMs?: number;
  fault?: (vendor: string, now: number) => Fault | false;
  /** When our own event loop stands still, and for how long. */
  pauses?: [at: number, ms: number][];
}

export interface Hit {
  vendor: string;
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

/** Runs Health under a small weighted router with failover, on a fake clock. */
export function simulate(scenario: Scenario) {
  const { vendors, forMs, rate, burst = 1, workers = 0, timeoutMs = 3000, pauses = [] } = scenario;
  const random = generator(scenario.seed);
  const agenda = new Agenda();
  const hits: Hit[] = [];
  const changes: (HealthChange & { provider: string; at: number })[] = [];
  const ejected = new Set<string>();
  let failed = 0;
  let now = 0;
  const health = new Health({
    onChange: ({ provider }, change) => changes.push({ provider, ...change, at: now }),
    onNews() {},
    onAttempt() {},
  });
  const all = Object.entries(vendors).map(([name, vendor]) => ({ name, vendor, health: health.of(name, "id_2") }));
  type Entry = { name: string; vendor: Vendor; health: ProviderHealth };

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

  function pick(left: Entry[]) {
    let healthy = left.filter((entry) => entry.health.standing(now) === "healthy" || !ejected.add(entry.name));
    for (;;) {
      const entry = draw(healthy.length > 0 ? healthy : left);
      const attempt = entry?.health.admit(now, healthy.length === 0);
      if (!entry || attempt) return entry && attempt && { entry, attempt };
      healthy = healthy.filter((other) => other !== entry);
    }
  }

  function call(done?: () => void, left = all) {
    const picked = pick(left);
    if (!picked) {
      failed++;
      return done?.();
    }
    const { entry, attempt } = picked;
    const fault = scenario.fault?.(entry.name, now);
    const vendor: Vendor & Fault = fault ? { ...entry.vendor, ...fault } : entry.vendor;
    const { jitter = 0, tail = 0, errors = 0, slowdown = 1 } = vendor;
    const normal = jitter && Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random());
    const answerMs = vendor.ms * slowdown * Math.exp(jitter * normal) * (random() < tail ? 20 : 1);
    const fails = random() < errors;
    const answerAt = wake(now + (fails ? (vendor.errorMs ?? answerMs) : answerMs), false);
    const timeoutAt = wake(now + timeoutMs, true);
    const result: AttemptResult = timeoutAt < answerAt ? "timeout" : fails ? "unavailable" : "ok";
    hits.push({ vendor: entry.name, at: now, first: left === all, hurt: !!fault && (fails || slowdown > 1) });
    attempt.sent(now);
    agenda.add(Math.min(answerAt, timeoutAt), () => {
      attempt.end(result, now);
      if (result === "ok") return done?.();
      call(
        done,
        left.filter((other) => other !== entry),
      );
    });
  }

  function arrive(at: number, gapMs: number) {
    if (at >= forMs) return;
    agenda.add(wake(at, false), () => {
      for (let i = 0; i < burst; i++) call();
      arrive(at + gapMs * (scenario.poisson ? -Math.log(random()) : 1), gapMs);
    });
  }

  const work = () => void (now < forMs && call(work));
  if (rate) arrive(0, (1000 * burst) / rate);
  for (let i = 0; i < workers; i++) work();
  for (let event = agenda.take(); event; event = agenda.take()) {
    now = Math.max(now, event.at);
    event.run();
  }

  return {
    changes,
    failed,
    /** Those that a pick ever found not healthy. */
    ejected: [...ejected],
    hurt: hits.filter((hit) => hit.hurt).length,
    report: (name: string) => health.of(name, "id_2").report(now),
    /** The vendor's part of the first attempts in a stretch of time. */
    share(name: string, from = 0, to = forMs) {
      const firsts = hits.filter((hit) => hit.first && hit.at >= from && hit.at < to);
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
