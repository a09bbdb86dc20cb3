// The page of one source, and of one provider. Each is null if there is no such row.
import type { Admin } from "../../index.js";
import type { ProductLine, ProviderDetail, SourceDetail } from "../protocol.js";
import { lastDays, todayOf } from "./days.js";
import { hasGoodName, lineOf, readProviders, withCalls } from "./lines.js";
import { readTraffic } from "./traffic.js";

export async function readSourceDetail(
  admin: Admin,
  { name, days, product }: { name: string; days: number; product?: string },
): Promise<SourceDetail | null> {
  const row = await admin.sources.get(name);
  if (!row) return null;
  const [usage, providers, status, byProduct] = await Promise.all([
    admin.usage.source(name),
    readProviders(admin),
    admin.status(),
    admin.calls.report({ source: name, by: ["product"] }),
  ]);
  const health = status.sources.find((source) => source.name === name)?.state;
  const products = byProduct.sort((a, b) => b.calls - a.calls).flatMap(({ product }) => product ?? []);
  const [traffic, source, explanation] = await Promise.all([
    readTraffic(admin, providers, days, { source: name }),
    withCalls(admin, lineOf(row, usage, health), days),
    admin.explain(name, { product: product ?? products[0] }),
  ]);
  return { traffic, source, products, explanation };
}

export async function readProviderDetail(
  admin: Admin,
  { name, days }: { name: string; days: number },
): Promise<ProviderDetail | null> {
  const [providers, allOffers] = await Promise.all([readProviders(admin), admin.offers.list()]);
  const traffic = await readTraffic(admin, providers, days, { provider: name });
  const provider = traffic.providers.find(({ row }) => row.name === name) ?? null;
  const offers = allOffers.filter((offer) => offer.provider === name);
  if (!provider && !traffic.totals && offers.length === 0) return null;

  const today = provider ? todayOf(provider) : (traffic.days.at(-1) as string);
  const used = await admin.usage.report({ ...lastDays(today, days), provider: name, by: ["product"] });
  const names = new Set([...offers, ...used].map(({ product = null }) => product));
  const products = [...names].sort().map(async (product): Promise<ProductLine> => {
    // An offer has no usage once its provider is gone, or if SQL gave it an invalid name.
    const row = provider && offers.find((offer) => offer.product === product && hasGoodName(offer));
    const offer = row ? lineOf(row, await admin.usage.offer(name, row.product)) : null;
    return { product, offer, totals: used.find((totals) => totals.product === product) ?? null };
  });
  return { traffic, provider, products: await Promise.all(products) };
}
