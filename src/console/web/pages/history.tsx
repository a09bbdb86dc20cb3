import { useState } from "preact/hooks";
import type { HistoryPage, Scope, Wire } from "../../protocol.js";
import { useLoad } from "../api.js";
import { shown } from "../editor/fields.js";
import { Await, Badge, Button, OlderPager, RowLink, Table } from "../parts.js";
import { update } from "../state.js";
import { moment, named, t } from "../text.js";

type Entry = Wire<HistoryPage>["items"][number];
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
    <small>{named(field)}:</small> <del>{shown(field, before)}</del> → <ins>{shown(field, after)}</ins>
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
  const values = changes.map(({ field, before, after }) => `${named(field)}: ${shown(field, before ?? after)}`);
  return <small>{values.join(" · ")}</small>;
}

/** Only the fields that this entry changed go back, so later edits to others stay. */
function revert(entry: Entry): void {
  const earlier = Object.fromEntries(changesOf(entry).map(({ field, before }) => [field, before]));
  const restore = entry.action === "remove" ? { ...entry.before } : earlier;
  update({ editing: { scope: entry.scope, name: entry.name, restore } });
}

export function HistoryList(row: { scope?: Scope; name?: string }) {
  const [beforeId, setBeforeId] = useState<number | undefined>(undefined);
  const loaded = useLoad<HistoryPage>("history", { ...row, beforeId });
  return (
    <Await loaded={loaded}>
      {({ items, more }) => (
        <>
          <Table
            items={items}
            keyOf={({ id }) => id}
            empty={t("noHistory")}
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
          <OlderPager
            first={beforeId === undefined}
            more={more}
            onNewest={() => setBeforeId(undefined)}
            onOlder={() => setBeforeId(items.at(-1)?.id)}
          />
        </>
      )}
    </Await>
  );
}
