import type { HistoryEntry } from "../../../index.js";
import type { Scope, Wire } from "../../protocol.js";
import { labelOf, shown } from "../editor/fields.js";
import { Badge, Button, Log, RowLink } from "../parts.js";
import { update } from "../state.js";
import { moment, t } from "../text.js";

type Entry = Wire<HistoryEntry<Scope>>;
type Values = Record<string, unknown> | null;

function changesOf(entry: Entry) {
  const before: Values = entry.before;
  const after: Values = entry.after;
  return Object.keys({ ...before, ...after })
    .map((field) => ({ field, before: before?.[field] ?? null, after: after?.[field] ?? null }))
    .filter((change) => change.before !== change.after);
}

export const Change = ({ field, before, after }: { field: string; before: unknown; after: unknown }) => (
  <li>
    <small>{labelOf(field)}:</small> <del>{shown(field, before)}</del> → <ins>{shown(field, after)}</ins>
  </li>
);

function Changes({ entry }: { entry: Entry }) {
  if (entry.action === "adjust") {
    const { day, used, reason } = entry.after;
    return (
      <ul class="changes">
        <Change field={day} before={entry.before.used} after={used} />
        {reason && <li>{reason}</li>}
      </ul>
    );
  }
  const changes = changesOf(entry);
  if (entry.before && entry.after) {
    return (
      <ul class="changes">
        {changes.map((change) => (
          <Change key={change.field} {...change} />
        ))}
      </ul>
    );
  }
  const values = changes.map(({ field, before, after }) => `${labelOf(field)}: ${shown(field, before ?? after)}`);
  return <small>{values.join(" · ")}</small>;
}

/** Only the fields that this entry changed go back, so later edits to others stay. */
function revert(entry: Entry): void {
  const earlier = Object.fromEntries(changesOf(entry).map(({ field, before }) => [field, before]));
  const restore = entry.action === "remove" ? { ...entry.before } : earlier;
  update({ editing: { scope: entry.scope, name: entry.name, restore } });
}

export function HistoryList(row: { scope?: Scope; name?: string }) {
  return (
    <Log<HistoryEntry<Scope>>
      path="history"
      older={(items) => ({ beforeId: items.at(-1)?.id })}
      empty={t("noHistory")}
      params={row}
      columns={[
        {
          title: t("row"),
          kind: "lead",
          cell: ({ scope, name, action }) => (
            <>
              <RowLink scope={scope} name={name} /> <Badge>{t(action)}</Badge>
              <small class="line">{t(scope)}</small>
            </>
          ),
        },
        { title: t("change"), kind: "wide", cell: (entry) => <Changes entry={entry} /> },
        { title: t("by"), cell: ({ by }) => <bdi>{by}</bdi> },
        { title: t("when"), cell: ({ at }) => <time>{moment(at)}</time> },
        {
          title: t("revert"),
          kind: "actions",
          cell: (entry) =>
            (entry.action === "update" || entry.action === "remove") && (
              <Button onClick={() => revert(entry)}>{t("revert")}</Button>
            ),
        },
      ]}
    />
  );
}
