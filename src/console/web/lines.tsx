// The tables of sources and providers.
import type { PeriodUsage, ProviderUsage } from "../../index.js";
import type { ProviderLine, Scope, SourceLine, State, Wire } from "../protocol.js";
import { act } from "./api.js";
import { labelOf } from "./editor/fields.js";
import { Badge, Button, type Column, RowLink, Table, type Tone } from "./parts.js";
import { colourOf, Dot, type Priced, Shares } from "./shares.js";
import { update } from "./state.js";
import { moment, NONE, number, percent, t } from "./text.js";
import { measureColumns } from "./traffic.js";

type AnyLine = Wire<SourceLine | ProviderLine>;

const TONES: Record<State, Tone> = { ok: "good", warning: "warn", full: "bad", invalid: "bad", closed: "plain" };

function Meter(props: { label: string; use: Wire<PeriodUsage | ProviderUsage["total"]>; threshold: number | null }) {
  const { label, threshold } = props;
  const { used, limit, resetsAt } = props.use;
  const figures = (
    <span>
      <b>{number(used)}</b> <small>/ {limit === null ? t("noLimit") : number(limit)}</small>
    </span>
  );
  if (limit === null) return <div class="meter">{figures}</div>;
  const filled = limit === 0 ? 100 : Math.min(100, (100 * used) / limit);
  const tone = filled === 100 ? "bad" : filled >= (threshold ?? 100) ? "warn" : "";
  const facts = [
    t("meter", used, limit),
    threshold && t("warnsAt", threshold),
    resetsAt && t("resets", moment(resetsAt)),
  ];
  const told = facts.filter(Boolean).join(" · ");
  return (
    <div class={`meter ${tone}`} title={told}>
      {figures}
      <span class="track" role="img" aria-label={`${label}: ${told}`}>
        <i style={{ width: `${filled}%` }} />
        {threshold !== null && <u style={{ left: `${threshold}%` }} />}
      </span>
    </div>
  );
}

const periodColumn = (period: Exclude<keyof ProviderUsage, "budget">): Column<AnyLine> => ({
  title: t(period),
  kind: "use",
  cell({ row, usage }) {
    const use = (usage as Wire<ProviderUsage>)[period];
    return <Meter label={t(period)} use={use} threshold={row.warnThreshold} />;
  },
});

const nameColumn = (scope: Scope, colour?: (name: string) => string): Column<AnyLine> => ({
  title: t("name"),
  kind: "lead",
  cell: ({ row, state }) => (
    <>
      {colour && <Dot colour={colour(row.name)} />}
      <RowLink scope={scope} name={row.name} /> {state !== "ok" && <Badge tone={TONES[state]}>{t(state)}</Badge>}
      {row.contactName && <small class="line">{row.contactName}</small>}
      {row.issues.map(({ field, message }) => (
        <small key={field} class="line error">
          {labelOf(field)}: {message}
        </small>
      ))}
    </>
  ),
});

const actionsColumn = (scope: Scope): Column<AnyLine> => ({
  title: t("open"),
  kind: "actions",
  cell: ({ row: { name, open } }) => (
    <>
      <button
        type="button"
        class="switch"
        role="switch"
        aria-checked={open}
        aria-label={t("isOpen", name)}
        onClick={() => act("open", { scope, name, open: !open }, t(open ? "didClose" : "didOpen", name))}
      />
      <Button label={t("editRow", name)} onClick={() => update({ editing: { scope, name } })}>
        {t("edit")}
      </Button>
    </>
  ),
});

const lineKey = ({ row }: AnyLine) => row.name;
const measures = () => measureColumns<AnyLine>(({ totals }) => totals);

export const SourceTable = (props: { lines: Wire<SourceLine>[]; providers: readonly Priced[]; empty: string }) => (
  <Table<Wire<SourceLine>>
    items={props.lines}
    keyOf={lineKey}
    empty={props.empty}
    columns={[
      nameColumn("source"),
      periodColumn("day"),
      periodColumn("month"),
      { title: t("shares"), kind: "wide", cell: (line) => <Shares line={line} providers={props.providers} /> },
      ...measures(),
      actionsColumn("source"),
    ]}
  />
);

/** `calls` is all providers' attempts; without it there is no column of shares. */
export function ProviderTable(props: { lines: Wire<ProviderLine>[]; providers: readonly Priced[]; calls?: number }) {
  const { calls } = props;
  const share: Column<AnyLine> = {
    title: t("share"),
    kind: "figure",
    cell: ({ totals }) => (totals && calls ? percent(totals.calls / calls) : NONE),
  };
  return (
    <Table<AnyLine>
      items={props.lines}
      keyOf={lineKey}
      empty={t("noProviders")}
      columns={[
        nameColumn("provider", (name) => colourOf(props.providers, name)),
        periodColumn("day"),
        periodColumn("month"),
        periodColumn("total"),
        ...(calls === undefined ? [] : [share]),
        ...measures(),
        actionsColumn("provider"),
      ]}
    />
  );
}
