import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { FIELD_GROUPS, isWarning, ROW_FIELDS, type RowField, wordIssue } from "../../../fields/index.js";
import type { Editable, Wire } from "../../protocol.js";
import { checkAccess, describe, read } from "../api.js";
import { Change } from "../cards/history.js";
import { ConnectionBanner } from "../connection.js";
import { Button, WriteButton } from "../parts/controls.js";
import { Banner } from "../parts/layout.js";
import { Modal } from "../parts/modal.js";
import { SignIn } from "../sign-in.js";
import { type Editing, notify, state, update } from "../state.js";
import { t } from "../text.js";
import { useForm } from "./form.js";
import { Input, type InputField } from "./input.js";
import { Preview } from "./preview.js";
import type { FormValues } from "./values.js";

function EditorDialog({ editing, first }: { editing: Editing; first: Wire<Editable> }) {
  const { scope, restore } = editing;
  const { form, keyField, stored, change, save, remove, cancel } = useForm(editing, first);
  const { row, name, draft, providers, outcome, busy } = form;
  const element = useRef<HTMLFormElement>(null);
  const more = useRef<HTMLDetailsElement>(null);

  // A try that did not go through brings the first field to look at into view.
  useLayoutEffect(() => {
    if (more.current && ROW_FIELDS[scope].some(needsLook)) more.current.open = true;
    const wrong = form.refusals > 0 ? element.current?.querySelector<HTMLElement>("[aria-invalid=true]") : null;
    wrong?.focus({ preventScroll: true });
    wrong?.parentElement?.scrollIntoView({ block: "center" });
  }, [form.refusals]);

  function errorOf(name: keyof FormValues): string | undefined {
    const issue = draft[name] === stored?.[name] && row?.issues.find(({ field }) => field === name);
    return form.errors[name] ?? (issue ? wordIssue(issue, state.language) : undefined);
  }
  const needsLook = ({ name, folded }: RowField) =>
    folded && (errorOf(name) || form.clashes.includes(name) || (restore && name in restore.changed));

  const input = (field: InputField) => (
    <Input
      key={field.name}
      field={field}
      value={draft[field.name] ?? ""}
      stored={stored?.[field.name]}
      error={errorOf(field.name)}
      clash={form.clashes.includes(field.name)}
      readOnly={busy && field.name === keyField}
      onChange={(value) => change(field.name, value)}
    />
  );
  const sections = (folded: boolean) =>
    Object.entries(FIELD_GROUPS).map(([group, title]) => {
      const fields = ROW_FIELDS[scope].filter((field) => field.group === group && Boolean(field.folded) === folded);
      return fields.length === 0 ? null : (
        <fieldset key={group}>
          <legend>
            {title[state.language]} {group === "limits" && !folded && <small>{t("limitsHelp")}</small>}
            {scope === "offer" && group === "calls" && !folded && <small>{t("offerHelp")}</small>}
          </legend>
          {fields.map(input)}
          {group === "routing" && !folded && (
            <Preview
              draft={draft}
              stored={stored}
              providers={providers}
              onWeights={(text) => change("weights", text)}
            />
          )}
        </fieldset>
      );
    });
  function submit(event: Event) {
    event.preventDefault();
    save();
  }

  const title = name === undefined ? t(`new ${scope}`, editing.provider ?? "") : t("editRow", name);
  return (
    <Modal kind="drawer" label={title} onCancel={cancel}>
      <form ref={element} onSubmit={submit} aria-busy={busy}>
        <header>
          <h2>{title}</h2>
          {ROW_FIELDS[scope].filter(({ group }) => !group).map(input)}
        </header>
        <div class="stack">
          {restore && !outcome && <Banner tone="plain">{t("restoring")}</Banner>}
          {row && !row.issues.every(isWarning) && <Banner tone="warn">{t("invalidHelp")}</Banner>}
          {name === undefined && input({ name: keyField, kind: "text" })}
          {sections(false)}
          <details ref={more}>
            <summary>{t("moreFields")}</summary>
            <div class="stack">{sections(true)}</div>
          </details>
        </div>
        <div class="messages">
          <ConnectionBanner />
          {outcome && (
            <Banner tone={outcome.saved ? "plain" : "bad"}>
              <div>
                {outcome.text}
                <ul class="changes">
                  {form.changes.map((one) => (
                    <Change key={one.field} {...one} />
                  ))}
                </ul>
              </div>
            </Banner>
          )}
        </div>
        <footer>
          <button type="submit" class="primary" aria-disabled={busy} aria-busy={busy}>
            {t(busy ? "saving" : "save")}
          </button>
          <Button onClick={cancel}>{t("cancel")}</Button>
          {row && (
            <WriteButton kind="danger" onClick={remove}>
              {t("delete")}
            </WriteButton>
          )}
        </footer>
      </form>
    </Modal>
  );
}

/** Starts from the row as it is now, not as the page last saw it, and only if what is typed could be saved. */
export function Editor({ editing }: { editing: Editing }) {
  const [loaded, setLoaded] = useState<{ editing: Editing; first: Wire<Editable> } | null>(null);
  useEffect(() => {
    const row = read<Editable>("row", { scope: editing.scope, name: editing.name });
    Promise.all([row, checkAccess()]).then(([{ data, problem }, refusal = problem]) => {
      if (state.editing !== editing) return;
      if (!refusal) return data && setLoaded({ editing, first: data });
      update({ editing: null });
      notify(describe(refusal), true);
    });
  }, [editing]);
  if (loaded?.editing !== editing) return null;
  return (
    <>
      <EditorDialog {...loaded} />
      {state.locked && (
        <Modal kind="prompt" label={t("signIn")}>
          <SignIn />
        </Modal>
      )}
    </>
  );
}
