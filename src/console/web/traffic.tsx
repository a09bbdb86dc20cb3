import { useState } from "preact/hooks";
import type { ReportRow } from "../../index.js";
import type { Traffic } from "../protocol.js";
import { Chart } from "./chart.js";
import { Card, Choice, type Column, Empty, Table } from "./parts.js";
import { route, setParams } from "./route.js";
import { COLOURS, colourOf, Dot } from "./shares.js";
import { calendarDay, compact, duration, money, NONE, number, percent, t, type Word } from "./text.js";

interface Measure {
  word: Word;
  stacked: boolean;
  of(row: ReportRow): number | null;
  format(value: number): string;
  tick(value: number): string;
  /** The small print under the total. */
  note(row: ReportRow): string;
}

const MEASURES: Measure[] = [
  {
    word: "calls",
    stacked: true,
    of: (row) => row.calls,
    format: number,
    tick: (value) => (Number.isInteger(value) ? compact(value) : ""),
    note: (row) => t("billed", row.billed),
  },
  {
    word: "failures",
    stacked: false,
    of: (row) => (row.calls ? row.failures / row.calls : null),
    format: percent,
    tick: (value) => number(value, { style: "percent", maximumSignificantDigits: 3 }),
    note: (row) => t("failedCount", row.failures),
  },
  {
    word: "latency",
    stacked: false,
    of: (row) => row.latencyMs?.p95 ?? null,
    format: duration,
    tick: compact,
    note: ({ latencyMs }) => (latencyMs ? `p50 ${duration(latencyMs.p50)} · p99 ${duration(latencyMs.p99)}` : ""),
  },
  {
    word: "cost",
    stacked: true,
    of: (row) => Number(row.cost),
    format: money,
    tick: compact,
    note: (row) => t("maybeCost", money(Number(row.maybeCost))),
  },
];

function show({ of, format }: Measure, row: ReportRow | null): string {
  const value = row && of(row);
  return value === null ? NONE : format(value);
}

/** Attempts, failures, latency and cost, as the columns of a table. */
export const measureColumns = <T,>(rowOf: (item: T) => ReportRow | null): Column<T>[] =>
  MEASURES.map((measure) => ({ title: t(measure.word), kind: "figure", cell: (item) => show(measure, rowOf(item)) }));

export const chosenDays = () => route().params.days ?? "30";

export const PeriodChoice = () => (
  <Choice
    label={t("period")}
    value={chosenDays()}
    options={["1", "7", "30", "90"].map((days) => [days, days === "1" ? t("day") : t("lastDays", days)])}
    onChoose={(days) => setParams({ days })}
  />
);

export function TrafficView({ traffic, providers }: { traffic: Traffic; providers: readonly { name: string }[] }) {
  const { days, daily, totals } = traffic;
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
            <strong>{show(measure, totals)}</strong>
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
            ...measureColumns<ReportRow>((row) => row),
          ]}
        />
      )}
    </section>
  );
}
