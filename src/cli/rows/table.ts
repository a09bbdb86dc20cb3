import type { Admin, ProviderRow, Row, SourceRow, Table } from "../../index.js";
import { parseWeights } from "../../selection/index.js";
import type { Globals } from "../context.js";
import { Mistake } from "../failure.js";
import { type Shown, show } from "../output.js";
import { columnOf, nearest, quote, some } from "../text.js";

export type Scope = "source" | "provider";

export interface RowOptions extends Globals {
  scope: Scope;
  by?: string;
}

export const tableOf = (admin: Admin, scope: Scope) => admin[`${scope}s`] as Table<Scope>;

/** A row's fields by name. */
export const valuesOf = (fields: object | null) => (fields ?? {}) as Record<string, Shown>;

/** The row, or a mistake that offers the name that was probably meant. */
export async function existingRow(admin: Admin, scope: Scope, name: string): Promise<Row<Scope>> {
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
export async function checkNames(admin: Admin, names: Partial<Record<Scope, string>>): Promise<void> {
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

/** The providers that can get a source's calls. */
export const providersOf = ({ weights, backup }: SourceRow) =>
  [weights, backup].flatMap((text) => (text ? parseWeights(text) : [])).flatMap((it) => (it.weight > 0 ? it.name : []));

/** The open sources whose every provider is closed or gone. */
export function withoutProvider(sources: SourceRow[], providers: ProviderRow[]): SourceRow[] {
  const open = new Set(providers.filter((row) => row.open).map(({ name }) => name));
  return sources.filter((source) => source.open && !providersOf(source).some((name) => open.has(name)));
}

export const HOW_TO_ADD_PROVIDERS =
  'A provider gets its row when a program with its adapter first starts, or from "verimux doctor" with a ' +
  'configuration file. To add one now, run "verimux providers set NAME" or "verimux providers import FILE".';
