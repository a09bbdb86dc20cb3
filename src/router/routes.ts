import type { ConfigCache } from "../config/cache.js";
import { weightsOf } from "../config/fields.js";
import { type Entry, providersOf } from "../config/row.js";
import type { SkipReason } from "../errors.js";
import type { Health, ProviderHealth, TrackedAttempt } from "../health/health.js";
import { type Account, accountOf } from "../limits/account.js";
import type { Logger } from "../log.js";
import { createSelector, type Selector } from "../selection/selector.js";
import type { Weight } from "../selection/weights.js";
import { Gate } from "./gate.js";

/** What this process knows about one provider. */
export interface Target {
  readonly name: string;
  readonly health: ProviderHealth;
  readonly gate: Gate;
  /** Undefined once the row is gone, which counts as closed. */
  entry: Entry<"provider"> | undefined;
}

export interface Tier {
  /** The strategy and weights that the selector was made for. */
  readonly key: string;
  readonly weights: readonly Weight[];
  readonly selector: Selector;
}

/** A provider that has been picked. It holds a place at the gate and a ticket, until the attempt ends. */
export interface Choice {
  readonly target: Target;
  readonly entry: Entry<"provider">;
  readonly account: Account;
  readonly ticket: TrackedAttempt;
  readonly selector: Selector;
  /** When it was picked, by the calendar's clock. */
  readonly at: number;
}

/** Both clocks, read once: the calendar's, and the monotonic one. */
export interface Moment {
  readonly wall: number;
  readonly mono: number;
}

/** The order of preference. A provider just found full is still asked before a call is refused. */
const RANKS = ["healthy", "sick", "lately_full"] as const;
export type Rank = (typeof RANKS)[number];

export interface RoutesContext {
  config: ConfigCache;
  health: Health;
  logger: Logger;
  random: () => number;
  hasAdapter(name: string): boolean;
}

/** Picks providers for sources. */
export class Routes {
  readonly #context: RoutesContext;
  readonly #targets = new Map<string, Target>();
  readonly #tiers = new Map<string, { current: boolean; tiers: readonly Tier[] }>();
  readonly #reported = new Set<string>();

  constructor(context: RoutesContext) {
    this.#context = context;
    context.config.onRow((scope, name, entry) => {
      if (scope === "provider") return this.#providerChanged(name);
      const known = this.#tiers.get(name);
      if (!entry) this.#tiers.delete(name);
      else if (known) known.current = false;
    });
  }

  /** Undefined for a provider that this process has no adapter for. */
  target(name: string): Target | undefined {
    let target = this.#targets.get(name);
    if (!target && this.#context.hasAdapter(name)) {
      const entry = this.#context.config.rows.provider.get(name);
      target = { name, health: this.#context.health.of(name), gate: new Gate(), entry };
      if (entry) target.gate.configure(entry.fields);
      this.#targets.set(name, target);
    }
    return target;
  }

  /** The primary tier, and the backup if there is one. An edit that leaves a tier alone keeps its place in a sequence. */
  tiers(source: Entry<"source">): readonly Tier[] {
    const known = this.#tiers.get(source.name);
    if (known?.current) return known.tiers;
    const { strategy, backup } = source.fields;
    const options = {
      random: this.#context.random,
      priceOf: (name: string) => {
        const price = this.target(name)?.entry?.fields.unitPrice;
        return price ? Number(price) : undefined;
      },
      latencyOf: (name: string) => this.target(name)?.health.latencyMs,
    };
    const tiers = [this.#context.config.weightsInForce(source), backup].flatMap((text, index) => {
      if (!text) return [];
      const weights = weightsOf(text);
      const key = JSON.stringify([strategy, weights]);
      const kept = known?.tiers[index];
      return kept?.key === key ? kept : { key, weights, selector: createSelector(weights, strategy, options) };
    });
    this.#tiers.set(source.name, { current: true, tiers });
    this.#reportMissing(source);
    return tiers;
  }

  /** Where a provider comes in the order, or why it is out. */
  standing(name: string, { wall, mono }: Moment): Rank | SkipReason {
    const target = this.target(name);
    if (!target) return "no_adapter";
    const { entry } = target;
    if (!entry?.fields.open) return "closed";
    const account = accountOf("provider", entry, wall);
    if (account.barred || entry.fields.maxConcurrent === 0 || entry.fields.maxPerSecond === 0) return "full";
    const standing = target.health.standing(mono);
    if (standing === "parked" || standing === "resting") return standing;
    if (!target.gate.hasRoom(mono)) return "busy";
    return account.avoidUntil > mono ? "lately_full" : standing;
  }

  /** Healthy primary, healthy backup, sick primary, sick backup. */
  choose(
    source: Entry<"source">,
    isOut: (name: string) => boolean,
    moment: Moment,
    stickyKey?: string,
  ): Choice | undefined {
    const tiers = this.tiers(source);
    /** Still ramping up, and so counted as sick for this call. */
    let turnedAway: string[] | undefined;
    let rank: Rank;
    const allowed = (name: string) => {
      if (isOut(name)) return false;
      return (turnedAway?.includes(name) ? "sick" : this.standing(name, moment)) === rank;
    };
    for (rank of RANKS) {
      for (const { selector } of tiers) {
        for (
          let name = selector.pick(allowed, stickyKey);
          name !== undefined;
          name = selector.pick(allowed, stickyKey)
        ) {
          const target = this.target(name) as Target;
          const ticket = target.health.claim(moment.mono, rank !== "healthy");
          if (ticket) {
            const entry = target.entry as Entry<"provider">;
            target.gate.enter();
            return {
              target,
              entry,
              account: accountOf("provider", entry, moment.wall),
              ticket,
              selector,
              at: moment.wall,
            };
          }
          turnedAway = [...(turnedAway ?? []), name];
        }
      }
    }
    return undefined;
  }

  /** The standing of each provider that a source names. */
  standings(source: Entry<"source">, moment: Moment): Map<string, Rank | SkipReason> {
    const standings = new Map<string, Rank | SkipReason>();
    for (const { name, weight } of this.tiers(source).flatMap((tier) => tier.weights)) {
      if (weight > 0) standings.set(name, this.standing(name, moment));
      else if (!standings.has(name)) standings.set(name, "zero_weight");
    }
    return standings;
  }

  #providerChanged(name: string): void {
    const target = this.#targets.get(name);
    if (!target) return;
    const before = target.entry;
    target.entry = this.#context.config.rows.provider.get(name);
    if (before?.text !== target.entry?.text) target.health.free();
    target.gate.configure(target.entry?.fields ?? { maxConcurrent: null, maxPerSecond: null });
  }

  #reportMissing(source: Entry<"source">): void {
    for (const provider of providersOf(source.fields)) {
      if (this.#context.hasAdapter(provider) || this.#reported.has(provider)) continue;
      this.#reported.add(provider);
      const message = `the source ${source.name} names the provider ${provider}, which this process has no adapter for; skipping it`;
      this.#context.logger.warn({ source: source.name, provider }, message);
    }
  }
}
