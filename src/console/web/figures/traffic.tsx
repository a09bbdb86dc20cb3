import { useState } from "preact/hooks";
import type { ReportRow } from "../../../index.js";
import type { Traffic, Wire } from "../../protocol.js";
import { Choice } from "../parts/controls.js";
import { Card, Empty, Heading } from "../parts/layout.js";
import { Table } from "../parts/table.js";
import { link, route, setParams } from "../route.js";
import { calendarDay, t } from "../text.js";
import { Chart } from "./chart.js";
import { attemptColumns, MEASURES } from "./measures.js";
import { COLOURS, colourOf, Dot } from "./shares.js";

export const chosenDays = () => route().params.days ?? "30";

export const PeriodChoice = () => (
  <Choice
    label={t("period")}
    value={chosenDays()}
    options={["1", "7", "30", "90"].map((days) => [days, days === "1" ? t("day") : t("lastDays", days)])}
    onChoose={(days) => setParams({ days })}
  />
);

export const RowHeading = ({ scope, name }: { scope: "source" | "provider"; name: string }) => (
  <Heading
    title={
      <>
        <small>{t(scope)}</small> <bdi>{name}</bdi>
      </>
    }
  >
    <a class="link" href={link("calls", { [scope]: name })}>
      {t("itsCalls")}
    </a>
    <PeriodChoice />
  </Heading>
);

export function TrafficView({ traffic }: { traffic: Wire<Traffic> }) {
  const { days, daily, totals } = traffic;
  const providers = traffic.providers.map(({ row }) => row);
  const [asTable, setAsTable] = useState(false);
  if (daily.length === 0) {
    return (
      <Card>
        <Empty>{t("noCalls")}</Empty>
      </Card>
    );
  }
  const calls = new Map<string, number>();
  for (const { provider = "", ...row } of daily) calls.set(provider, (calls.get(provider) ?? 0) + row.calls);
  const busiest = [...calls].sort(([, a], [, b]) => b - a).slice(0, COLOURS);
  const drawn = busiest.map(([name]) => {
    const rows = new Map(daily.filter(({ provider }) => provider === name).map((row) => [row.day, row]));
    return { name, colour: colourOf(providers, name), rows: days.map((day) => rows.get(day)) };
  });
  return (
    <section class="card traffic">
      <div class="measures">
        {MEASURES.map((measure) => (
          <section key={measure.word} aria-label={t(measure.word)}>
            <h2>{t(measure.word)}</h2>
            <strong>{measure.show(totals)}</strong>
            <small>{totals ? measure.note(totals) : t("noCalls")}</small>
            <Chart
              {...measure}
              label={t("perDay", t(measure.word))}
              days={days}
              series={drawn.map(({ rows, ...one }) => ({
                ...one,
                values: rows.map((row) => (row ? measure.of(row) : null)),
              }))}
            />
          </section>
        ))}
      </div>
      <footer>
        {drawn.map(({ name, colour }) => (
          <span key={name}>
            <Dot colour={colour} />
            <bdi>{name}</bdi>
          </span>
        ))}
        {calls.size > COLOURS && <span>{t("busiest", COLOURS)}</span>}
        <button type="button" class="quiet" aria-expanded={asTable} onClick={() => setAsTable(!asTable)}>
          {t("asTable")}
        </button>
      </footer>
      {asTable && (
        <Table
          items={daily.toReversed()}
          keyOf={({ day, provider }) => `${day}/${provider}`}
          empty={t("noCalls")}
          columns={[
            { title: t("date"), kind: "lead", cell: ({ day = "" }) => calendarDay(day) },
            { title: t("provider"), kind: "wide", cell: ({ provider }) => provider },
            ...attemptColumns<ReportRow>((row) => row),
          ]}
        />
      )}
    </section>
  );
}
