import { COST_GROUPS, type CostGroup, type CostLine, type CostTable } from "../../protocol.js";
import { download } from "../api.js";
import { Cost } from "../figures/measures.js";
import { Meter } from "../figures/meter.js";
import { useLoad } from "../load.js";
import { Action } from "../parts/controls.js";
import { DateFilters, TypedFilter } from "../parts/filters.js";
import { Await, Badge, Card, Heading, RowLink } from "../parts/layout.js";
import { Pager, Table, type TableColumn } from "../parts/table.js";
import { narrow, route } from "../route.js";
import { state } from "../state.js";
import { money, NONE, named, number, t } from "../text.js";

interface CostPeriod {
  from: string;
  to: string;
}

const MONTHS_LISTED = 13;

/** The month that is `back` months before this one. */
function monthPeriod(back: number): CostPeriod {
  const now = new Date();
  const day = (months: number, date: number) =>
    new Date(Date.UTC(now.getFullYear(), now.getMonth() - back + months, date)).toISOString().slice(0, 10);
  return { from: day(0, 1), to: day(1, 0) };
}

function MonthChoice({ from, to }: CostPeriod) {
  const months = Array.from({ length: MONTHS_LISTED }, (_, back) => monthPeriod(back));
  const chosen = months.find((month) => month.from === from && month.to === to);
  return (
    <select
      aria-label={t("chooseMonth")}
      value={chosen?.from.slice(0, 7) ?? ""}
      onChange={({ currentTarget }) => narrow({ ...months[currentTarget.selectedIndex] })}
    >
      {months.map(({ from }) => (
        <option key={from} value={from.slice(0, 7)}>
          {new Date(from).toLocaleDateString(state.language, { year: "numeric", month: "long", timeZone: "UTC" })}
        </option>
      ))}
      {!chosen && <option value="">{t("customRange")}</option>}
    </select>
  );
}

function Download({ period, by }: { period: CostPeriod; by?: CostGroup }) {
  const name = `verimux-costs-${by ? `by-${by}-` : ""}${period.from}-${period.to}.csv`;
  return (
    <Action
      kind={by ? "" : "primary"}
      label={by && t("pair", "CSV", t(`cost by ${by}`))}
      onClick={() => download("costs.csv", { ...period, by, language: state.language }, name)}
    >
      {by ? "CSV" : t("downloadCsv")}
    </Action>
  );
}

function Name({ line, by }: { line: CostLine; by: CostGroup }) {
  const name = line[by];
  if (name === undefined) return <b>{t("sum")}</b>;
  if (by === "product" || name === null) {
    const meaning = name && named(name, "product");
    return (
      <>
        <b>{name ?? t("unknownProduct")}</b> {meaning !== name && <small>{meaning}</small>}
      </>
    );
  }
  return (
    <>
      <RowLink scope={by} name={name} /> {line.removed && <Badge>{t("isRemoved")}</Badge>}
    </>
  );
}

function CostCard({ period, by }: { period: CostPeriod; by: CostGroup }) {
  const { params } = route();
  const param = by === "source" ? "page" : `${by}Page`;
  const search = by === "source" ? params.search : undefined;
  const loaded = useLoad<CostTable>("costs", { ...period, by, search, page: params[param] }, { everyMs: 60_000 });
  // A budget is for a month, so it is set against no longer period. What may be billed counts against it too.
  const inOneMonth = period.from.slice(0, 7) === period.to.slice(0, 7);
  const budget: TableColumn<CostLine> = {
    title: t("monthlyBudget"),
    kind: "use",
    cell({ budget, cost, maybeCost }) {
      if (budget === null) return null;
      const use = { used: String(Number(cost) + Number(maybeCost)), limit: budget };
      return inOneMonth ? <Meter label={t("budget")} use={use} /> : money(Number(budget));
    },
  };
  const tools = (
    <div class="inline">
      {by === "source" && <TypedFilter param="search" label={t("searchName")} />}
      <Download period={period} by={by} />
    </div>
  );
  return (
    <Card title={t(`cost by ${by}`)} tools={tools}>
      <Await loaded={loaded}>
        {({ lines, total, page, pages }) => (
          <div class="costs">
            <Table<CostLine>
              items={lines.length > 0 ? [...lines, total] : []}
              keyOf={(line) => JSON.stringify([line === total, line[by]])}
              empty={t(search ? "noMatch" : "noCalls")}
              columns={[
                { title: t(by), kind: "lead", cell: (line) => <Name line={line} by={by} /> },
                ...(by === "product" ? [] : [budget]),
                { title: t("attempts"), kind: "figure", cell: ({ calls }) => number(calls) },
                { title: t("billed"), kind: "figure", cell: ({ billed }) => number(billed) },
                { title: t("cost"), kind: "figure", cell: (line) => <Cost sums={line} /> },
                {
                  title: t("maybeBilled"),
                  kind: "figure",
                  cell: ({ maybeCost }) => (maybeCost === "0" ? NONE : money(Number(maybeCost))),
                },
              ]}
            />
            <Pager page={page} pages={pages} param={param} />
          </div>
        )}
      </Await>
    </Card>
  );
}

export function CostsPage() {
  const thisMonth = monthPeriod(0);
  const { from = thisMonth.from, to = thisMonth.to } = route().params;
  const period = { from, to };
  return (
    <>
      <Heading title={t("costs")}>
        <div class="filters">
          <MonthChoice {...period} />
          <DateFilters {...thisMonth} />
          <Download period={period} />
        </div>
      </Heading>
      {COST_GROUPS.map((by) => (
        // Figures of another period must not stay under this one's heading.
        <CostCard key={`${by}/${from}/${to}`} period={period} by={by} />
      ))}
    </>
  );
}
