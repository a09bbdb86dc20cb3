import { RecentMap } from "../collections.js";
import type { ConfigCache } from "../config/cache.js";
import { type Entry, providersOf } from "../config/row.js";
import type { SkipReason } from "../errors.js";
import { weightsOf } from "../fields/parse.js";
import type { TrackedAttempt } from "../health/health.js";
import type { Limits } from "../limits/limits.js";
import type { Logger } from "../log.js";
import { createSelector, type Selector } from "../selection/selector.js";
import type { Weight } from "../selection/weights.js";
import type { Target, Targets } from "./targets.js";

export interface Tier {
  /** The strategy and weights that the selector was made for. */
  readonly key: string;
  readonly weights: readonly Weight[];
  readonly selector: Selector;
}

/** A provider that has been picked. It counts against the provider's caps until the attempt ends. */
export interface Choice {
  readonly target: Target;
  readonly tracked: TrackedAttempt;
  /** None for a shadow. */
  readonly selector: Selector | undefined;
  /** When it was picked, by the calendar's clock. */
  readonly at: number;
}

/** The order of preference. A provider just found full is still asked before a call is refused. */
const RANKS = ["healthy", "sick", "lately_full"] as const;
export type Availability = (typeof RANKS)[number] | SkipReason;

/** What routing needs to know about a call. */
export interface RoutedCall {
  /** The row as it was last seen. */
  readonly source: Entry<"source">;
  readonly product: { readonly name: string };
  readonly stickyKey: string | undefined;
}

/** Both clocks, read once: the calendar's, and the monotonic one. */
interface Instant {
  readonly wall: number;
  readonly mono: number;
  /** The call that is being routed, if this is no mere look. */
  readonly call?: RoutedCall;
}

export interface RoutesContext {
  config: ConfigCache;
  targets: Targets;
  limits: Limits;
  logger: Logger;
  random: () => number;
  now: () => number;
}

/** Picks providers for sources. */
export class Routes {
  readonly #context: RoutesContext;
  /** By product, then by source. */
  readonly #tiers = new Map<string, Map<string, { current: boolean; tiers: readonly Tier[] }>>();
  /** `random` keeps no place in a sequence, so all sources with the same weights share one tier. */
  readonly #random = new RecentMap<Tier>(1000);
  readonly #reported = new Set<string>();

  constructor(context: RoutesContext) {
    this.#context = context;
    context.config.onRow((scope, name, entry) => {
      for (const bySource of scope === "source" ? this.#tiers.values() : []) {
        const known = bySource.get(name);
        if (!entry) bySource.delete(name);
        else if (known) known.current = false;
      }
    });
  }

  target(name: string, product: string): Target | undefined {
    const target = this.#context.targets.get(name, product);
    return typeof target === "string" ? undefined : target;
  }

