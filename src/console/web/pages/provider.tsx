import type { RowScope } from "../../../index.js";
import type { ProviderDetail } from "../../protocol.js";
import { AgreementCard } from "../cards/agreement.js";
import { AllowancesCard } from "../cards/allowances.js";
import { RowLogs } from "../cards/logs.js";
import { Settings } from "../cards/settings.js";
import { type AnyLine, NewButton, ProductTable, ProviderTable } from "../figures/lines.js";
import { chosenDays, RowHeading, TrafficView } from "../figures/traffic.js";
import { useLoad } from "../load.js";
import { Await, Card } from "../parts/layout.js";
import { t } from "../text.js";

export function ProviderPage({ name }: { name: string }) {
  const loaded = useLoad<ProviderDetail>("provider", { name, days: chosenDays() });
  return (
    <>
      <RowHeading scope="provider" name={name} />
      <Await loaded={loaded}>
        {({ traffic, provider, products }) => {
          const offers = products.flatMap(({ offer }): [RowScope, AnyLine][] => (offer ? [["offer", offer]] : []));
          return (
            <>
              <Card>
                <ProviderTable
                  items={[{ name, line: provider, totals: traffic.totals }]}
                  providers={traffic.providers.map(({ row }) => row)}
                />
                {provider && <Settings scope="provider" row={provider.row} />}
              </Card>
              <Card
                title={t("offers")}
                note={t("offersHelp")}
                tools={provider && <NewButton scope="offer" provider={name} />}
              >
                <ProductTable provider={name} price={provider?.row.unitPrice ?? null} lines={products} />
              </Card>
              <TrafficView traffic={traffic} />
              <AllowancesCard lines={provider ? [["provider", provider], ...offers] : offers} />
              <AgreementCard rows={traffic.agreement} />
            </>
          );
        }}
      </Await>
      <RowLogs scope="provider" name={name} />
    </>
  );
}
