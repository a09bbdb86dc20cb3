import { type OfferKey, offerKey, offerName, type RowScope } from "../../fields/index.js";
import type { Admin, EditOptions, HistoryEntry, HistoryOptions, Row, RowChange } from "../../index.js";
import type { Globals } from "../context.js";
import { Mistake } from "../failure.js";
import { type Shown, show, worded } from "../output.js";
import type { NamedValues } from "../slips.js";
import { columnOf, nearest, note, quote, some } from "../text.js";

export interface RowOptions extends Globals {
  scope: RowScope;
  by?: string;
}

/** Any of the three tables. An offer goes by its name, such as `A:mobile_3`. */
interface AnyTable {
  get(name: string): Promise<Row<RowScope> | null>;
  list(): Promise<Row<RowScope>[]>;
  set(name: string, fields: object, options: EditOptions): Promise<Row<RowScope>>;
  setMany(rows: readonly object[], options: { by?: string; dryRun?: boolean }): Promise<RowChange<RowScope>[]>;
  remove(name: string, options: EditOptions): Promise<boolean>;
  history(name: string | undefined, options: HistoryOptions): Promise<HistoryEntry<RowScope>[]>;
}

export function tableOf(admin: Admin, scope: RowScope): AnyTable {
  if (scope !== "offer") return admin[`${scope}s`];
  const { offers } = admin;
  const parts = (name: string) => [offerKey(name).provider, offerKey(name).product] as const;
  return {
    get: (name) => offers.get(...parts(name)),
    list: () => offers.list(),
    set: (name, fields, options) => offers.set(...parts(name), fields, options),
    setMany: (rows: readonly OfferKey[], options) => offers.setMany(rows, options),
    remove: (name, options) => offers.remove(...parts(name), options),
    history: (name, options) =>
      name?.includes(":") ? offers.history(...parts(name), options) : offers.history(name, undefined, options),
  };
}

/** The columns that say which row is meant. */
export const keysOf = (scope: RowScope) => (scope === "offer" ? ["provider", "product"] : ["name"]);

/** A row's name from the values of those columns. */
export const nameOf = ({ name, provider, product }: Record<string, unknown>) =>
  name === undefined ? offerName(String(provider), String(product)) : String(name);

/** A row's fields by name. */
export const valuesOf = (fields: object | null) => (fields ?? {}) as Record<string, Shown>;

/** The row, or a mistake that offers the name that was probably meant. */
export async function existingRow(admin: Admin, scope: RowScope, name: string): Promise<Row<RowScope>> {
  const table = tableOf(admin, scope);
  const row = await table.get(name);
  if (row) return row;
  const names = (await table.list()).map((other) => other.name);
  const meant = nearest(name, names);
  const hint = meant ? `Did you mean ${quote(meant)}?` : `There are: ${some(names).join(", ") || "none"}.`;
  throw new Mistake("NOT_FOUND", `No ${scope} is named ${quote(name)}. ${hint}`);
}

/** The same for names that differ only in what people overlook: case, width, accents' coding, a final stop. */
export const looseName = (name: string) =>
  name
    .normalize("NFKC")
    .toLowerCase()
    .replace(/\p{Cf}|[.,;。]$/gu, "");

/** Checks the names given as `--source` and `--provider`. */
export async function checkNames(
  admin: Admin,
  names: { source?: string; provider?: string } & NamedValues,
): Promise<void> {
  // Loaded here, so that --help need not load the library.
  (await import("../slips.js")).checkSlips(names);
  for (const scope of ["source", "provider"] as const) {
    if (names[scope] !== undefined) await existingRow(admin, scope, names[scope]);
  }
}

/** Each field that differs, in words. With no `before` or no `after`, each field that the other has. */
export function differences(before: object | null, after: object | null): string[] {
  const [was, is] = [valuesOf(before), valuesOf(after)];
  const text = (value: Shown) => show(value ?? "none");
  return Object.keys({ ...was, ...is })
    .filter((field) => (was[field] ?? null) !== (is[field] ?? null))
    .map((field) => {
      const change = before && after ? `${text(was[field])} -> ${text(is[field])}` : text(is[field] ?? was[field]);
      return `${columnOf(field)}: ${change}`;
    });
}

export const HOW_TO_ADD_PROVIDERS =
  'A provider gets its row when a program with its adapter first starts, or from "verimux doctor" with a ' +
  'configuration file. To add one now, run "verimux providers set NAME" or "verimux providers import FILE".';

/** What is wrong with each row as it is stored. */
export const issuesOf = (options: Globals, rows: Row<RowScope>[]) =>
  rows.flatMap(({ name, issues }) =>
    issues.map((issue) => ({
      ...issue,
      message: `${quote(name)} has an invalid ${columnOf(issue.field)}: ${worded(options, issue)}`,
    })),
  );

export const noteIssues = (options: Globals, rows: Row<RowScope>[]) =>
  note(
    ...some(
      issuesOf(options, rows).map(({ message }) => message),
      20,
    ),
  );
