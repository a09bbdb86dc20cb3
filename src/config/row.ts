import { hash } from "node:crypto";
import type { Issue } from "../errors.js";
import type { RowScope } from "../fields/field.js";
import { weightsOf } from "../fields/parse.js";
import type { FieldsOf, FieldValue, OfferKey, SourceFields } from "../fields/rows.js";
import { dateOf } from "../time.js";
import { keyOf } from "./names.js";

/** What names a row. An offer's `name` is made of its provider and product, as in `A:mobile_3`. */
export type RowKey<S extends RowScope> = { name: string } & (S extends "offer" ? OfferKey : unknown);

export interface RowInfo {
  createdAt: Date | null;
  updatedAt: Date | null;
  /** Changes with every edit, also one by SQL. Pass it as `ifVersion`. */
  version: string;
  /**
   * What SQL has made invalid: those fields show the last good value, which is the one in force. Also a price or a
   * secret that is missing.
   */
  issues: Issue[];
}

/** A row with the values that are in force. */
export type Row<S extends RowScope> = RowKey<S> & FieldsOf[S] & RowInfo;
/** A row of `verimux_source`. */
export type SourceRow = Row<"source">;
/** A row of `verimux_provider`. */
export type ProviderRow = Row<"provider">;
/** A row of `verimux_offer`. */
export type OfferRow = Row<"offer">;

/** The fields of any row, for code that treats them all alike. */
export type AnyFields = Readonly<Record<string, FieldValue>>;

/** A stored row, and what it means. */
export interface Entry<S extends RowScope> {
  readonly name: string;
  readonly text: string;
  readonly fields: FieldsOf[S];
  readonly issues: readonly Issue[];
  /** The stored text of each field that SQL has made invalid; null if there is none. */
  readonly invalid: AnyFields | null;
  /** False if its name or a vital field has never been good. It then counts as closed. */
  readonly usable: boolean;
  /** Epoch milliseconds. */
  readonly createdAt: number | null;
  readonly updatedAt: number | null;
  /** Worked out when it is first asked for. */
  version?: string;
}

export type Entries = { readonly [S in RowScope]: Map<string, Entry<S>> };

/** The providers that a source's weights and backup name. */
export function providersOf({ weights, backup }: Pick<SourceFields, "weights" | "backup">): string[] {
  return [...new Set([...weightsOf(weights), ...weightsOf(backup)].map(({ name }) => name))];
}

export function versionOf(entry: Entry<RowScope>): string {
  entry.version ??= hash("sha1", entry.text, "base64url").slice(0, 16);
  return entry.version;
}

/** A copy for the caller to keep. */
export function publicRow<S extends RowScope>(scope: S, entry: Entry<S>): Row<S> {
  const fields: AnyFields = entry.fields;
  // Two spreads in one literal are several times slower, which shows in a list of 10,000.
  return Object.assign({}, keyOf(scope, entry.name), fields, {
    createdAt: dateOf(entry.createdAt),
    updatedAt: dateOf(entry.updatedAt),
    version: versionOf(entry),
    issues: entry.issues.map((issue) => structuredClone(issue)),
  }) as Row<S>;
}
