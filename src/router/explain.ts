import { z } from "zod";
import { weightsOf } from "../config/fields.js";
import type { Issue, SkipReason } from "../errors.js";
import { accountOf } from "../limits/account.js";
import { unknownSource } from "../limits/usage.js";
import type { Strategy } from "../selection/index.js";
import { readCounters } from "../store/counters.js";
import { parseConfig } from "../validate.js";
import type { Core } from "./core.js";
import { callOptions } from "./options.js";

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

/** How a source's calls are routed now, with health and caps as this process sees them. */
export interface Explanation {
  source: string;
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

const explainOptions = z.strictObject({ stickyKey: callOptions.shape.stickyKey }).prefault({});

export async function explain(core: Core, name: string, options?: { stickyKey?: string }): Promise<Explanation> {
  const { config, routes, database } = core;
  const { stickyKey } = parseConfig(explainOptions, options, "options");
  await Promise.all([config.refresh(), core.flushCounts()]);
  const source = config.rows.source.get(name);
  if (!source) throw unknownSource();

  const moment = core.moment();
  const tiers = routes.tiers(source);
  const standings = routes.standings(source, moment);
  const own = accountOf("source", source, moment.wall);
  const accounts = [...standings.keys()].flatMap((provider) => {
    const entry = config.rows.provider.get(provider);
    return entry ? accountOf("provider", entry, moment.wall) : [];
  });
  const ids = [own, ...accounts].flatMap(({ counters }) => counters.map(({ id }) => id));
  const counts = await database.read((session) => readCounters(session, ids));
  const used = (id: string) => counts.get(id) ?? 0;
  for (const account of accounts) {
    const provider = account.entry.name;
    const standing = standings.get(provider);
    if (standing === "closed" || standing === "no_adapter" || standing === "zero_weight") continue;
    if (account.blocker(used)) standings.set(provider, "full");
    else if (standing === "lately_full") standings.set(provider, "healthy");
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
    : own.blocker(used)
      ? "QUOTA_EXCEEDED"
      : serving
        ? null
        : "NO_PROVIDER";
  return {
    source: name,
    strategy: source.fields.strategy,
    weights: source.fields.weights,
    effectiveWeights: config.weightsInForce(source),
    refusal,
    next: (refusal ? undefined : serving?.tier.selector.peek(serving.allowed, stickyKey)) ?? null,
    providers,
    issues: source.issues.map((issue) => ({ ...issue })),
  };
}
