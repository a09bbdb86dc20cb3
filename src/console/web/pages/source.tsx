import type { SourceDetail } from "../../protocol.js";
import { AgreementCard } from "../cards/agreement.js";
import { AllowancesCard } from "../cards/allowances.js";
import { KeysCard } from "../cards/keys.js";
import { RowLogs } from "../cards/logs.js";
import { RoutingCard } from "../cards/routing.js";
import { Settings } from "../cards/settings.js";
import { SourceTable } from "../figures/lines.js";
import { chosenDays, RowHeading, TrafficView } from "../figures/traffic.js";
import { useLoad } from "../load.js";
import { Await, Banner, Card } from "../parts/layout.js";
import { route } from "../route.js";
import { t } from "../text.js";

export function SourcePage({ name }: { name: string }) {
  const loaded = useLoad<SourceDetail>("source", { name, days: chosenDays(), product: route().params.product });
  return (
    <>
      <RowHeading scope="source" name={name} />
      <Await loaded={loaded}>
        {(detail) => {
          const { traffic, source, explanation } = detail;
          return (
            <>
              {explanation.refusal && <Banner tone="warn">{t(explanation.refusal)}</Banner>}
              <Card>
                <SourceTable lines={[source]} providers={traffic.providers.map(({ row }) => row)} />
                <Settings scope="source" row={source.row} />
              </Card>
              <RoutingCard detail={detail} />
              <TrafficView traffic={traffic} />
              <AllowancesCard lines={[["source", source]]} />
              <AgreementCard rows={traffic.agreement} />
            </>
          );
        }}
      </Await>
      {loaded.problem?.code !== "NOT_FOUND" && <KeysCard source={name} />}
      <RowLogs scope="source" name={name} />
    </>
  );
}
