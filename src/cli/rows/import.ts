import type { RowScope } from "../../fields/index.js";
import type { Admin, RowChange } from "../../index.js";
import { createIfEmpty, withAdmin } from "../context.js";
import { type FileIssue, isVerimuxError, Mistake } from "../failure.js";
import type { FileOptions } from "../files/formats.js";
import { badFile } from "../files/input.js";
import { HIDDEN, isTotal } from "../files/left-out.js";
import { type Sheet, withSheet } from "../files/sheet.js";
import { present, worded } from "../output.js";
import { slipIn } from "../slips.js";
import { count, number, quote, say, sayAll, some } from "../text.js";
import { type RowDrafts, readDrafts } from "./drafts.js";
import { layoutOf } from "./layout.js";
import { isLegacy, joinRows, LEGACY } from "./legacy.js";
import { differences, HOW_TO_ADD_PROVIDERS, looseName, nameOf, type RowOptions, tableOf } from "./table.js";

interface ImportOptions extends RowOptions, FileOptions {
  dryRun?: boolean;
}

/** New names that are probably slips: a total, a note, or a second spelling, which would split a source in two. */
function suspectNames({ drafts, titleOf }: RowDrafts, existing: ReadonlySet<string>): FileIssue[] {
  const seen = new Map([...existing].map((name) => [looseName(name), name]));
  return drafts.flatMap(({ row, values, isLoose }) => {
    const name = nameOf(values);
    const loose = looseName(name);
    const other = seen.get(loose) ?? name;
    seen.set(loose, other);
    const suspicion =
      (other !== name && `is spelt almost like ${quote(other)}`) ||
      (isTotal(loose) && "looks like a total") ||
      (isLoose && "looks like a note");
    const slip = "product" in values && slipIn("product", String(values.product));
    if (slip && !existing.has(name)) return { row, column: titleOf("product"), message: `${quote(name)} ${slip}` };
    if (!suspicion || existing.has(name)) return [];
    return {
      row,
      column: titleOf("name" in values ? "name" : "product"),
      message: `${quote(name)} ${suspicion}. If it is meant, create it with "set"`,
    };
  });
}

/** A source's rows replace its weights together, so leaving one out would drop a provider that nobody sees dropped. */
function checkWholeSources({ name, columns, leftOut }: Sheet): void {
  const hidden = columns.has("targetSource") && [...leftOut].find(([, reason]) => reason === HIDDEN);
  if (hidden)
    throw badFile(`${name} has a row for each provider, and row ${hidden[0]} is hidden. Unhide it, or delete it.`);
}

/** The library checks a file's good rows even if others are bad, so that one run shows most of what is wrong. */
async function store(admin: Admin, options: ImportOptions, file: string, { drafts, issues, titleOf }: RowDrafts) {
  const { scope, by, dryRun } = options;
  const found: FileIssue[] = [...issues];
  try {
    const rows = drafts.map(({ values }) => values);
    const changes = await tableOf(admin, scope).setMany(rows, { by, dryRun: dryRun || issues.length > 0 });
    if (issues.length === 0) return changes;
  } catch (error) {
    if (!isVerimuxError(error) || !error.issues) throw error;
    for (const issue of error.issues) {
      const [index = "", field = ""] = issue.field.split(".");
      const draft = drafts[Number.parseInt(index, 10)];
      if (!draft) throw error;
      found.push({ row: draft.row, column: titleOf(field), code: issue.code, message: worded(options, issue) });
    }
  }
  found.sort((a, b) => a.row - b.row);
  throw new Mistake("INVALID_FILE", `Nothing was imported: ${file} has ${count(found.length, "mistake")}.`, found);
}

function sayChanges({ scope, dryRun }: ImportOptions, changes: RowChange<RowScope>[]): void {
  const lines = changes
    .filter(({ action }) => action !== "unchanged")
    .map(({ name, before, after }) => `${before ? "~" : "+"} ${name}  ${differences(before, after).join("; ")}`);
  const total = (wanted: string) => number(changes.filter(({ action }) => action === wanted).length);
  const summary = `${total("create")} new, ${total("update")} changed, ${total("unchanged")} unchanged`;
  sayAll(dryRun ? lines : some(lines, 50));
  say(dryRun ? `Dry run, so nothing was stored: ${summary}.` : `Imported ${count(changes.length, scope)}: ${summary}.`);
}

export async function importRows(options: ImportOptions, path: string): Promise<void> {
  const { scope } = options;
  const layout = layoutOf(scope);
  const layoutFor = (keys: string[]) => (isLegacy(keys) ? LEGACY : layout).headers;
  const expected = scope === "source" ? { ...LEGACY, layoutFor } : layout;
  const { file, legacy, read } = await withSheet(path, options, expected, async (sheet) => {
    const legacy = sheet.headers === LEGACY.headers;
    const read = await readDrafts(sheet, legacy ? LEGACY : layout);
    checkWholeSources(sheet);
    return { file: sheet.name, legacy, read };
  });
  if (read.drafts.length + read.issues.length === 0) throw badFile(`${file} has a header, and no rows under it.`);
  if (scope === "provider" && !options.dryRun && read.issues.length === 0) await createIfEmpty(options);

  const changes = await withAdmin(options, async (admin) => {
    const namesOf = async (kind: RowScope) => new Set((await tableOf(admin, kind).list()).map(({ name }) => name));
    const providers = await namesOf("provider");
    if (scope !== "provider" && providers.size === 0) {
      const message = `Nothing was imported: ${scope}s name providers, and this database has none yet. ${HOW_TO_ADD_PROVIDERS}`;
      throw new Mistake("INVALID_CONFIG", message, read.issues);
    }
    const rows = legacy ? joinRows(read, providers) : read;
    const issues = [...rows.issues, ...suspectNames(rows, await namesOf(scope))];
    return store(admin, options, file, { ...rows, issues });
  });
  present(options, changes, () => sayChanges(options, changes));
}
