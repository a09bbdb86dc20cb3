// The tables of sources, providers and products.
import { isWarning, offerName } from "../../../fields/index.js";
import type { ProviderUsage, Row, RowScope, SourceUsage } from "../../../index.js";
import type { AttemptSums, ProductLine, ProviderLine, RowLine, SourceLine, Wire } from "../../protocol.js";
import { OpenSwitch, WriteButton } from "../parts/controls.js";
import { Badge, RowLink, StateBadge } from "../parts/layout.js";
import { Table, type TableColumn } from "../parts/table.js";
import { type Editing, update } from "../state.js";
import { issueText, money, NONE, named, percent, t } from "../text.js";
import { HealthBadges } from "./health.js";
import { attemptColumns, callColumns } from "./measures.js";
import { Meter } from "./meter.js";
import { colourOf, Dot, type Priced, Shares } from "./shares.js";

export type AnyLine = Wire<RowLine<Row<RowScope>, SourceUsage & Partial<ProviderUsage>>>;

function periodColumn<T>(period: "day" | "month" | "total", lineOf: (item: T) => AnyLine | null): TableColumn<T> {
  function cell(item: T) {
    const { row, usage } = lineOf(item) ?? {};
    const use = usage?.[period];
    if (!use) return NONE;
    const budget = period === "month" && usage.budget?.limit != null && usage.budget;
    return (
      <>
        <Meter label={t(period)} use={use} threshold={row?.warnThreshold} />
        {budget && (
          <>
            <small class="line budget">{t("budget")}</small>
            <Meter label={t("budget")} use={budget} threshold={row?.warnThreshold} />
          </>
        )}
      </>
    );
  }
  return { title: t(period), kind: "use", cell };
}

const periodColumns = <T,>(lineOf: (item: T) => AnyLine | null) =>
  (["day", "month", "total"] as const).map((period) => periodColumn(period, lineOf));

const Issues = ({ row }: { row: AnyLine["row"] }) => (
  <>
    {row.issues.map((issue) => (
      <small key={issue.field} class={`line ${isWarning(issue) ? "caution" : "error"}`}>
        {issueText(issue)}
      </small>
    ))}
  </>
);

export const EditButton = ({ editing, label }: { editing: Editing; label: string }) => (
  <WriteButton label={label} onClick={() => update({ editing })}>
    {t("edit")}
  </WriteButton>
);

export const NewButton = (editing: Editing) => (
  <WriteButton kind={editing.scope === "source" ? "primary" : ""} onClick={() => update({ editing })}>
    {editing.scope === "offer" ? t("newOffer") : t(`new ${editing.scope}`)}
  </WriteButton>
);

const Actions = ({ scope, row }: { scope: RowScope; row: AnyLine["row"] }) => (
  <>
    <OpenSwitch scope={scope} row={row} />
    <EditButton editing={{ scope, name: row.name }} label={t("editRow", row.name)} />
  </>
);

export const SourceTable = (props: { lines: Wire<SourceLine>[]; providers: readonly Priced[]; empty?: string }) => (
  <Table<Wire<SourceLine>>
    items={props.lines}
    keyOf={({ row }) => row.name}
    empty={props.empty}
    columns={[
      {
        title: t("name"),
        kind: "lead",
        cell: ({ row, state }) => (
          <>
            <RowLink scope="source" name={row.name} /> <StateBadge state={state} />
            <small class="line">{row.contactName}</small>
            <Issues row={row} />
          </>
        ),
      },
      ...periodColumns<Wire<SourceLine>>((line) => line).slice(0, 2),
      { title: t("shares"), kind: "wide", cell: (line) => <Shares line={line} providers={props.providers} /> },
      ...callColumns<Wire<SourceLine>>(({ totals }) => totals),
      { title: t("open"), kind: "actions", cell: ({ row }) => <Actions scope="source" row={row} /> },
    ]}
  />
);

/** A provider that has been removed has no line, but its attempts still count. */
interface ListedProvider {
  name: string;
  line: Wire<ProviderLine> | null;
  totals: AttemptSums | null;
}

export const listed = (line: Wire<ProviderLine>): ListedProvider => ({
  name: line.row.name,
  line,
  totals: line.totals,
});

/** `calls` is all providers' attempts; without it there is no column of shares. */
export function ProviderTable(props: { items: ListedProvider[]; providers: readonly Priced[]; calls?: number }) {
  const { calls } = props;
  const share: TableColumn<ListedProvider> = {
    title: t("share"),
    kind: "figure",
    cell: ({ totals }) => (totals && calls ? percent(totals.calls / calls) : NONE),
  };
  return (
    <Table<ListedProvider>
      items={props.items}
      keyOf={({ name }) => name}
      empty={t("noProviders")}
      columns={[
        {
          title: t("name"),
          kind: "lead",
          cell: ({ name, line }) => (
            <>
              <Dot colour={colourOf(props.providers, name)} />
              <RowLink scope="provider" name={name} />{" "}
              {line ? <StateBadge state={line.state} /> : <Badge>{t("isRemoved")}</Badge>}{" "}
              <HealthBadges provider={name} />
              <small class="line">{line?.row.contactName}</small>
              {line && <Issues row={line.row} />}
            </>
          ),
        },
        ...periodColumns<ListedProvider>(({ line }) => line),
        ...(calls === undefined ? [] : [share]),
        ...attemptColumns<ListedProvider>(({ totals }) => totals),
        { title: t("open"), kind: "actions", cell: ({ line }) => line && <Actions scope="provider" row={line.row} /> },
      ]}
    />
  );
}

/** `price` is the provider's, which holds for a product that has none of its own. */
export const ProductTable = (props: { provider: string; price: string | null; lines: Wire<ProductLine>[] }) => (
  <Table<Wire<ProductLine>>
    items={props.lines}
    keyOf={({ product }) => product ?? ""}
    empty={t("noProducts")}
    columns={[
      {
        title: t("product"),
        kind: "lead",
        cell: ({ product, offer }) => (
          <>
            <b>{product ?? t("unknownProduct")}</b> {offer && <StateBadge state={offer.state} />}{" "}
            <HealthBadges provider={props.provider} product={product} />
            {product && named(product, "product") !== product && (
              <small class="line">{named(product, "product")}</small>
            )}
            {offer && <Issues row={offer.row} />}
          </>
        ),
      },
      ...periodColumns<Wire<ProductLine>>(({ offer }) => offer),
      {
        title: t("price"),
        kind: "figure",
        cell({ offer }) {
          const price = offer?.row.unitPrice ?? props.price;
          return price === null ? t("noPrice") : money(Number(price));
        },
      },
      ...attemptColumns<Wire<ProductLine>>(({ totals }) => totals),
      {
        title: t("open"),
        kind: "actions",
        cell: ({ product, offer }) => {
          if (offer) return <Actions scope="offer" row={offer.row} />;
          const name = product && offerName(props.provider, product);
          return name && <EditButton editing={{ scope: "offer", name }} label={t("editRow", name)} />;
        },
      },
    ]}
  />
);
