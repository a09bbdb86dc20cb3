import type { ConfigCache } from "../config/cache.js";
import type { Entry } from "../config/row.js";
import type { FleetHealth } from "../health/fleet.js";
import type { ProviderHealth } from "../health/health.js";
import { Caps } from "./caps.js";

/** One product at one provider, with the settings in force. An edit makes a new one, with the same health and caps. */
export interface Target {
  readonly name: string;
  readonly product: string;
  readonly entry: Entry<"provider">;
  readonly open: boolean;
  readonly timeoutMs: number;
  readonly unitPrice: string | null;
  readonly health: ProviderHealth;
  readonly caps: readonly Caps[];
}

/** Why a provider has no target. One whose row is gone counts as closed. */
export type NoTarget = "no_adapter" | "not_offered" | "closed";

export interface TargetsContext {
  config: ConfigCache;
  health: FleetHealth;
  /** The products of each adapter. An admin has none, and sees routes as a process with every adapter would. */
  offered: ReadonlyMap<string, readonly string[]> | undefined;
}

interface ProviderTargets {
  readonly caps: Caps;
  readonly byProduct: Map<string, Target>;
}

/** Joins a provider's adapter, rows, health and caps. */
export class Targets {
  readonly #context: TargetsContext;
  readonly #providers = new Map<string, ProviderTargets>();

  constructor(context: TargetsContext) {
    this.#context = context;
    context.config.onRow((scope, name, entry, before) => {
      const known = scope === "provider" && before?.text !== entry?.text ? this.#providers.get(name) : undefined;
      for (const { health } of known?.byProduct.values() ?? []) health.free();
      known?.byProduct.clear();
    });
  }

  get(name: string, product: string): Target | NoTarget {
    return this.#providers.get(name)?.byProduct.get(product) ?? this.#create(name, product);
  }

  #create(name: string, product: string): Target | NoTarget {
    const { config, health, offered } = this.#context;
    if (offered && !offered.get(name)?.includes(product)) return offered.has(name) ? "not_offered" : "no_adapter";
    const entry = config.rows.provider.get(name);
    if (!entry) return "closed";
    const known = this.#providers.get(name) ?? { caps: new Caps(), byProduct: new Map() };
    known.caps.configure(entry.fields);
    const { open, timeoutMs, unitPrice } = entry.fields;
    const target = {
      name,
      product,
      entry,
      open,
      timeoutMs,
      unitPrice,
      health: health.of(name, product),
      caps: [known.caps],
    };
    this.#providers.set(name, known);
    known.byProduct.set(product, target);
    return target;
  }
}
