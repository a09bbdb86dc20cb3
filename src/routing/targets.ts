import type { ConfigCache } from "../config/cache.js";
import type { Entry } from "../config/row.js";
import { offerKey } from "../fields/rows.js";
import type { FleetHealth } from "../health/fleet.js";
import type { ProviderHealth } from "../health/health.js";
import { Caps } from "./caps.js";
import type { SharedRate } from "./shared-rate.js";

/** One product at one provider, with the settings in force. An edit makes a new one, with the same health and caps. */
export interface Target {
  readonly name: string;
  readonly product: string;
  readonly entry: Entry<"provider">;
  readonly offer: Entry<"offer"> | undefined;
  readonly open: boolean;
  readonly timeoutMs: number;
  readonly unitPrice: string | null;
  readonly health: ProviderHealth;
  /** The provider's, and the offer's if there is one. */
  readonly caps: readonly Caps[];
}

/** Why a provider has no target. One whose row is gone counts as closed. */
export type NoTarget = "no_adapter" | "not_offered" | "closed";

export interface TargetsContext {
  config: ConfigCache;
  health: FleetHealth;
  /** The products of each adapter. An admin has none, and sees routes as a process with every adapter would. */
  offered: ReadonlyMap<string, readonly string[]> | undefined;
  createSharedRate(name: string, caps: Caps): SharedRate;
}

/** Joins a provider's adapter, rows, health and caps. */
export class Targets {
  readonly #context: TargetsContext;
  /** By provider, then by product. */
  readonly #targets = new Map<string, Map<string, Target>>();
  /** By the provider's or the offer's name. */
  readonly #caps = new Map<string, Caps>();
  readonly #sharingRows = new Set<string>();

  constructor(context: TargetsContext) {
    this.#context = context;
    context.config.onRow(
      (scope, name, entry, before) => {
        if (entry?.fields.sharedPerSecond) this.#sharingRows.add(name);
        else this.#sharingRows.delete(name);
        const { provider, product } = scope === "offer" ? offerKey(name) : { provider: name, product: undefined };
        const byProduct = this.#targets.get(provider);
        for (const target of byProduct?.values() ?? []) {
          if (product !== undefined && product !== target.product) continue;
          if (before?.text !== entry?.text) target.health.free();
          byProduct?.set(target.product, this.#create(provider, target.product, target.entry));
        }
      },
      ["provider", "offer"],
    );
  }

  get hasSharedRates(): boolean {
    return this.#sharingRows.size > 0;
  }

  get(name: string, product: string): Target | NoTarget {
    const known = this.#targets.get(name)?.get(product);
    if (known) return known;
    const { config, offered } = this.#context;
    if (offered && !offered.get(name)?.includes(product)) return offered.has(name) ? "not_offered" : "no_adapter";
    const entry = config.rows.provider.get(name);
    if (!entry) return "closed";
    const target = this.#create(name, product, entry);
    this.#targets.set(name, (this.#targets.get(name) ?? new Map()).set(product, target));
    return target;
  }

  async leaveSharedRates(): Promise<void> {
    await Promise.all(Array.from(this.#caps.values(), ({ shared }) => shared?.leave()));
  }

  #create(name: string, product: string, lastKnown: Entry<"provider">): Target {
    const { config, health } = this.#context;
    const current = config.rows.provider.get(name);
    const entry = current ?? lastKnown;
    const offer = config.offer(name, product);
    return {
      name,
      product,
      entry,
      offer,
      open: current?.fields.open === true && offer?.fields.open !== false,
      timeoutMs: offer?.fields.timeoutMs ?? entry.fields.timeoutMs,
      unitPrice: offer?.fields.unitPrice ?? entry.fields.unitPrice,
      health: health.of(name, product),
      caps: (offer ? [entry, offer] : [entry]).map((row) => this.#capsOf(row)),
    };
  }

  #capsOf({ name, fields }: Entry<"provider"> | Entry<"offer">): Caps {
    const caps = this.#caps.get(name) ?? new Caps();
    this.#caps.set(name, caps);
    caps.maxConcurrent = fields.maxConcurrent ?? Number.POSITIVE_INFINITY;
    caps.maxPerSecond = fields.maxPerSecond ?? Number.POSITIVE_INFINITY;
    if (fields.sharedPerSecond === null) {
      // If this fails, the share runs out by itself.
      caps.shared?.leave().catch(() => {});
      caps.shared = undefined;
    } else {
      caps.shared ??= this.#context.createSharedRate(name, caps);
      caps.shared.rate = fields.sharedPerSecond;
    }
    return caps;
  }
}
