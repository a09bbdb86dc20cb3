import { facts, moment, money, number, t } from "../text.js";

/** A count of calls, or for a budget an amount of money as a decimal string. */
type Quantity = number | string;

export interface MeterUse {
  used: Quantity;
  held?: Quantity;
  stranded?: Quantity;
  limit: Quantity | null;
  resetsAt?: string | null;
}

export const quantity = (value: Quantity) => (typeof value === "string" ? money(Number(value)) : number(value));

/** Use against a limit, with a line at the warn threshold. */
export function Meter({ label, use, threshold = null }: { label: string; use: MeterUse; threshold?: number | null }) {
  const { used, held = 0, stranded = 0, limit, resetsAt } = use;
  const figures = (
    <span>
      <b>{quantity(used)}</b> <small>/ {limit === null ? t("noLimit") : quantity(limit)}</small>
    </span>
  );
  if (limit === null) return <div class="meter">{figures}</div>;
  const part = (value: Quantity) => (Number(limit) === 0 ? 100 : (100 * Number(value)) / Number(limit));
  const gone = part(used) + part(stranded);
  const tone = gone >= 100 ? "bad" : gone >= (threshold ?? 100) ? "warn" : "";
  const lost = Number(stranded) > 0 && t("strandedCount", quantity(stranded));
  const told = facts(
    t("meter", quantity(used), quantity(limit)),
    Number(held) > 0 && t("heldCount", quantity(held)),
    lost,
    threshold !== null && t("warnsAt", threshold),
    resetsAt && t("resets", moment(resetsAt)),
  );
  return (
    <div class={`meter ${tone}`} title={told}>
      {figures}
      <span class="track" role="img" aria-label={`${label}: ${told}`}>
        <i style={{ width: `${Math.min(100, part(used))}%` }} />
        {threshold !== null && <u style={{ left: `${threshold}%` }} />}
      </span>
      {lost && <small class="line caution">{lost}</small>}
    </div>
  );
}
