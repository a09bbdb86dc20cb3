import { weightsOf } from "../../fields/parse.js";
import type { SourceFields } from "../../fields/rows.js";
import { type BalanceOptions, balanceWeights } from "../../selection/index.js";
import { formatWeights } from "../../selection/weights.js";

/** What a source's providers hold. */
export interface LoadReading {
  /** A number of 0 or more for each provider whose configured weight is above 0. Other names are ignored. */
  loads: Readonly<Record<string, number>>;
  /** Their sizes, if they differ. */
  capacities?: BalanceOptions["capacities"];
  /** For `fill`: the load expected before the next reading. Default: 1% of the total. */
  incoming?: number;
}

/** New weights are stored once some provider's share has moved by this much. */
const WORTH_STORING = 0.02;

/** The providers that balancing shares the calls among: a configured 0 stays 0. */
export const providersInUse = ({ weights }: SourceFields) =>
  weightsOf(weights).flatMap(({ name, weight }) => (weight > 0 ? name : []));

/** Throws `INVALID_CONFIG` for a reading that makes no sense. */
export function balancedWeights(fields: SourceFields, { loads, capacities, incoming }: LoadReading): string {
  const names = providersInUse(fields);
  const ours = (values: LoadReading["loads"]) =>
    Object.fromEntries(names.map((name) => [name, values[name] as number]));
  // These take a turn for each unit of weight, so a fine weight would make their cycle long.
  const decimals = fields.strategy === "round-robin" || fields.strategy === "interleaved" ? 0 : 2;
  const method = fields.autoBalance ?? undefined;
  const shares = balanceWeights(ours(loads), {
    method,
    capacities: capacities && ours(capacities),
    incoming,
    decimals,
  });
  // Weight 0 means never, even when all others fail. So the fullest keeps the least weight that there is.
  const least = 1 / 10 ** decimals;
  return formatWeights(
    weightsOf(fields.weights).map(({ name, weight }) => ({ name, weight: weight && (shares[name] || least) })),
  );
}

function sharesOf(text: string): Map<string, number> {
  const weights = weightsOf(text);
  const total = weights.reduce((sum, { weight }) => sum + weight, 0);
  return new Map(weights.map(({ name, weight }) => [name, weight / total]));
}

export function differ(before: string, after: string): boolean {
  if (before === after) return false;
  const old = sharesOf(before);
  return [...sharesOf(after)].some(([name, share]) => Math.abs(share - (old.get(name) ?? 0)) >= WORTH_STORING);
}
