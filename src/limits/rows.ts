import type { AlertRow } from "../alerts/draft.js";
import type { ConfigCache } from "../config/cache.js";
import type { Entry } from "../config/row.js";
import type { RowScope } from "../fields/field.js";
import { thresholdsOf } from "../fields/parse.js";
import { DEFAULTS, type OfferFields, offerKey, offerName } from "../fields/rows.js";
import { toUnits } from "./money.js";

export type Period = "day" | "month" | "total";
export type ConfigRows = Pick<ConfigCache, "rows" | "onRow">;

/** What is counted under a key of its own: a row's calls, or the money that it spends. */
export type RowKind = RowScope | "source-budget" | "provider-budget";

export const rowKeyOf = (kind: RowKind, name: string) => `${kind}/${name}`;

/** The settings that apply to one row key. */
export interface LimitedRow {
  readonly key: string;
  /** Whose alerts they are. An offer's are its provider's, with a `product`. */
  readonly scope: "source" | "provider";
  readonly owner: AlertRow;
  readonly product: string | null;
  /** Its units are money, not calls. */
  readonly isBudget: boolean;
  readonly open: boolean;
  /** One for each period that is counted, the shortest first. */
  readonly limits: readonly (readonly [Period, number | null])[];
  readonly allowancePercent: number;
  readonly warnThreshold: number | null;
  /** All the percentages to warn at, in rising order. */
  readonly thresholds: readonly number[];
}

type SharedFields = Pick<OfferFields, "open" | "allowancePercent" | "warnThreshold" | "extraThresholds">;

function sharedSettings({ open, allowancePercent, warnThreshold, extraThresholds }: SharedFields) {
  const extra = thresholdsOf(extraThresholds).filter((percent) => percent !== warnThreshold);
  const thresholds = (warnThreshold ? [...extra, warnThreshold] : extra).sort((a, b) => a - b);
  return { open, allowancePercent, warnThreshold, thresholds };
}

function callLimits(fields: Pick<OfferFields, "dailyLimit" | "monthlyLimit"> & { totalLimit?: number | null }) {
  const limits: [Period, number | null][] = [
    ["day", fields.dailyLimit],
    ["month", fields.monthlyLimit],
  ];
  if (fields.totalLimit !== undefined) limits.push(["total", fields.totalLimit]);
  return limits;
}

/** A source's or a provider's calls, or its budget. */
export function ownRow(kind: Exclude<RowKind, "offer">, owner: Entry<"source"> | Entry<"provider">): LimitedRow {
  const { name, fields } = owner;
  const scope = kind.startsWith("source") ? "source" : "provider";
  const isBudget = kind !== scope;
  const limits: LimitedRow["limits"] = isBudget
    ? [["month", fields.monthlyBudget === null ? null : toUnits(fields.monthlyBudget)]]
    : callLimits(fields);
  return { key: rowKeyOf(kind, name), scope, owner, product: null, isBudget, limits, ...sharedSettings(fields) };
}

/** A product is counted even with no offer, so that a limit set later includes what was already used. */
export function offerRow(provider: Entry<"provider">, product: string, offer: Entry<"offer"> | undefined): LimitedRow {
  const { name, fields: account } = provider;
  const fields = offer?.fields ?? { ...DEFAULTS.offer, allowancePercent: account.allowancePercent };
  return {
    key: rowKeyOf("offer", offerName(name, product)),
    scope: "provider",
    owner: { name, fields: { ...account, channels: fields.channels ?? account.channels } },
    product,
    isBudget: false,
    limits: callLimits(fields),
    ...sharedSettings({ ...fields, open: fields.open && account.open }),
  };
}

/** Gives nothing if the row is gone. */
export function limitedRow({ rows }: ConfigRows, key: string): LimitedRow | undefined {
  const kind = key.slice(0, key.indexOf("/")) as RowKind;
  const name = key.slice(kind.length + 1);
  if (kind !== "offer") {
    const owner = (kind.startsWith("source") ? rows.source : rows.provider).get(name);
    return owner && ownRow(kind, owner);
  }
  const { provider, product } = offerKey(name);
  const owner = rows.provider.get(provider);
  return owner && offerRow(owner, product, rows.offer.get(name));
}
