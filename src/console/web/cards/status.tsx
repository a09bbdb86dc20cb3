// Whether anything is wrong right now, since when, and why.
import type { ComponentChildren } from "preact";
import type { SourceStatus } from "../../../index.js";
import type { Fleet, LastHour, Wire } from "../../protocol.js";
import { HEALTH_TONES, isTroubled } from "../figures/health.js";
import { useFleet } from "../fleet.js";
import { isLate, LIVE_MS, useLoad, useTicks } from "../load.js";
import { Await, Badge, RowLink, STATE_TONES, StateBadge } from "../parts/layout.js";
import { age, facts, named, recentMoment, t } from "../text.js";
import { LastHourPanel } from "./last-hour.js";

const Trouble = (props: { why: string; since: string | null; children: ComponentChildren }) => (
  <li>
    {props.children} {props.since && <small class="since">{t("since", recentMoment(props.since))}</small>}
    <span class="line">{props.why}</span>
  </li>
);

function whyOf({ reason, provider }: Wire<SourceStatus>): string {
  const text = reason ? named(reason, "reason") : "";
  return provider ? t("pair", provider, text) : text;
}

function Sources({
  fleet: { sources, counts },
  refusing,
}: {
  fleet: Wire<Fleet>;
  refusing: Wire<LastHour>["failing"];
}) {
  const unlisted = counts.down + counts.degraded - sources.length;
  const working = Math.max(0, counts.ok - refusing.length);
  return (
    <section aria-label={t("sourceStates")}>
      <h3>{t("sources")}</h3>
      <ul class="troubles">
        {sources.map((source) => (
          <Trouble key={source.name} why={whyOf(source)} since={source.since}>
            <RowLink scope="source" name={source.name} /> <StateBadge state={source.state} />
          </Trouble>
        ))}
        {refusing.map(({ source = "", refusal }) => (
          <Trouble key={source} why={named(refusal ?? "", "reason")} since={null}>
            <RowLink scope="source" name={source} /> <Badge tone="warn">{t("refusing")}</Badge>
          </Trouble>
        ))}
      </ul>
      <small>{facts(unlisted > 0 && t("moreTroubled", unlisted), t("sourcesFine", working))}</small>
    </section>
  );
}

function Providers({ providers }: { providers: Wire<Fleet>["providers"] }) {
  const healthy = new Map<string, string[]>();
  for (const status of providers) {
    if (!isTroubled(status) && !status.reason)
      healthy.set(status.name, [...(healthy.get(status.name) ?? []), status.product]);
  }
  return (
    <section aria-label={t("providerStates")}>
      <h3>{t("providers")}</h3>
      <ul class="troubles">
        {providers.filter(isTroubled).map(({ name, product, state, reason, since }) => (
          <Trouble key={`${name}:${product}`} why={reason ? named(reason, "reason") : ""} since={since}>
            <RowLink scope="provider" name={name} /> {product}{" "}
            <Badge tone={HEALTH_TONES[state]}>{named(state, "health")}</Badge>
          </Trouble>
        ))}
        {providers
          .filter((status) => status.reason && !isTroubled(status))
          .map(({ name, product, reason }) => (
            <li key={`${name}:${product}`}>
              <RowLink scope="provider" name={name} /> {product}{" "}
              <StateBadge state={reason === "full" ? "full" : "closed"} />
            </li>
          ))}
        {Array.from(healthy, ([name, products]) => (
          <li key={name}>
            <RowLink scope="provider" name={name} /> <small>{products.join(", ")}</small>{" "}
            <Badge tone="good">{t("health healthy")}</Badge>
          </li>
        ))}
      </ul>
      {providers.length === 0 && <small>{t("noHealth")}</small>}
    </section>
  );
}

export function StatusCard() {
  useTicks();
  const loaded = useFleet();
  const recent = useLoad<LastHour>("last-hour", {}, { everyMs: LIVE_MS });
  const refusing = recent.data?.failing.filter(({ refusal }) => refusal) ?? [];
  const late = Boolean(loaded.problem) || isLate(loaded);

  function headline(fleet: Wire<Fleet>) {
    if (fleet.database === "away") return { tone: "bad", text: t("headline away") };
    const worst = fleet.counts.down > 0 ? "down" : fleet.state;
    const refused = worst === "ok" && refusing.length > 0;
    const text = t(refused ? "headline refusing" : `headline ${worst}`);
    if (late) return { tone: "plain", text: t("lastKnown", text) };
    return { tone: refused ? "warn" : STATE_TONES[worst], text };
  }
  return (
    <section class="card status" aria-label={t("status")}>
      <Await loaded={loaded}>
        {(fleet) => (
          <>
            <header class={headline(fleet).tone}>
              <h2 aria-live="polite">{headline(fleet).text}</h2>
              <small>{late ? t("figuresAge", age(Date.now() - (loaded.at ?? 0))) : t("live")}</small>
            </header>
            <div class={`panels ${late || fleet.database === "away" ? "old" : ""}`}>
              <Sources fleet={fleet} refusing={refusing} />
              <Providers providers={fleet.providers} />
              <LastHourPanel loaded={recent} />
            </div>
          </>
        )}
      </Await>
    </section>
  );
}
