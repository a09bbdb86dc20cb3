import { useEffect, useState } from "preact/hooks";
import type { Alert, AlertRecord, Delivery } from "../../../index.js";
import type { Scope, Wire } from "../../protocol.js";
import { act } from "../api.js";
import { labelOf } from "../editor/fields.js";
import { Badge, Button, Log, RowLink } from "../parts.js";
import { reload } from "../state.js";
import { moment, named, t } from "../text.js";

/** A resent alert is usually out by then. */
const LOOK_AGAIN_MS = 2000;

const LIMITS = { day: "dailyLimit", month: "monthlyLimit", total: "total" } as const;

const TONES = {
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
  pending: "warn",
  delivered: "good",
  failed: "bad",
} as const;

/** In the reader's language, which `message` need not be in. */
function summary({ type, period, used, limit, runsOutAt, reason }: Wire<Alert>): string {
  if (period === null) return reason ? named(reason) : t(type);
  const use = `${labelOf(LIMITS[period])}: ${t("meter", used ?? 0, limit ?? 0)}`;
  return runsOutAt ? `${use} · ${t("runsOut", moment(runsOutAt))}` : use;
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
  const facts = deliveredAt
    ? [moment(deliveredAt)]
    : [attempts > 0 && t("tries", attempts), lastError, nextAttemptAt && t("nextTry", moment(nextAttemptAt))];
  return (
    <div class="delivery">
      <div>
        <bdi>{channel}</bdi> <Badge tone={TONES[state]}>{t(state)}</Badge>
        <small class="line">{facts.filter(Boolean).join(" · ")}</small>
      </div>
      <Button label={t("resendTo", channel)} onClick={resend}>
        {t("resend")}
      </Button>
    </div>
  );
}

export function AlertList(row: { scope?: Scope; name?: string }) {
  return (
    <Log<AlertRecord>
      path="alerts"
      older={(items, { offset = 0 }) => ({ offset: Number(offset) + items.length })}
      empty={t("noAlerts")}
      params={row}
      columns={[
        {
          title: t("row"),
          kind: "lead",
          cell: ({ scope, name, type, at }) => (
            <>
              {(scope === "source" || scope === "provider") && <RowLink scope={scope} name={name} />}{" "}
              <Badge tone={TONES[type]}>{t(type)}</Badge>
              <small class="line">
                <time>{moment(at)}</time>
              </small>
            </>
          ),
        },
        { title: t("alert"), kind: "wide", cell: summary },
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
