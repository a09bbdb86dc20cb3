import { useState } from "preact/hooks";
import type { ApiKey } from "../../../index.js";
import { act, describe, write } from "../api.js";
import { useLoad } from "../load.js";
import { Button, WriteButton } from "../parts/controls.js";
import { Await, Banner, Card } from "../parts/layout.js";
import { Table } from "../parts/table.js";
import { notify, state } from "../state.js";
import { moment, NONE, t } from "../text.js";

export function KeysCard({ source }: { source: string }) {
  const loaded = useLoad<ApiKey[]>("keys", { source });
  const [label, setLabel] = useState("");
  const [made, setMade] = useState<{ id: string; key: string } | null>(null);

  async function create() {
    const { data, problem } = await write<{ id: string; key: string }>("create-key", {
      source,
      label: label.trim() || undefined,
    });
    if (problem) return notify(describe(problem), true);
    setMade(data);
    setLabel((typed) => (typed === label ? "" : typed));
  }
  async function revoke(id: string, name: string) {
    const done = confirm(t("confirmRevoke", name)) && (await act("revoke-key", { id }, t("revoked", name)));
    if (done && made?.id === id) setMade(null);
  }

  const tools = (
    <div class="inline">
      <input
        aria-label={t("keyLabel")}
        placeholder={t("keyLabel")}
        disabled={state.viewer}
        value={label}
        onInput={({ currentTarget }) => setLabel(currentTarget.value)}
        onKeyDown={({ key, isComposing, currentTarget }) =>
          key === "Enter" && !isComposing && currentTarget.parentElement?.querySelector("button")?.click()
        }
      />
      <WriteButton onClick={create}>{t("newKey")}</WriteButton>
    </div>
  );
  return (
    <Card title={t("keys")} note={t("keysHelp")} tools={tools}>
      {made && (
        <Banner tone="good">
          <span>
            {t("shownOnce")} <code class="line key">{made.key}</code>
          </span>
          <Button onClick={() => setMade(null)}>{t("done")}</Button>
        </Banner>
      )}
      <Await loaded={loaded}>
        {(keys) => (
          <Table
            items={keys}
            keyOf={({ id }) => id}
            empty={t("noKeys")}
            columns={[
              { title: t("keyLabel"), kind: "lead", cell: ({ label }) => <bdi>{label ?? NONE}</bdi> },
              { title: "ID", cell: ({ id }) => <code>{id}</code> },
              { title: t("createdAt"), cell: ({ createdAt }) => <time>{moment(createdAt)}</time> },
              {
                title: t("revoke"),
                kind: "actions",
                cell: ({ id, label }) => (
                  <WriteButton label={`${t("revoke")} ${label ?? id}`} onClick={() => revoke(id, label ?? id)}>
                    {t("revoke")}
                  </WriteButton>
                ),
              },
            ]}
          />
        )}
      </Await>
    </Card>
  );
}
