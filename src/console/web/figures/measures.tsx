// How many, how many failed, how slow and how dear: of attempts, and of calls.
import type { CallReportRow } from "../../../index.js";
import type { AttemptSums } from "../../protocol.js";
import type { TableColumn } from "../parts/table.js";
import { compact, duration, facts, money, NONE, number, percent, t, type Word } from "../text.js";

interface TrafficMeasure {
  word: Word;
  stacked: boolean;
  of(sums: AttemptSums): number | null;
  format(value: number): string;
  tick(value: number): string;
  show(sums: AttemptSums | null): string;
  /** The small print under the total. */
  note(sums: AttemptSums): string;
}

type CostSums = Pick<AttemptSums, "cost" | "unpriced">;

/** What has no price is never shown as free. */
const costText = ({ cost, unpriced }: CostSums) => (unpriced > 0 && cost === "0" ? t("noPrice") : money(Number(cost)));
const unpricedText = ({ cost, unpriced }: CostSums) => unpriced > 0 && cost !== "0" && t("unpriced", unpriced);

export const Cost = ({ sums }: { sums: CostSums | null }) =>
  sums ? (
    <>
      {costText(sums)}
      <small class="line">{unpricedText(sums)}</small>
    </>
  ) : (
    NONE
  );

function measure(parts: Omit<TrafficMeasure, "show">): TrafficMeasure {
  function show(sums: AttemptSums | null) {
    const value = sums && parts.of(sums);
    return value === null ? NONE : parts.format(value);
  }
  return { ...parts, show };
}

export const MEASURES: TrafficMeasure[] = [
  measure({
    word: "attempts",
    stacked: true,
    of: (sums) => sums.calls,
    format: number,
    tick: (value) => (Number.isInteger(value) ? compact(value) : ""),
    note: (sums) => t("billedCount", sums.billed),
  }),
  measure({
    word: "failures",
    stacked: false,
    of: (sums) => (sums.calls ? sums.failures / sums.calls : null),
    format: percent,
    tick: (value) => number(value, { style: "percent", maximumSignificantDigits: 3 }),
    note: (sums) => t("failedCount", sums.failures),
  }),
  measure({
    word: "latency",
    stacked: false,
    of: (sums) => sums.latencyMs?.p95 ?? null,
    format: duration,
    tick: compact,
    note: ({ latencyMs }) => (latencyMs ? `p50 ${duration(latencyMs.p50)} · p99 ${duration(latencyMs.p99)}` : ""),
  }),
  {
    word: "cost",
    stacked: true,
    of: ({ cost, unpriced }) => (unpriced > 0 && cost === "0" ? null : Number(cost)),
    format: money,
    tick: compact,
    show: (sums) => (sums ? costText(sums) : NONE),
    note: (sums) => facts(sums.maybeCost !== "0" && t("maybeCost", money(Number(sums.maybeCost))), unpricedText(sums)),
  },
];

export const attemptColumns = <T,>(sumsOf: (item: T) => AttemptSums | null): TableColumn<T>[] =>
  MEASURES.map(({ word, show }) => ({
    title: t(word),
    kind: "figure",
    cell: (item) => (word === "cost" ? <Cost sums={sumsOf(item)} /> : show(sumsOf(item))),
  }));

export const failedCalls = ({ calls, results }: CallReportRow) => calls - (results.ok ?? 0);

export function callColumns<T>(sumsOf: (item: T) => CallReportRow | null): TableColumn<T>[] {
  const column = (word: Word, show: (sums: CallReportRow) => ReturnType<TableColumn<T>["cell"]>): TableColumn<T> => ({
    title: t(word),
    kind: "figure",
    cell(item) {
      const sums = sumsOf(item);
      return sums ? show(sums) : NONE;
    },
  });
  return [
    column("callCount", ({ calls }) => number(calls)),
    column("failures", (sums) => percent(failedCalls(sums) / sums.calls)),
    column("latency", ({ latencyMs }) => (latencyMs ? duration(latencyMs.p95) : NONE)),
    column("cost", (sums) => <Cost sums={sums} />),
  ];
}
