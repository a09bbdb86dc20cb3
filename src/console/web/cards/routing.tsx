import type { ProviderExplanation } from "../../../index.js";
import type { SourceDetail, Wire } from "../../protocol.js";
import { HealthBadges } from "../figures/health.js";
import { attemptColumns } from "../figures/measures.js";
import { colourOf, compareShares, Dot } from "../figures/shares.js";
import { Choice } from "../parts/controls.js";
import { Badge, Card, RowLink } from "../parts/layout.js";
import { Table } from "../parts/table.js";
import { setParams } from "../route.js";
import { facts, NONE, named, number, percent, t } from "../text.js";

type RoutedProvider = Partial<ProviderExplanation> & { provider: string };

const part = (value: number | null | undefined) => (value == null ? NONE : percent(value));

export function RoutingCard({ detail: { source, traffic, explanation, products } }: { detail: Wire<SourceDetail> }) {
  const { product } = explanation;
  const providers = traffic.providers.map(({ row }) => row);
  const shares = new Map(compareShares(source, providers).map((share) => [share.name, share]));
  const attempts = new Map([
    ...traffic.providers.flatMap(({ row, totals }) => (totals ? [[row.name, totals] as const] : [])),
    ...traffic.removed.map((totals) => [totals.provider ?? "", totals] as const),
  ]);
  // A shadow, or a provider that has left the weights, has had attempts too.
  const others = [...attempts.keys()].filter(
    (name) => !explanation.providers.some(({ provider }) => provider === name),
  );
  const choice = products.length > 1 && (
    <Choice
      label={t("product")}
      value={product}
      options={products.map((one) => [one, one])}
      onChoose={(product) => setParams({ product })}
    />
  );
  return (
    <Card
      title={t("routing")}
      note={facts(t("pair", t("strategy"), named(source.row.strategy, "choice")), !choice && product)}
      tools={choice}
    >
      <Table<RoutedProvider>
        items={[...explanation.providers, ...others.map((provider) => ({ provider }))]}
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
                {!tier && <Badge>{t("notInWeights")}</Badge>}
                {reason && <Badge tone={reason === "standby" ? "plain" : "warn"}>{t(reason)}</Badge>}{" "}
                <HealthBadges provider={provider} product={product} />
              </>
            ),
          },
          {
            title: t("weight"),
            kind: "figure",
            cell: ({ weight }) => (weight === undefined ? NONE : number(weight, { maximumFractionDigits: 9 })),
          },
          { title: t("configured"), kind: "figure", cell: ({ provider }) => part(shares.get(provider)?.configured) },
          {
            title: facts(t("now"), choice && product),
            kind: "figure",
            cell: ({ share }) => part(explanation.refusal ? 0 : share),
          },
          { title: t("actual"), kind: "figure", cell: ({ provider }) => part(shares.get(provider)?.actual) },
          ...attemptColumns<RoutedProvider>(({ provider }) => attempts.get(provider) ?? null),
        ]}
      />
    </Card>
  );
}
