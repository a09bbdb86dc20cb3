import { randomRule } from "./random.js";
import { fastestRule, lowestRule, orderedRule } from "./ranked.js";
import type { Allowed, Rule } from "./rule.js";
import { smoothRule } from "./smooth.js";
import { stickyPick } from "./sticky.js";
import { turnsRule } from "./turns.js";
import { type Weight, wholeWeights } from "./weights.js";

/** The ways to choose a provider. `random` is the default. */
export const STRATEGIES = ["random", "round-robin", "interleaved", "smooth", "ordered", "cheapest", "fastest"] as const;

/** How a provider is chosen among those that can be tried. Under each, a weight of 0 means never. */
export type Strategy = (typeof STRATEGIES)[number];

interface SelectorOptions {
  random: () => number;
  priceOf?(name: string): number | undefined;
  latencyOf?(name: string): number | undefined;
}

export interface Selector {
  /** `allowed` is cheap and has no side effects. Never gives a provider of weight 0. undefined when none is allowed. */
  pick(allowed: Allowed, stickyKey?: string): string | undefined;
  /** Who pick would give, changing no state; undefined also when that is left to chance. */
  peek(allowed: Allowed, stickyKey?: string): string | undefined;
  /** Long-run share (0..1) of each allowed provider. */
  shares(allowed: Allowed): Map<string, number>;
  /** smooth only: effective weight drops on a failure and climbs back on success, never past the configured weight. */
  report(name: string, ok: boolean): void;
}

const RULES: Record<Strategy, (weights: Weight[], options: SelectorOptions) => Rule> = {
  random: (weights, { random }) => randomRule(weights, random),
  "round-robin": (weights) => turnsRule(weights, false),
  interleaved: (weights) => turnsRule(weights, true),
  smooth: smoothRule,
  ordered: orderedRule,
  cheapest: (weights, options) => lowestRule(weights, options.random, (name) => options.priceOf?.(name)),
  fastest: (weights, options) => fastestRule(weights, options.random, (name) => options.latencyOf?.(name)),
};

/** A selector holds its place in a sequence, so keep it for as long as its weights and strategy are unchanged. */
export function createSelector(weights: readonly Weight[], strategy: Strategy, options: SelectorOptions): Selector {
  const whole = wholeWeights(weights);
  const rule = RULES[strategy](whole, options);
  const sticky = stickyPick(whole);
  return {
    pick: (allowed, stickyKey) => (stickyKey === undefined ? rule.pick(allowed) : sticky(allowed, stickyKey)),
    peek: (allowed, stickyKey) => (stickyKey === undefined ? rule.peek(allowed) : sticky(allowed, stickyKey)),
    shares(allowed) {
      const shares = rule.shares(allowed);
      return new Map(weights.filter(({ name }) => allowed(name)).map(({ name }) => [name, shares.get(name) ?? 0]));
    },
    report: (name, ok) => rule.report?.(name, ok),
  };
}
