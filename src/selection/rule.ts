import type { Weight } from "./weights.js";

/** Whether a provider may be picked now. It must be cheap and have no side effects. */
export type Allowed = (name: string) => boolean;

/** One strategy, over weights that are whole and above 0. */
export interface Rule {
  pick(allowed: Allowed): string | undefined;
  peek(allowed: Allowed): string | undefined;
  /** Providers that are left out get nothing. */
  shares(allowed: Allowed): Map<string, number>;
  report?(name: string, ok: boolean): void;
}

/** How `whole` divides among the allowed providers in proportion to their weights. */
export function sharesByWeight(weights: readonly Weight[], allowed: Allowed, whole = 1): Map<string, number> {
  const open = weights.filter(({ name }) => allowed(name));
  const total = open.reduce((sum, { weight }) => sum + weight, 0);
  return new Map(open.map(({ name, weight }) => [name, (whole * weight) / total]));
}
