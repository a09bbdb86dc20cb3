import { randomRule } from "./random.js";
import { type Allowed, type Rule, sharesByWeight } from "./rule.js";
import type { Weight } from "./weights.js";

/** A provider's price or latency; undefined when it is not known. */
export type Measure = (name: string) => number | undefined;

/** `fastest` sends one pick in this many to a slower provider, to notice when that has changed. */
const MEASURE_EVERY = 20;
/** Picks that a provider of unknown latency gets ahead of the rest. Bounded, as a dead one never gets a latency. */
const TRIALS = 3;

/** The first allowed provider, in the order written. */
export function orderedRule(weights: readonly Weight[]): Rule {
  const first = (allowed: Allowed) => weights.find(({ name }) => allowed(name))?.name;
  return {
    pick: first,
    peek: first,
    shares(allowed) {
      const winner = first(allowed);
      return new Map(winner === undefined ? [] : [[winner, 1]]);
    },
  };
}

/** The provider with the lowest measure. Ties share by weight, and an unknown measure comes last. */
export function lowestRule(weights: readonly Weight[], random: () => number, measure: Measure): Rule {
  function lowest(allowed: Allowed): Weight[] {
    let least = Number.POSITIVE_INFINITY;
    let tied: Weight[] = [];
    for (const entry of weights) {
      const measured = measure(entry.name);
      const value = measured === undefined || Number.isNaN(measured) ? Number.POSITIVE_INFINITY : measured;
      if (value > least || !allowed(entry.name)) continue;
      if (value < least) tied = [entry];
      else tied.push(entry);
      least = value;
    }
    return tied;
  }

  return {
    pick(allowed) {
      const tied = lowest(allowed);
      return tied.length > 1 ? randomRule(tied, random).pick(() => true) : tied[0]?.name;
    },
    peek(allowed) {
      const tied = lowest(allowed);
      return tied.length === 1 ? tied[0]?.name : undefined;
    },
    shares: (allowed) => sharesByWeight(lowest(allowed), () => true),
  };
}

/** The provider with the lowest latency, but for the picks that keep the others' latencies known. */
export function fastestRule(weights: readonly Weight[], random: () => number, latencyOf: Measure): Rule {
  const fastest = lowestRule(weights, random, latencyOf);
  const byWeight = randomRule(weights, random);
  /** Providers with trials left, the longest waiting first. */
  const trials = new Map(weights.map(({ name }) => [name, TRIALS]));
  let picks = 0;

  function untried(allowed: Allowed): string | undefined {
    for (const name of trials.keys()) if (latencyOf(name) === undefined && allowed(name)) return name;
    return undefined;
  }

  /** The allowed providers that are not the fastest; undefined if there are none. */
  function slower(allowed: Allowed): Allowed | undefined {
    const leaders = fastest.shares(allowed);
    const isSlower = (name: string) => !leaders.has(name) && allowed(name);
    return weights.some(({ name }) => isSlower(name)) ? isSlower : undefined;
  }

  function choose(how: "pick" | "peek", allowed: Allowed): string | undefined {
    const others = picks % MEASURE_EVERY === MEASURE_EVERY - 1 && slower(allowed);
    return others ? byWeight[how](others) : fastest[how](allowed);
  }

  return {
    pick(allowed) {
      for (const name of trials.keys()) if (latencyOf(name) !== undefined) trials.delete(name);
      const trial = untried(allowed);
      if (trial !== undefined) {
        const left = (trials.get(trial) ?? 0) - 1;
        trials.delete(trial);
        if (left > 0) trials.set(trial, left);
        return trial;
      }
      const winner = choose("pick", allowed);
      if (winner !== undefined) picks++;
      return winner;
    },
    peek: (allowed) => untried(allowed) ?? choose("peek", allowed),
    shares(allowed) {
      const leaders = fastest.shares(allowed);
      const others = slower(allowed);
      if (!others) return leaders;
      return new Map([
        ...sharesByWeight(weights, (name) => leaders.has(name), 1 - 1 / MEASURE_EVERY),
        ...sharesByWeight(weights, others, 1 / MEASURE_EVERY),
      ]);
    },
  };
}
