import type { ProviderExplanation } from "../../../index.js";
import type { Detail, Scope, Wire } from "../../protocol.js";
import { useLoad } from "../api.js";
import { ProviderTable, SourceTable } from "../lines.js";
import { Await, Badge, Banner, Card, Heading, RowLink, Table } from "../parts.js";
import { colourOf, compareShares, Dot, type Priced } from "../shares.js";
import { NONE, number, percent, t } from "../text.js";
import { chosenDays, measureColumns, PeriodChoice, TrafficView } from "../traffic.js";
import { AlertList } from "./alerts.js";
import { HistoryList } from "./history.js";

function Routing({ source, providers }: { source: NonNullable<Wire<Detail>["source"]>; providers: Priced[] }) {
  const shares = new Map(compareShares(source, providers).map((share) => [share.name, share]));
  const part = (value: number | null | undefined) => (value == null ? NONE : percent(value));
  return (
    <Card title={t("routing")} tools={<Badge>{`${t("strategy")}: ${t(source.row.strategy)}`}</Badge>}>
      <Table
        items={source.explanation.providers}
        keyOf={({ tier, provider }) => `${tier}/${provider}`}
        empty={t("NO_PROVIDER")}
        columns={[
          {
            title: t("provider"),
            kind: "lead",
            cell: ({ provider, tier, reason }) => (
              <>
                <Dot colour={colourOf(providers, provider)} />
                <RowLink scope="provider" name={provider} /> {tier === "backup" && <Badge>{t("backup")}</Badge>}{" "}
                {reason && <Badge tone={reason === "standby" ? "plain" : "warn"}>{t(reason)}</Badge>}
              </>
            ),
          },
          { title: t("weight"), kind: "figure", cell: ({ weight }) => number(weight, { maximumFractionDigits: 9 }) },
          { title: t("configured"), kind: "figure", cell: ({ provider }) => part(shares.get(provider)?.configured) },
          { title: t("now"), kind: "figure", cell: ({ share }) => percent(share) },
          { title: t("actual"), kind: "figure", cell: ({ provider }) => part(shares.get(provider)?.actual) },
          ...measureColumns<ProviderExplanation>(
            ({ provider }) => source.byProvider.find((row) => row.provider === provider) ?? null,
          ),
        ]}
      />
    </Card>
  );
}

export function DetailPage({ scope, name }: { scope: Scope; name: string }) {
  const loaded = useLoad<Detail>("detail", { scope, name, days: chosenDays() });
  const title = (
    <>
      <small>{t(scope)}</small> <bdi>{name}</bdi>
    </>
  );
  return (
    <>
      <Heading title={title}>
        <PeriodChoice />
      </Heading>
      <Await loaded={loaded}>
        {({ traffic, providers, source }) => {
          const rows = providers.map(({ row }) => row);
          return (
            <>
              {source?.explanation.refusal && <Banner tone="warn">{t(source.explanation.refusal)}</Banner>}
              <Card>
                {source ? (
                  <SourceTable lines={[source]} providers={rows} empty="" />
                ) : (
                  <ProviderTable lines={providers.filter(({ row }) => row.name === name)} providers={rows} />
                )}
              </Card>
              <TrafficView traffic={traffic} providers={rows} />
              {source && <Routing source={source} providers={rows} />}
            </>
          );
        }}
      </Await>
      <Card title={t("history")}>
        <HistoryList scope={scope} name={name} />
      </Card>
      <Card title={t("alerts")}>
        <AlertList scope={scope} name={name} />
      </Card>
    </>
  );
}
