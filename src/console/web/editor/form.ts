// What the editor does, apart from how it looks.
import { useState } from "preact/hooks";
import { ROW_FIELDS, wordIssue } from "../../../fields/index.js";
import type { Editable, Wire } from "../../protocol.js";
import { describe, type Problem, read, write } from "../api.js";
import { link, route } from "../route.js";
import { type Editing, notify, state, update } from "../state.js";
import { t } from "../text.js";
import { draftOf, type FormValues, merge, parseField } from "./fields.js";

interface Form extends Wire<Editable>, ReturnType<typeof merge> {
  errors: Record<string, string | undefined>;
  /** Why the last try did not go through. */
  trouble?: string;
  /** Counts those tries, so that each can move the focus. */
  refusals: number;
  busy?: boolean;
}

export function useForm({ scope, name: given, restore }: Editing, first: Wire<Editable>) {
  const [form, setForm] = useState<Form>(() => ({
    ...first,
    draft: { ...draftOf(scope, { ...first.row, ...restore }), name: given ?? "" },
    errors: {},
    changes: [],
    clashes: [],
    refusals: 0,
  }));
  const { row, draft } = form;
  const name = given ?? draft.name?.trim() ?? "";
  const stored = draftOf(scope, row);
  const fields = ROW_FIELDS[scope];

  const refuse = (changes: (form: Form) => Partial<Form>) =>
    setForm((form) => ({ ...form, busy: false, trouble: undefined, refusals: form.refusals + 1, ...changes(form) }));

  function change(field: keyof FormValues, value: string): void {
    setForm((form) => ({
      ...form,
      draft: { ...form.draft, [field]: value },
      errors: { ...form.errors, [field]: undefined },
      clashes: form.clashes.filter((clash) => clash !== field),
    }));
  }

  async function catchUp(): Promise<void> {
    if (given === undefined) return refuse(() => ({ errors: { name: t("taken") } }));
    const { data, problem } = await read<Editable>("row", { scope, name });
    if (problem) return refuse(() => ({ trouble: describe(problem) }));
    if (!data.row) return refuse(() => ({ ...data, changes: [], trouble: t("gone") }));
    const theirs = draftOf(scope, data.row);
    refuse(({ draft }) => ({ ...data, ...merge(scope, stored, draft, theirs), trouble: t("conflict") }));
  }

  function report(problem: Problem): void {
    const issues = problem.issues ?? [];
    const placed = issues.length > 0 && issues.every(({ field }) => Object.hasOwn(draft, field));
    const unreadable = (name: string) =>
      fields.some(
        (field) =>
          field.name === name && field.kind === "whole" && typeof parseField(field, draft[field.name]) === "string",
      );
    const errors = Object.fromEntries(
      issues.map((issue) => [issue.field, unreadable(issue.field) ? t("notWhole") : wordIssue(issue, state.language)]),
    );
    refuse(() => (placed ? { errors } : { trouble: describe(problem) }));
  }

  async function send(path: string, body: object, done: string): Promise<boolean> {
    setForm((form) => ({ ...form, busy: true }));
    const { problem } = await write(path, { scope, name, ifVersion: row?.version ?? null, ...body });
    if (problem?.code === "CONFLICT") await catchUp();
    else if (problem) report(problem);
    else {
      update({ editing: null });
      notify(done);
    }
    return !problem;
  }

  async function save(): Promise<void> {
    if (form.busy) return;
    if (form.clashes.length > 0) return refuse(({ trouble }) => ({ trouble }));
    // A field that SQL made invalid is written too, which repairs it. So is `open`, which that may have overruled.
    const broken = row?.issues.flatMap(({ field }) => [field, "open"]) ?? [];
    const wanted = fields.filter(({ name }) => !row || draft[name] !== stored[name] || broken.includes(name));
    const values = wanted.map((field) => [field.name, parseField(field, draft[field.name])]);
    await send("save", { fields: Object.fromEntries(values) }, t("saved", name));
  }

  async function remove(): Promise<void> {
    if (!confirm(t("confirmRemove", name))) return;
    if ((await send("remove", {}, t("removed", name))) && route().page === scope) location.hash = link("");
  }

  function cancel(): void {
    const edited = fields.some(({ name }) => draft[name] !== stored[name]);
    if (!edited || confirm(t("discard"))) update({ editing: null });
  }

  return { form, stored: row && stored, change, save, remove, cancel };
}
