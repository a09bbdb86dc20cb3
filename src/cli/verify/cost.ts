import Big from "big.js";
import type { Admin } from "../../index.js";
import { number } from "../text.js";

/** What so many checks of each product will cost, if each goes to one provider. */
export interface Estimate {
  /** A decimal string. Null if a price is missing, or nobody would take the calls. */
  cost: string | null;
  /** In words, for each product. */
  lines: string[];
}

async function priceOf(admin: Admin, provider: string, product: string): Promise<string | null> {
  const offer = await admin.offers.get(provider, product);
  return offer?.unitPrice ?? (await admin.providers.get(provider))?.unitPrice ?? null;
}

/** Weighs the providers' prices by the shares that they have now. */
export async function estimate(admin: Admin, source: string, calls: Record<string, number>): Promise<Estimate> {
  let total: Big | null = Big(0);
  const lines: string[] = [];
  for (const [product, count] of Object.entries(calls)) {
    const serving = (await admin.explain(source, { product })).providers.filter(({ share }) => share > 0);
    const prices: string[] = [];
    for (const { provider, share } of serving) {
      const price = await priceOf(admin, provider, product);
      prices.push(price === null ? `${provider} has no price` : `${price} at ${provider}`);
      total = price === null ? null : (total?.plus(Big(price).times(share).times(count)) ?? null);
    }
    if (serving.length === 0) total = null;
    lines.push(`  ${number(count)} of ${product}: ${prices.join(", ") || "no provider can take them now"}`);
  }
  return { cost: total?.round(4).toFixed() ?? null, lines };
}
