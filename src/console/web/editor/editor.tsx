import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { ROW_FIELDS, type RowField, wordIssue } from "../../../fields/index.js";
import type { Editable, Wire } from "../../protocol.js";
import { describe, read } from "../api.js";
import { Change } from "../pages/history.js";
import { Banner, Button } from "../parts.js";
import { type Editing, notify, state, update } from "../state.js";
import { t } from "../text.js";
import { type FormValues, groupsOf } from "./fields.js";
import { useForm } from "./form.js";
import { Input } from "./input.js";
import { Preview } from "./preview.js";

function Dialog({ editing, first }: { editing: Editing; first: Wire<Editable> }) {
  const { scope, name, restore } = editing;
  const { form, stored, change, save, remove, cancel } = useForm(editing, first);
  const { row, draft, providers, trouble } = form;
  const dialog = useRef<HTMLDialogElement>(null);
  const more = useRef<HTMLDetailsElement>(null);
  const focus = (selector: string) => dialog.current?.querySelector<HTMLElement>(selector)?.focus();

  useLayoutEffect(() => {
    const element = dialog.current;
    const opener = document.activeElement as HTMLElement | null;
    element?.showModal();
    focus("input[type=text]");
    return () => {
      element?.close();
      opener?.focus();
    };
  }, []);
  useLayoutEffect(() => {
    if (more.current && ROW_FIELDS[scope].some(needsLook)) more.current.open = true;
    if (form.refusals > 0) focus(trouble ? ".trouble" : "[aria-invalid=true]");
  }, [form.refusals]);

  function errorOf(name: keyof FormValues): string | undefined {
    const issue = draft[name] === stored?.[name] && row?.issues.find(({ field }) => field === name);
    return form.errors[name] ?? (issue ? wordIssue(issue, state.language) : undefined);
  }
  const input = (field: RowField | { name: "name"; kind: "text" }) => (
    <Input
      key={field.name}
      field={field}
      value={draft[field.name] ?? ""}
      stored={stored?.[field.name]}
      error={errorOf(field.name)}
      clash={form.clashes.includes(field.name)}
      onChange={(value) => change(field.name, value)}
    />
  );
  const needsLook = ({ name, folded }: RowField) =>
    folded && (errorOf(name) || form.clashes.includes(name) || (restore && name in restore));
  const instead = (action: () => unknown) => (event: Event) => {
    event.preventDefault();
    action();
  };

  return (
    <dialog
      ref={dialog}
      aria-labelledby="editor-title"
      onCancel={instead(cancel)}
      onClose={() => update({ editing: null })}
    >
      <form onSubmit={instead(save)}>
        <header>
          <h2 id="editor-title">{name === undefined ? t(`new ${scope}`) : t("editRow", name)}</h2>
          {ROW_FIELDS[scope].filter(({ group }) => !group).map(input)}
        </header>
        <div class="stack">
          {trouble && (
            <div class="trouble" tabIndex={-1}>
              <Banner>
                <div>
                  {trouble}
                  <ul class="changes">
                    {form.changes.map((one) => (
                      <Change key={one.field} {...one} />
                    ))}
                  </ul>
                </div>
              </Banner>
            </div>
          )}
          {restore && !trouble && <Banner tone="plain">{t("restoring")}</Banner>}
          {row && row.issues.length > 0 && <Banner tone="warn">{t("invalidHelp")}</Banner>}
          {name === undefined && input({ name: "name", kind: "text" })}
          {groupsOf(scope, false).map(({ group, title, fields }) => (
            <fieldset key={group}>
              <legend>
                {title} {group === "limits" && <small>{t("limitsHelp")}</small>}
              </legend>
              {fields.map(input)}
              {group === "routing" && (
                <Preview
                  draft={draft}
                  stored={stored}
                  providers={providers}
                  onWeights={(text) => change("weights", text)}
                />
              )}
            </fieldset>
          ))}
          <details ref={more}>
            <summary>{t("moreFields")}</summary>
            <div class="stack">
              {groupsOf(scope, true).map(({ group, title, fields }) => (
                <fieldset key={group}>
                  <legend>{title}</legend>
                  {fields.map(input)}
                </fieldset>
              ))}
            </div>
          </details>
        </div>
        <footer>
          <button type="submit" class="primary" aria-disabled={form.busy}>
            {t("save")}
          </button>
          <Button onClick={cancel}>{t("cancel")}</Button>
          {row && (
            <Button kind="danger" onClick={remove}>
              {t("delete")}
            </Button>
          )}
        </footer>
      </form>
    </dialog>
  );
}

/** Starts from the row as it is now, not as the page last saw it. */
export function Editor({ editing }: { editing: Editing }) {
  const [loaded, setLoaded] = useState<{ editing: Editing; first: Wire<Editable> } | null>(null);
  useEffect(() => {
    let wanted = true;
    read<Editable>("row", { scope: editing.scope, name: editing.name }).then(({ data, problem }) => {
      if (!wanted) return;
      if (data) return setLoaded({ editing, first: data });
      update({ editing: null });
      notify(describe(problem), true);
    });
    return () => {
      wanted = false;
    };
  }, [editing]);
  return loaded?.editing === editing ? <Dialog {...loaded} /> : null;
}
