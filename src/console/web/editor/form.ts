// What the editor does, apart from how it looks.
import { useRef, useState } from "preact/hooks";
import { isWarning, offerName, ROW_FIELDS, wordIssue } from "../../../fields/index.js";
import type { Editable, Wire } from "../../protocol.js";
import { type ApiProblem, describe, read, write } from "../api.js";
import { link, route } from "../route.js";
import { type Editing, notify, state, update } from "../state.js";
import { issueText, t } from "../text.js";
import { agree, draftOf, type FormValues, merge, typedValue } from "./values.js";

type SavedRow = NonNullable<Wire<Editable>["row"]>;

interface EditorForm extends Wire<Editable>, ReturnType<typeof merge> {
  /** Undefined until a new row has been stored. */
  name: string | undefined;
  errors: Record<string, string | undefined>;
  /** What came of the last try. */
  outcome?: { text: string; saved?: boolean };
  /** Counts the tries that did not go through, so that each can move the focus. */
  refusals: number;
  busy: boolean;
}

/** After these, a write may or may not have been stored. */
const isUncertain = ({ code }: ApiProblem) => code === "UNREACHABLE" || code === "STORE_UNAVAILABLE";

export function useForm(editing: Editing, first: Wire<Editable>) {
  const { scope, provider = "", restore } = editing;
  const fields = ROW_FIELDS[scope];
  const keyField = scope === "offer" ? "product" : "name";
  const [, redraw] = useState({});
  // One object that is changed in place, since a reply must meet what has been typed while it was awaited.
  const form = useRef<EditorForm>({
    ...first,
    name: editing.name,
    draft: {
      ...draftOf(scope, first.row ? { ...first.row, ...restore?.changed } : (restore?.whole ?? null)),
      [keyField]: "",
    },
    errors: {},
    changes: [],
    clashes: [],
    refusals: 0,
    busy: false,
  }).current;
  /** What was sent in tries whose reply never came, the latest first. */
  const unanswered = useRef<{ name: string; values: FormValues }[]>([]).current;

  function set(changes: Partial<EditorForm>): void {
    Object.assign(form, changes);
    redraw({});
  }
  const refuse = (text: string, changes?: Partial<EditorForm>) => {
    if (state.editing !== editing) notify(text, true);
    set({ busy: false, outcome: { text }, refusals: form.refusals + 1, ...changes });
  };
  const stored = () => draftOf(scope, form.row);
  const isEdited = () => fields.some((field) => !agree(field, form.draft, stored()));

  function finish(notice: string): void {
    if (state.editing === editing) update({ editing: null });
    notify(notice);
  }

  function change(field: keyof FormValues, value: string): void {
    set({
      draft: { ...form.draft, [field]: value },
      errors: { ...form.errors, [field]: undefined },
      clashes: form.clashes.filter((clash) => clash !== field),
    });
  }

  /** Takes `row` as stored, with `sent` in it. What has been typed since stays in the form. */
  function adopt(row: SavedRow, sent: FormValues): void {
    unanswered.length = 0;
    const { draft } = merge(scope, { ...stored(), ...sent }, form.draft, draftOf(scope, row));
    set({ row, name: row.name, draft, errors: {}, changes: [] });
  }

  function saved(row: SavedRow, sent: FormValues): void {
    adopt(row, sent);
    if (!isEdited() || state.editing !== editing) finish(t("saved", row.name));
    else set({ busy: false, outcome: { text: t("typedSince"), saved: true } });
  }

  /** Puts each mistake beside its field. */
  function report(problem: ApiProblem, taken: boolean): void {
    const issues = problem.issues ?? [];
    const errors = Object.fromEntries(issues.map((issue) => [issue.field, wordIssue(issue, state.language)]));
    if (taken) errors[keyField] = t("taken");
    const unplaced = issues.filter(({ field }) => !Object.hasOwn(form.draft, field));
    const isPlaced = taken || unplaced.length < issues.length;
    refuse(isPlaced ? [t("mistakes"), ...unplaced.map(issueText)].join(" ") : t("notSaved", describe(problem)), {
      errors,
    });
  }

  /** Reads the row to learn whether it holds this form's own change, or somebody else's. */
  async function catchUp(name: string, sent: FormValues, problem: ApiProblem): Promise<void> {
    const { data } = await read<Editable>("row", { scope, name });
    const row = data?.row;
    const theirs = draftOf(scope, row ?? null);
    const holds = (values: FormValues) =>
      fields.every((field) => !(field.name in values) || agree(field, values, theirs));
    if (row && row.version !== form.row?.version && holds(sent)) return saved(row, sent);

    const earlier = row && unanswered.find((one) => one.name === name && holds(one.values));
    if (isUncertain(problem)) {
      unanswered.unshift({ name, values: sent });
      return refuse(`${describe(problem)} ${t("uncertain")}`);
    }
    if (!data) return refuse(describe(problem));
    if (!row) return refuse(t("gone"), { ...data, changes: [] });
    if (form.name === undefined && !earlier) return report(problem, true);
    const merged = merge(scope, { ...stored(), ...earlier?.values }, form.draft, theirs);
    unanswered.length = 0;
    set({ ...data, ...merged, name });
    return earlier && merged.changes.length === 0 ? send() : refuse(t("conflict"));
  }

  async function send(): Promise<void> {
    const { row, draft } = form;
    const typed = draft[keyField]?.trim() ?? "";
    const name = form.name ?? (scope === "offer" ? offerName(provider, typed) : typed);
    // A field that SQL made invalid is written too, which repairs it. So is `open`, which that may have overruled.
    const broken = row?.issues.flatMap((issue) => (isWarning(issue) ? [] : [issue.field, "open"])) ?? [];
    const before = stored();
    const wanted = fields.filter(({ name }) => !row || draft[name] !== before[name] || broken.includes(name));
    const sent = Object.fromEntries(wanted.map(({ name }) => [name, draft[name]]));
    const values = Object.fromEntries(wanted.map((field) => [field.name, typedValue(field, draft)]));

    set({ busy: true, outcome: undefined });
    const body = { scope, name, fields: values, ifVersion: row?.version ?? null };
    const { data, problem } = await write<NonNullable<Editable["row"]>>("save", body);
    if (data) return saved(data, sent);
    if (problem.code === "CONFLICT" || isUncertain(problem)) return catchUp(name, sent, problem);
    const isNew = form.name === undefined && problem.issues && unanswered.length === 0;
    report(problem, Boolean(isNew && (await read<Editable>("row", { scope, name })).data?.row));
  }

  async function save(): Promise<void> {
    if (form.busy) return;
    if (form.clashes.length > 0) refuse(t("chooseFirst"));
    else await send();
  }

  async function remove(): Promise<void> {
    const { row } = form;
    if (form.busy || !row || !confirm(t("confirmRemove", row.name))) return;
    const { name } = row;
    set({ busy: true, outcome: undefined });
    const { problem } = await write("remove", { scope, name, ifVersion: row.version });
    const { data } = problem ? await read<Editable>("row", { scope, name }) : {};
    if (!problem || data?.row === null) {
      finish(t("removed", name));
      if (route().page === scope) location.hash = link("");
    } else if (data && problem.code === "CONFLICT") {
      refuse(t("conflict"), { ...data, ...merge(scope, stored(), form.draft, draftOf(scope, data.row)) });
    } else refuse(describe(problem));
  }

  function cancel(): void {
    if (!isEdited() || confirm(t("discard"))) update({ editing: null });
  }

  return { form, keyField, stored: form.row && stored(), change, save, remove, cancel } as const;
}
