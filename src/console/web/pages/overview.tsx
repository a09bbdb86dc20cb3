import { useEffect, useState } from "preact/hooks";
import type { Overview, Scope, State, Wire } from "../../protocol.js";
import { useLoad } from "../api.js";
import { ProviderTable, SourceTable } from "../lines.js";
import { Await, Button, Card, Choice, Heading } from "../parts.js";
import { type Params, route, setParams } from "../route.js";
import type { Priced } from "../shares.js";
import { update } from "../state.js";
import { number, t } from "../text.js";
import { chosenDays, PeriodChoice, TrafficView } from "../traffic.js";

const TYPING_MS = 200;
const STATES: State[] = ["invalid", "full", "warning", "closed"];

const narrow = (params: Params) => setParams({ ...params, page: undefined });

const Create = ({ scope }: { scope: Scope }) => (
  <Button kind={scope === "source" ? "primary" : ""} onClick={() => update({ editing: { scope } })}>
    {t(`new ${scope}`)}
  </Button>
);

function Search() {
  const asked = route().params.search ?? "";
  const [text, setText] = useState(asked);
  useEffect(() => setText(asked), [asked]);
  useEffect(() => {
    const timer = setTimeout(() => text !== asked && narrow({ search: text || undefined }), TYPING_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return (
    <input
      type="search"
      maxLength={200}
      aria-label={t("search")}
      placeholder={t("search")}
      value={text}
      onInput={({ currentTarget }) => setText(currentTarget.value)}
    />
  );
}

function Sources({ sources, providers }: { sources: Wire<Overview>["sources"]; providers: Priced[] }) {
  const { lines, page, pages, states } = sources;
  const { state, sort = "urgency" } = route().params;
  const all = Object.values(states).reduce((sum, count) => sum + count);
  const present = STATES.filter((one) => states[one] > 0 || one === state);
  return (
    <Card title={t("sources")} tools={<Create scope="source" />}>
      {all > 0 && (
        <div class="filters">
          <Search />
          <Choice
            label={t("sources")}
            value={state}
            options={[
              [undefined, `${t("all")} ${number(all)}`],
              ...present.map((one): [State, string] => [one, `${t(one)} ${number(states[one])}`]),
            ]}
            onChoose={(state) => narrow({ state })}
          />
          <select
            aria-label={t("sort")}
            value={sort}
            onChange={({ currentTarget }) => narrow({ sort: currentTarget.value })}
          >
            <option value="urgency">{t("byUrgency")}</option>
            <option value="use">{t("byUse")}</option>
            <option value="name">{t("byName")}</option>
          </select>
        </div>
      )}
      <SourceTable lines={lines} providers={providers} empty={t(all > 0 ? "noMatch" : "noSources")} />
      {pages > 1 && (
        <footer class="pager">
          <span role="status">{t("pageOf", page, pages)}</span>
          <Button disabled={page === 1} onClick={() => setParams({ page: page - 1 })}>
            {t("previous")}
          </Button>
          <Button disabled={page === pages} onClick={() => setParams({ page: page + 1 })}>
            {t("next")}
          </Button>
        </footer>
      )}
    </Card>
  );
}

export function OverviewPage() {
  const { search, state, sort, page } = route().params;
  const loaded = useLoad<Overview>("overview", { days: chosenDays(), search, state, sort, page });
  return (
    <>
      <Heading title={t("overview")}>
        <PeriodChoice />
      </Heading>
      <Await loaded={loaded}>
        {({ traffic, providers, sources }) => {
          const rows = providers.map(({ row }) => row);
          return (
            <>
              <TrafficView traffic={traffic} providers={rows} />
              <Card title={t("providers")} tools={<Create scope="provider" />}>
                <ProviderTable lines={providers} providers={rows} calls={traffic.totals?.calls ?? 0} />
              </Card>
              <Sources sources={sources} providers={rows} />
            </>
          );
        }}
      </Await>
    </>
  );
}
