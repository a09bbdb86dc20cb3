import type { RowState, SourceList, Traffic, Wire } from "../../protocol.js";
import { AgreementCard } from "../cards/agreement.js";
import { StatusCard } from "../cards/status.js";
import { listed, NewButton, ProviderTable, SourceTable } from "../figures/lines.js";
import type { Priced } from "../figures/shares.js";
import { chosenDays, PeriodChoice, TrafficView } from "../figures/traffic.js";
import { useLoad } from "../load.js";
import { Choice } from "../parts/controls.js";
import { SelectFilter, TypedFilter } from "../parts/filters.js";
import { Await, Card, Heading } from "../parts/layout.js";
import { Pager } from "../parts/table.js";
import { narrow, route } from "../route.js";
import { number, t } from "../text.js";

const STATES: RowState[] = ["down", "invalid", "full", "degraded", "warning", "closed"];
const ORDERS = ["urgency", "fullness", "use", "name"] as const;

function Sources({ sources, providers }: { sources: Wire<SourceList>; providers: Priced[] }) {
  const { lines, states } = sources;
  const { state } = route().params;
  const all = Object.values(states).reduce((sum, count) => sum + count);
  const present = STATES.filter((one) => states[one] > 0 || one === state);
  return (
    <Card title={t("sources")} tools={<NewButton scope="source" />}>
      {all > 0 && (
        <div class="filters sources">
          <TypedFilter param="search" label={t("search")} />
          <Choice
            label={t("sources")}
            value={state}
            options={[
              [undefined, `${t("all")} ${number(all)}`],
              ...present.map((one): [RowState, string] => [one, `${t(one)} ${number(states[one])}`]),
            ]}
            onChoose={(state) => narrow({ state })}
          />
          <SelectFilter param="sort" label={t("sort")} options={ORDERS.map((order) => [order, t(`by ${order}`)])} />
        </div>
      )}
      <SourceTable lines={lines} providers={providers} empty={t(all > 0 ? "noMatch" : "noSources")} />
      <Pager {...sources} />
    </Card>
  );
}

export function OverviewPage() {
  const { search, state, sort, page } = route().params;
  const loaded = useLoad<Traffic>("overview", { days: chosenDays() });
  // Thousands of sources take a while to rank, and the rest is drawn meanwhile.
  const list = useLoad<SourceList>("sources", { days: chosenDays(), search, state, sort, page });
  return (
    <>
      <StatusCard />
      <Heading title={t("overview")}>
        <PeriodChoice />
      </Heading>
      <Await loaded={loaded}>
        {(traffic) => {
          const rows = traffic.providers.map(({ row }) => row);
          const removed = traffic.removed.map((totals) => ({ name: totals.provider ?? "", line: null, totals }));
          return (
            <>
              <TrafficView traffic={traffic} />
              <Card title={t("providers")} tools={<NewButton scope="provider" />}>
                <ProviderTable
                  items={[...traffic.providers.map(listed), ...removed]}
                  providers={rows}
                  calls={traffic.totals?.calls ?? 0}
                />
              </Card>
              <Await loaded={list}>{(sources) => <Sources sources={sources} providers={rows} />}</Await>
              <AgreementCard rows={traffic.agreement} />
            </>
          );
        }}
      </Await>
    </>
  );
}
