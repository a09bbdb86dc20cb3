import { byKey, byName } from "../../collections.js";
import type { ConfigCache } from "../../config/cache.js";
import type { Entry } from "../../config/row.js";
import { weightsOf } from "../../fields/parse.js";
import { fleetState } from "../sharing/verdict.js";
import type { HealthState } from "../types.js";
import type { ProviderView } from "../view.js";
import { AT_LIMIT, type SourceCalls } from "./sources.js";

/** One product of one provider, as all processes together see it. */
export interface ProviderStatus {
  name: string;
  product: string;
  state: HealthState;
  /** Why it is not healthy, and since when. A healthy one that takes no calls has `closed` or `full`. */
  reason: string | null;
  since: Date | null;
}

export interface SourceStatus {
  name: string;
  /** `down` if most of its calls fail, and `degraded` if some do or one of its providers is not healthy. */
  state: "ok" | "degraded" | "down";
  /** The error code that its calls end with, or else the reason of `provider`. One that is closed or at its limit is `ok`, with that code. */
  reason: string | null;
  /** The provider that makes it `degraded`, where its calls are still answered. */
  provider: string | null;
  since: Date | null;
}

/** What is happening to the callers of all processes. */
export interface Status {
  /** `down` if most open sources are, and `degraded` if anything at all is wrong. */
  state: "ok" | "degraded" | "down";
  database: "ok" | "away";
  /** When the other processes' views were last read, and how long ago that is. */
  asOf: Date;
  ageMs: number;
  sources: SourceStatus[];
  providers: ProviderStatus[];
}

export interface StatusInput {
  config: ConfigCache;
  /** All processes' views, for each provider and product. */
  groups: Iterable<readonly ProviderView[]>;
  calls: ReadonlyMap<string, SourceCalls>;
  /** The product to show for a provider that no process has called lately. */
  productOf(provider: string): string;
  isFull(provider: string, product: string): boolean;
  isAway: boolean;
  readAt: number;
  now: number;
  dateOf(at: number): Date;
}

/** Between this host and the database, whose clock dates an edit. */
const CLOCK_SKEW_MS = 100;

/** The providers that a source's calls can go to. */
export function providersInUse(config: ConfigCache, source: Entry<"source">): string[] {
  const weights = [...weightsOf(config.weightsInForce(source)), ...weightsOf(source.fields.backup)];
  return weights.filter(({ name, weight }) => weight > 0 && isOpen(config, name)).map(({ name }) => name);
}

const isOpen = (config: ConfigCache, provider: string) => config.rows.provider.get(provider)?.fields.open === true;

function providerStatuses({
  config,
  groups,
  productOf,
  isFull,
  now,
  dateOf,
}: StatusInput): Map<string, ProviderStatus[]> {
  const byProvider = new Map(Array.from(config.rows.provider.keys(), (name) => [name, [] as ProviderStatus[]]));
  for (const views of groups) {
    const { provider: name, product } = views[0] as ProviderView;
    const { state, reason, sinceAt } = fleetState(views, now);
    byProvider.get(name)?.push({ name, product, state, reason, since: sinceAt === undefined ? null : dateOf(sinceAt) });
  }
  for (const [name, statuses] of byProvider) {
    if (statuses.length === 0)
      statuses.push({ name, product: productOf(name), state: "healthy", reason: null, since: null });
    for (const status of statuses) {
      const isClosed = !isOpen(config, name) || config.offer(name, status.product)?.fields.open === false;
      status.reason ??= isClosed ? "closed" : isFull(name, status.product) ? "full" : null;
    }
    statuses.sort((a, b) => byKey(a.product, b.product));
  }
  return byProvider;
}

function sourceStatus(
  input: StatusInput,
  source: Entry<"source">,
  providers: Map<string, ProviderStatus[]>,
): SourceStatus {
  const { name } = source;
  const ok = { name, state: "ok", reason: null, provider: null, since: null } as const;
  if (!source.fields.open) return { ...ok, reason: "SOURCE_CLOSED" };
  const calls = input.calls.get(name);
  const failing = calls && { ...ok, state: calls.state, reason: calls.code, since: input.dateOf(calls.sinceAt) };
  if (failing?.state === "down") return failing;
  // An edit since the refusal may have raised the limit.
  const refusedAt = calls?.code === AT_LIMIT ? Date.now() - (input.now - calls.sinceAt) : undefined;
  if (refusedAt && Number(source.updatedAt) <= refusedAt + CLOCK_SKEW_MS) return { ...ok, reason: AT_LIMIT };

  const products = providersInUse(input.config, source).flatMap((provider) => providers.get(provider) ?? []);
  if (products.every(({ state }) => state === "parked")) {
    const since = products.length > 0 ? new Date(Math.max(...products.map(({ since }) => Number(since)))) : null;
    return { ...ok, state: "down", reason: "NO_PROVIDER", since };
  }
  if (failing?.state === "degraded") return failing;
  const troubled = products.find(
    ({ name, product, state }) => state !== "healthy" && input.config.offer(name, product)?.fields.open !== false,
  );
  if (!troubled) return ok;
  return { name, state: "degraded", reason: troubled.reason, provider: troubled.name, since: troubled.since };
}

export function composeStatus(input: StatusInput): Status {
  const { config, isAway } = input;
  const byProvider = providerStatuses(input);
  const providers = [...byProvider.values()].flat().sort(byName);
  const sources = Array.from(config.rows.source.values(), (source) => sourceStatus(input, source, byProvider));
  const open = sources.filter(({ reason }) => reason !== "SOURCE_CLOSED");
  const isDown = open.filter(({ state }) => state === "down").length > open.length / 2;
  const isDegraded = isAway || open.some(({ state }) => state !== "ok");
  return {
    state: isDown ? "down" : isDegraded ? "degraded" : "ok",
    database: isAway ? "away" : "ok",
    asOf: input.dateOf(input.readAt),
    ageMs: Math.round(input.now - input.readAt),
    sources: sources.sort(byName),
    providers,
  };
}
