import { checkAmount, checkKeys, isRecord, refuse } from "./check.js";
import { MAX_PROVIDERS } from "./weights.js";

/** `mirror` swaps the fullest target's share with the emptiest's; `fill` gives each what it lacks to be level. */
export type BalanceMethod = "mirror" | "fill";

/** How `balanceWeights` turns loads into weights. */
export interface BalanceOptions<Name extends string = string> {
  /** Default: `"mirror"`. */
  method?: BalanceMethod;
  /** Each target's size. Loads are then compared as fractions of it, and a target of size 0 gets nothing. */
  capacities?: Readonly<Record<Name, number>>;
  /** For `fill`: the load that will be placed before the weights are next computed. Default: 1% of the total load. */
  incoming?: number;
  /** Decimal places of the result, from 0 to 9. Default: 4. */
  decimals?: number;
}

interface Loaded {
  name: string;
  load: number;
  capacity: number;
  /** How full it is. */
  level: number;
}

const OPTIONS = "balance options";
const MIN_CAPACITY = 1e-9;

const sum = (values: readonly number[]) => values.reduce((total, value) => total + value, 0);

/** The emptiest gets the fullest's level, and so on. Equal levels share what their places get. */
function mirror(targets: readonly Loaded[]): number[] {
  const levels = targets.map(({ level }) => level).sort((a, b) => a - b);
  if (levels.at(-1) === 0) return targets.map(() => 1);
  const ties = new Map<number, { total: number; count: number }>();
  levels.forEach((level, place) => {
    const { total = 0, count = 0 } = ties.get(level) ?? {};
    ties.set(level, { total: total + (levels.at(-1 - place) ?? 0), count: count + 1 });
  });
  return targets.map(({ level }) => {
    const { total = 0, count = 1 } = ties.get(level) ?? {};
    return total / count;
  });
}

/** Each gets what it lacks to reach one level: the fullest's, or higher if the incoming load would overshoot that. */
function fill(targets: readonly Loaded[], incoming: number | undefined): number[] {
  const load = sum(targets.map((target) => target.load));
  const even = (load + (incoming ?? load / 100)) / sum(targets.map((target) => target.capacity));
  const goal = Math.max(even, ...targets.map(({ level }) => level));
  const lacks = targets.map(({ level, capacity }) => (goal - level) * capacity);
  return sum(lacks) > 0 ? lacks : targets.map(({ capacity }) => capacity);
}

function targetsOf(loads: unknown, capacities: unknown): Loaded[] {
  if (!isRecord(loads)) refuse("loads", "", "expected a number for each name, such as { A: 700, B: 300 }");
  const names = Object.keys(loads);
  if (names.length === 0 || names.length > MAX_PROVIDERS) refuse("loads", "", `expected 1 to ${MAX_PROVIDERS} targets`);
  if (capacities !== undefined && !isRecord(capacities))
    refuse(OPTIONS, "capacities", "expected a number for each name");
  const stranger = Object.keys(capacities ?? {}).find((name) => !Object.hasOwn(loads, name));
  if (stranger !== undefined) refuse(OPTIONS, `capacities.${stranger}`, "has no load");
  return names.map((name) => {
    const load = checkAmount("loads", name, loads[name]);
    const capacity = capacities ? checkAmount(OPTIONS, `capacities.${name}`, capacities[name]) : 1;
    if (capacity > 0 && capacity < MIN_CAPACITY)
      refuse(OPTIONS, `capacities.${name}`, `below ${MIN_CAPACITY}, but not 0`);
    return { name, load, capacity, level: load / capacity };
  });
}

/** Turns what each target already holds into percent weights, so that the emptiest gets the most. */
export function balanceWeights<Name extends string>(
  loads: Readonly<Record<Name, number>>,
  options: BalanceOptions<NoInfer<Name>> = {},
): Record<Name, number> {
  checkKeys(OPTIONS, options, ["method", "capacities", "incoming", "decimals"]);
  const { method = "mirror", capacities, incoming, decimals = 4 } = options;
  if (method !== "mirror" && method !== "fill") refuse(OPTIONS, "method", "expected mirror or fill");
  if (incoming !== undefined) checkAmount(OPTIONS, "incoming", incoming);
  if (!Number.isInteger(decimals) || decimals < 0 || decimals > 9) refuse(OPTIONS, "decimals", "expected 0 to 9");
  const targets = targetsOf(loads, capacities);
  const open = targets.filter(({ capacity }) => capacity > 0);
  if (open.length === 0) refuse(OPTIONS, "capacities", "at least one must be above 0");

  const amounts = method === "mirror" ? mirror(open) : fill(open, incoming);
  const total = sum(amounts);
  const scale = 10 ** decimals;
  const weights = new Map(targets.map(({ name }) => [name, 0]));
  open.forEach(({ name }, index) => {
    const percent = ((amounts[index] ?? 0) / total) * 100;
    // Weight 0 means never, so a small share is not rounded down to it.
    if (percent > 0) weights.set(name, Math.max(1, Math.round(percent * scale)) / scale);
  });
  return Object.fromEntries(weights) as Record<Name, number>;
}
