import { useEffect, useState } from "preact/hooks";
import type { Alert, AlertRecord, AlertType, Delivery } from "../../../index.js";
import type { Wire } from "../../protocol.js";
import { act } from "../api.js";
import { quantity } from "../figures/meter.js";
import { WriteButton } from "../parts/controls.js";
import { Badge, RowLink, type Tone } from "../parts/layout.js";
import { Log } from "../parts/table.js";
import type { Params } from "../route.js";
import { reload } from "../state.js";
import { facts, labelOf, moment, named, t } from "../text.js";

/** A resent alert is usually out by then. */
const LOOK_AGAIN_MS = 2000;

const LIMITS = { day: "dailyLimit", month: "monthlyLimit", total: "total" } as const;

export const ALERT_TONES: Record<AlertType, Tone> = {
  threshold: "warn",
  exhausted: "bad",
  provider_down: "bad",
  provider_recovered: "good",
  provider_account: "bad",
  provider_answers: "warn",
  units_stranded: "warn",
  source_down: "bad",
  source_recovered: "good",
  store_down: "bad",
  store_recovered: "good",
  config_invalid: "bad",
  test: "plain",
};
const DELIVERY_TONES = { pending: "warn", delivered: "good", failed: "bad" } as const;

/** In the reader's language, which `message` need not be in. */
function Summary({ alert }: { alert: Wire<Alert> }) {
  const { type, period, unit, used, limit, stranded, runsOutAt, reason, since, others } = alert;
  const amount = (value: number | null) => quantity(unit === "money" ? String(value ?? 0) : (value ?? 0));
  const name = period && labelOf(unit === "money" ? "monthlyBudget" : LIMITS[period]);
  const use = name && t("pair", name, t("meter", amount(used), amount(limit)));
  const more = facts(
    stranded !== null && t("strandedCount", amount(stranded)),
    runsOutAt && t("runsOut", moment(runsOutAt)),
    since && t("since", moment(since)),
    others.length > 0 && t("alsoSources", others.join(", ")),
  );
  return (
    <>
      {use ?? (reason ? named(reason, "reason") : t(type))}
      <small class="line">{more}</small>
    </>
  );
}

function DeliveryState({ id, delivery }: { id: string; delivery: Wire<Delivery> }) {
  const { channel, state, attempts, lastError, nextAttemptAt, deliveredAt } = delivery;
  const [resends, setResends] = useState(0);
  useEffect(() => {
    const timer = setTimeout(() => resends > 0 && reload(), LOOK_AGAIN_MS);
    return () => clearTimeout(timer);
  }, [resends]);
  async function resend() {
    if (await act("resend", { id, channel }, t("resent", channel))) setResends(resends + 1);
  }
  const told = deliveredAt
    ? [moment(deliveredAt)]
    : [attempts > 0 && t("tries", attempts), lastError, nextAttemptAt && t("nextTry", moment(nextAttemptAt))];
  return (
    <div class="delivery">
      <div>
        <bdi>{channel}</bdi> <Badge tone={DELIVERY_TONES[state]}>{t(state)}</Badge>
        <small class="line">{facts(...told)}</small>
      </div>
      <WriteButton label={t("resendTo", channel)} onClick={resend}>
        {t("resend")}
      </WriteButton>
    </div>
  );
}

export function AlertList({ filters }: { filters: Params }) {
  return (
    <Log<AlertRecord>
      path="alerts"
      older={(items, { offset = 0 }) => ({ offset: Number(offset) + items.length })}
      empty={t("noAlerts")}
      params={filters}
      keyOf={({ id }) => id}
      columns={[
        {
          title: t("row"),
          kind: "lead",
          cell: ({ scope, name, product, type, at }) => (
            <>
              {scope !== "store" && <RowLink scope={scope} name={name} />} {product}{" "}
              <Badge tone={ALERT_TONES[type]}>{t(type)}</Badge>
              <small class="line">
                <time>{moment(at)}</time>
              </small>
            </>
          ),
        },
        { title: t("alert"), kind: "wide", cell: (alert) => <Summary alert={alert} /> },
        {
          title: t("delivery"),
          kind: "wide",
          cell: ({ id, deliveries }) =>
            deliveries.length === 0 ? (
              <small>{t("noChannels")}</small>
            ) : (
              deliveries.map((delivery) => <DeliveryState key={delivery.channel} id={id} delivery={delivery} />)
            ),
        },
      ]}
    />
  );
}
