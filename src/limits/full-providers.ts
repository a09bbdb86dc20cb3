import type { ConfigCache } from "../config/cache.js";
import { offerName } from "../fields/rows.js";
import type { Database } from "../store/database.js";
import { toUnits } from "./money.js";
import { limitedRow, rowKeyOf } from "./rows.js";
import { readSettledUse } from "./usage.js";

/** Gives the test of whether a provider's limits, its budget or its offer leave no room for a product's next call. */
export async function findFullProviders(database: Database, config: ConfigCache, now: number) {
  const rows = (["provider", "provider-budget", "offer"] as const)
    .flatMap((kind) =>
      Array.from(config.rows[kind === "offer" ? kind : "provider"].keys(), (name) => rowKeyOf(kind, name)),
    )
    .flatMap((key) => limitedRow(config, key) ?? [])
    .filter(({ limits }) => limits.some(([, limit]) => limit !== null));
  const uses = await readSettledUse(database, rows, now);
  const periodsOf = new Map(rows.map(({ key }, index) => [key, uses[index]]));
  const lacks = (key: string, units: number) =>
    periodsOf.get(key)?.some(({ used, limit }) => limit !== null && used + units > limit) === true;

  return (provider: string, product: string): boolean => {
    const price =
      config.offer(provider, product)?.fields.unitPrice ?? config.rows.provider.get(provider)?.fields.unitPrice;
    const units = toUnits(price ?? "0");
    return (
      lacks(rowKeyOf("provider", provider), 1) ||
      lacks(rowKeyOf("offer", offerName(provider, product)), 1) ||
      (units > 0 && lacks(rowKeyOf("provider-budget", provider), units))
    );
  };
}
