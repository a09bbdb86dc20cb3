import { ROW_FIELDS } from "../../../fields/index.js";
import type { HistoryEntry, RowScope } from "../../../index.js";
import type { Wire } from "../../protocol.js";
import { WriteButton } from "../parts/controls.js";
import { Badge, RowLink } from "../parts/layout.js";
import { Log } from "../parts/table.js";
import { update } from "../state.js";
import { facts, issueText, labelOf, moment, shown, t } from "../text.js";

type ShownEntry = Wire<HistoryEntry<RowScope>>;

function changesOf(entry: ShownEntry) {
  const before: Record<string, unknown> = { ...entry.before };
  const after: Record<string, unknown> = { ...entry.after };
  return Object.keys({ ...before, ...after })
    .map((field) => ({ field, before: before[field] ?? null, after: after[field] ?? null }))
    .filter((change) => change.before !== change.after);
}

export const Change = ({ field, before, after }: { field: string; before: unknown; after: unknown }) => (
  <li>
    <small>{t("pair", labelOf(field), "")}</small>
    <del>{shown(field, before)}</del> → <ins>{shown(field, after)}</ins>
  </li>
);

function Changes({ entry }: { entry: ShownEntry }) {
  if (entry.action === "adjust") {
    const { day, used, reason } = entry.after;
    return (
      <ul class="changes">
        <Change field={day} before={entry.before.used} after={used} />
        {reason && <li>{reason}</li>}
      </ul>
    );
  }
  if (entry.action === "create" || entry.action === "remove") {
    const values: Record<string, unknown> = { ...entry.before, ...entry.after };
    const set = ROW_FIELDS[entry.scope].filter((field) => values[field.name] !== field.default);
    return (
      <small>
        {facts(...set.map(({ name }) => t("pair", labelOf(name), shown(name, values[name])))) || t("defaults")}
      </small>
    );
  }
  return (
    <ul class="changes">
      {changesOf(entry).map((change) => (
        <Change key={change.field} {...change} />
      ))}
      {entry.action === "invalid" &&
        entry.issues.map((issue) => (
          <li key={issue.field} class="error">
            {issueText(issue)}
          </li>
        ))}
    </ul>
  );
}

/** Only the fields that an edit changed go back, so later edits to others stay. A row that is gone comes back whole. */
function revert(entry: ShownEntry): void {
  const whole = { ...entry.before };
  const earlier = Object.fromEntries(changesOf(entry).map(({ field, before }) => [field, before]));
  const changed = entry.action === "remove" ? whole : earlier;
  update({ editing: { scope: entry.scope, name: entry.name, restore: { changed, whole } } });
}

export const HistoryList = (row: { scope?: RowScope; name?: string }) => (
  <Log<HistoryEntry<RowScope>>
    path="history"
    params={row}
    keyOf={({ id }) => id}
    older={(items) => ({ beforeId: items.at(-1)?.id })}
    empty={t("noHistory")}
    columns={[
      {
        title: t("row"),
        kind: "lead",
        cell: ({ scope, name, action }) => (
          <>
            <RowLink scope={scope} name={name} />{" "}
            <Badge tone={action === "invalid" ? "bad" : "plain"}>{t(action)}</Badge>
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
            <WriteButton onClick={() => revert(entry)}>{t("revert")}</WriteButton>
          ),
      },
    ]}
  />
);
