import { checkAmount, checkKeys, isRecord, refuse } from "./check.js";
import type { Measure } from "./ranked.js";
import type { Allowed } from "./rule.js";
import { createSelector, STRATEGIES, type Strategy } from "./selector.js";
import { checkWeights, parseWeights, type Weight } from "./weights.js";

/** A number for each provider: an object, copied once, or a function, asked at every pick. */
export type PerProvider = Readonly<Record<string, number | undefined>> | ((name: string) => number | undefined);

/** A strategy, and the figures that it needs besides the weights. */
export interface PickerOptions {
  /** Default: `"random"`. */
  strategy?: Strategy;
  /** Gives a number in [0, 1). Default: `Math.random`. */
  random?: () => number;
  /** Required by `cheapest`. */
  prices?: PerProvider;
  /** Required by `fastest`. */
  latenciesMs?: PerProvider;
}

/** These hold for one pick only. */
export interface PickOptions {
  /** Providers to leave out, such as those already tried, or a function that says so of each. */
  exclude?: readonly string[] | ReadonlySet<string> | ((name: string) => boolean);
  /** The same key gets the same provider, in every process and under every strategy. */
  stickyKey?: string;
}

/** Chooses among weighted names, in memory. It knows nothing of limits or health. */
export interface Picker {
  /** The next provider's name. */
  pick(options?: PickOptions & { exclude?: undefined }): string;
  /** The next provider's name, or undefined when all are excluded. */
  pick(options: PickOptions): string | undefined;
  /** The long-run share, from 0 to 1, of each provider that is not excluded. */
  shares(options?: Pick<PickOptions, "exclude">): Record<string, number>;
  /** Says how a call went. Only `smooth` acts on it. */
  report(name: string, ok: boolean): void;
}

const OPTIONS = "picker options";
const PICK = "pick options";
const everyone: Allowed = () => true;

function weightsOf(given: unknown): Weight[] {
  if (!Array.isArray(given) && !isRecord(given)) return parseWeights(given as string);
  const pairs = Array.isArray(given)
    ? Array.from(given, (entry) => [entry?.name, entry?.weight])
    : Object.entries(given);
  const weights = pairs.map(([name, weight], index) => {
    if (typeof name !== "string") refuse("picker", `weights.${index}`, "expected { name, weight }");
    return { name, weight: checkAmount("picker", `weights.${name}`, weight) };
  });
  checkWeights(weights);
  return weights;
}

function measureOf(field: string, given: PerProvider | undefined, required: boolean): Measure | undefined {
  if (given === undefined) return required ? refuse(OPTIONS, field, "required by this strategy") : undefined;
  if (typeof given === "function") return given;
  if (!isRecord(given)) refuse(OPTIONS, field, "expected a number for each name, or a function");
  const known = Object.entries(given).filter(([, value]) => value !== undefined);
  const values = new Map(known.map(([name, value]) => [name, checkAmount(OPTIONS, `${field}.${name}`, value)]));
  return (name) => values.get(name);
}

function allowedBy(exclude: PickOptions["exclude"]): Allowed {
  if (exclude === undefined) return everyone;
  if (typeof exclude === "function") return (name) => !exclude(name);
  const names = Array.isArray(exclude) ? new Set(exclude) : exclude;
  if (!(names instanceof Set)) refuse(PICK, "exclude", "expected an array or a set of names, or a function");
  return (name) => !names.has(name);
}

/** Chooses among names by weight, with no database. Takes a weights text, or what `parseWeights` or `balanceWeights` gave. */
export function createPicker(
  weights: string | readonly Weight[] | Readonly<Record<string, number>>,
  options: PickerOptions = {},
): Picker {
  const parsed = weightsOf(weights);
  if (parsed.every(({ weight }) => weight === 0)) refuse("picker", "weights", "at least one weight must be above 0");
  checkKeys(OPTIONS, options, ["strategy", "random", "prices", "latenciesMs"]);
  const { strategy = "random", random = () => Math.random() } = options;
  if (!STRATEGIES.includes(strategy)) refuse(OPTIONS, "strategy", `expected one of ${STRATEGIES.join(", ")}`);
  if (typeof random !== "function") refuse(OPTIONS, "random", "expected a function");
  const selector = createSelector(parsed, strategy, {
    random,
    priceOf: measureOf("prices", options.prices, strategy === "cheapest"),
    latencyOf: measureOf("latenciesMs", options.latenciesMs, strategy === "fastest"),
  });

  function pick(options?: PickOptions & { exclude?: undefined }): string;
  function pick(options: PickOptions): string | undefined;
  function pick(options?: PickOptions): string | undefined {
    if (options === undefined) return selector.pick(everyone);
    checkKeys(PICK, options, ["exclude", "stickyKey"]);
    const { exclude, stickyKey } = options;
    if (stickyKey !== undefined && typeof stickyKey !== "string") refuse(PICK, "stickyKey", "expected a string");
    return selector.pick(allowedBy(exclude), stickyKey);
  }

  return {
    pick,
    shares(options = {}) {
      checkKeys(PICK, options, ["exclude"]);
      return Object.fromEntries(selector.shares(allowedBy(options.exclude)));
    },
    report: selector.report,
  };
}