  /** The primary tier, and the backup if there is one. An edit that leaves a tier alone keeps its place in a sequence. */
  tiers(source: Entry<"source">, product: string): readonly Tier[] {
    const known = this.#tiers.get(product)?.get(source.name);
    if (known?.current) return known.tiers;
    // The caller's row may be from before the edit.
    const row = this.#context.config.rows.source.get(source.name) ?? source;
    const { strategy, backup } = row.fields;
    const options = {
      random: this.#context.random,
      priceOf: (name: string) => {
        const price = this.target(name, product)?.unitPrice;
        return price ? Number(price) : undefined;
      },
      latencyOf: (name: string) => this.target(name, product)?.health.latencyMs,
    };
    const tiers = [this.#context.config.weightsInForce(row), backup].flatMap((text, index) => {
      if (!text) return [];
      const weights = weightsOf(text);
      const key = JSON.stringify([strategy, weights]);
      const kept = known?.tiers[index];
      if (kept?.key === key) return kept;
      const tier = this.#random.get(key) ?? { key, weights, selector: createSelector(weights, strategy, options) };
      if (strategy === "random") this.#random.set(key, tier);
      return tier;
    });
    const bySource = this.#tiers.get(product) ?? new Map();
    this.#tiers.set(product, bySource.set(source.name, { current: true, tiers }));
    this.#reportMissing(row, product);
    return tiers;
  }

  /** Keeps this process's shares of the rates that a call may need. Gives a promise while it is getting its first. */
  joinSharedRates({ source, product }: RoutedCall, now: number): Promise<unknown> | undefined {
    if (!this.#context.targets.hasSharedRates) return undefined;
    const joining = this.tiers(source, product.name)
      .flatMap(({ weights }) => weights.filter(({ weight }) => weight > 0))
      .flatMap(({ name }) => this.target(name, product.name)?.caps ?? [])
      .flatMap(({ shared }) => shared?.want(now) ?? []);
    return joining.length > 0 ? Promise.all(joining) : undefined;
  }

  /** Healthy primary, healthy backup, sick primary, sick backup. */
  choose(call: RoutedCall, isExcluded: (name: string) => boolean): Choice | undefined {
    const { source, stickyKey } = call;
    const product = call.product.name;
    const tiers = this.tiers(source, product);
    const instant = this.#instant(call);
    /** Still ramping up, and so counted as sick for this call. */
    let turnedAway: string[] | undefined;
    let rank: Availability;
    const allowed = (name: string) =>
      !isExcluded(name) && (turnedAway?.includes(name) ? "sick" : this.#availability(name, product, instant)) === rank;
    for (rank of RANKS) {
      for (const { selector } of tiers) {
        for (let name = selector.pick(allowed, stickyKey); name; name = selector.pick(allowed, stickyKey)) {
          const choice = this.#acquire(this.target(name, product) as Target, instant, rank !== "healthy", selector);
          if (choice) return choice;
          turnedAway = [...(turnedAway ?? []), name];
        }
      }
    }
    return undefined;
  }

  /** For a shadow: this provider, if it is healthy and half of its caps are free. */
  chooseSpare(name: string, product: string): Choice | undefined {
    const instant = this.#instant();
    for (const { shared } of this.target(name, product)?.caps ?? []) void shared?.want(instant.mono);
    if (this.#availability(name, product, instant, 0.5) !== "healthy") return undefined;
    return this.#acquire(this.target(name, product) as Target, instant, false, undefined);
  }

  /** For each provider that a source names: where it comes in the order, or why it is out. */
  availabilities(source: Entry<"source">, product: string): Map<string, Availability> {
    const instant = this.#instant();
    const found = new Map<string, Availability>();
    for (const { name, weight } of this.tiers(source, product).flatMap((tier) => tier.weights)) {
      if (weight > 0) found.set(name, this.#availability(name, product, instant));
      else if (!found.has(name)) found.set(name, "zero_weight");
    }
    return found;
  }

  #instant(call?: RoutedCall): Instant {
    return { wall: this.#context.now(), mono: performance.now(), call };
  }

  #availability(name: string, product: string, { wall, mono, call }: Instant, partOfCaps = 1): Availability {
    const { targets, limits } = this.#context;
    const target = targets.get(name, product);
    if (typeof target === "string") return target;
    if (!target.open) return "closed";
    const room = limits.room(limits.attemptCharges(undefined, target, wall), mono);
    if (room === "full" || target.caps.some((caps) => caps.isShut)) return "full";
    const standing = target.health.standing(mono);
    if (standing === "parked" || standing === "resting") return standing;
    if (!target.caps.every((caps) => caps.hasRoom(mono, partOfCaps, call))) return "busy";
    return room === "lately_full" ? room : standing;
  }

  #acquire(target: Target, instant: Instant, lastResort: boolean, selector: Selector | undefined): Choice | undefined {
    const tracked = target.health.admit(instant.mono, lastResort);
    if (!tracked) return undefined;
    for (const caps of target.caps) caps.acquire();
    return { target, tracked, selector, at: instant.wall };
  }

  #reportMissing(source: Entry<"source">, product: string): void {
    for (const provider of providersOf(source.fields)) {
      if (this.#context.targets.get(provider, product) !== "no_adapter" || this.#reported.has(provider)) continue;
      this.#reported.add(provider);
      const message = `the source ${source.name} names the provider ${provider}, which this process has no adapter for; skipping it`;
      this.#context.logger.warn({ source: source.name, provider }, message);
    }
  }
}
