import { z } from "zod";
import type { ConfigCache } from "../config/cache.js";
import { productName } from "../config/schemas.js";
import { type Issue, type SkipReason, unknownSource } from "../errors.js";
import { weightsOf } from "../fields/parse.js";
import type { FleetHealth } from "../health/fleet.js";
import { type Charge, isOwedBySource, type Limits } from "../limits/limits.js";
import { callOptions } from "../options.js";
import { keptAlive } from "../poller.js";
import type { Strategy } from "../selection/index.js";
import { parseConfig } from "../validate.js";
import type { Routes } from "./routes.js";

/** The call that `explain` is asked about. */
export interface ExplainOptions {
  /** Default: a router's own product, else `id_2`. */
  product?: string;
  stickyKey?: string;
}

/** One provider in one tier of a source. */
export interface ProviderExplanation {
  provider: string;
  tier: "primary" | "backup";
  /** The operator's weight. */
  configuredWeight: number;
  /** The weight in force, which differs under `auto_balance`. */
  weight: number;
  /** Its part of the calls as things stand, from 0 to 1. */
  share: number;
  /** Why it gets none: it cannot be tried, or it is `sick` or on `standby` behind another. Null if it has a share. */
  reason: SkipReason | "sick" | "standby" | null;
}

/** How a source's calls are routed now, with the fleet's health and this process's caps. */
export interface Explanation {
  source: string;
  product: string;
  strategy: Strategy;
  /** The operator's weights, and those in force. */
  weights: string;
  effectiveWeights: string;
  /** What the next call would be refused with, if it would be. */
  refusal: "SOURCE_CLOSED" | "QUOTA_EXCEEDED" | "NO_PROVIDER" | null;
  /** Who gets the next call; null if nobody does, or if that is left to chance. */
  next: string | null;
  providers: ProviderExplanation[];
  issues: Issue[];
}

export interface ExplainContext {
  config: ConfigCache;
  routes: Routes;
  limits: Limits;
  health: FleetHealth;
  now: () => number;
  defaultProduct: string;
}

const explainOptions = z
  .strictObject({ product: productName.optional(), stickyKey: callOptions.shape.stickyKey })
  .prefault({});

/** Where only health decides, the fleet's view takes the place of this process's. */
const BY_HEALTH = ["healthy", "sick", "resting", "parked", "lately_full"];

export async function explain(context: ExplainContext, name: string, options?: ExplainOptions): Promise<Explanation> {
  const { config, routes, limits, health } = context;
  const { product = context.defaultProduct, stickyKey } = parseConfig(explainOptions, options, "options");
  const [, fleetStanding] = await Promise.all([config.refresh(), health.standings(product)]);
  const source = config.rows.source.get(name);
  if (!source) throw unknownSource();

  const now = context.now();
  const tiers = routes.tiers(source, product);
  const standings = routes.availabilities(source, product);
  const own = limits.callCharges({ source, subject: undefined, person: undefined }, now);
  const charges = new Map<string, readonly Charge[]>();
  for (const [provider, standing] of standings) {
    const target = standing === "zero_weight" ? undefined : routes.target(provider, product);
    if (target?.open) charges.set(provider, limits.attemptCharges(source, target, now));
  }
  const full = await keptAlive(limits.findFull([own, ...charges.values()].flat()));
  const isFull = (owed: readonly Charge[]) => owed.some((charge) => full.has(charge));
  for (const [provider, owed] of charges) {
    if (isFull(owed)) standings.set(provider, "full");
    else if (BY_HEALTH.includes(String(standings.get(provider)))) standings.set(provider, fleetStanding(provider));
  }

  // A call waits for a provider at its cap, so those come last rather than never.
  const order = (["healthy", "sick", "busy"] as const).flatMap((rank) =>
    tiers.map((tier) => ({ tier, allowed: (provider: string) => standings.get(provider) === rank })),
  );
  const serving = order.find(({ tier, allowed }) =>
    tier.weights.some(({ name, weight }) => weight > 0 && allowed(name)),
  );
  const shares = serving?.tier.selector.shares(serving.allowed);
  const configured = new Map(weightsOf(source.fields.weights).map(({ name, weight }) => [name, weight]));
  const providers = tiers.flatMap((tier, index) =>
    tier.weights.map(({ name: provider, weight }): ProviderExplanation => {
      const share = (tier === serving?.tier && shares?.get(provider)) || 0;
      const standing = weight === 0 ? "zero_weight" : standings.get(provider);
      const reason = standing === "healthy" || standing === "lately_full" ? "standby" : (standing ?? null);
      const configuredWeight = (index === 0 ? configured.get(provider) : undefined) ?? weight;
      return {
        provider,
        tier: index === 0 ? "primary" : "backup",
        configuredWeight,
        weight,
        share,
        reason: share > 0 ? null : reason,
      };
    }),
  );

  const refusal = !source.fields.open
    ? "SOURCE_CLOSED"
    : isFull(own) || (!serving && [...full].some(isOwedBySource))
      ? "QUOTA_EXCEEDED"
      : serving
        ? null
        : "NO_PROVIDER";
  return {
    source: name,
    product,
    strategy: source.fields.strategy,
    weights: source.fields.weights,
    effectiveWeights: config.weightsInForce(source),
    refusal,
    next: (refusal ? undefined : serving?.tier.selector.peek(serving.allowed, stickyKey)) ?? null,
    providers,
    issues: source.issues.map((issue) => ({ ...issue })),
  };
}
