// Rows name providers: a source in its weights, backup and shadow, and an offer in its key.
import type { Issue } from "../errors.js";
import type { RowScope } from "../fields/field.js";
import { issueOf } from "../fields/issues.js";
import { shadowOf, weightsOf } from "../fields/parse.js";
import { offerKey, ROW_FIELDS } from "../fields/rows.js";
import type { AnyFields } from "./row.js";

const NAMING_FIELDS = ROW_FIELDS.source.filter(({ kind }) => kind === "weights" || kind === "shadow");

/** Each of these fields that names providers, with their names. */
export function referencesOf(scope: RowScope, name: string, fields: AnyFields): [field: string, providers: string[]][] {
  if (scope === "offer") return [["provider", [offerKey(name).provider]]];
  return NAMING_FIELDS.flatMap(({ name: field, kind }) => {
    const text = fields[field];
    if (typeof text !== "string") return [];
    return [[field, kind === "weights" ? weightsOf(text).map(({ name }) => name) : [shadowOf(text)?.provider ?? ""]]];
  });
}

export const namedProviders = (...row: Parameters<typeof referencesOf>) =>
  referencesOf(...row).flatMap(([, providers]) => providers);

/** The first few names, for a message. */
export const someNames = (names: readonly string[]) =>
  names
    .slice(0, 5)
    .map((name) => JSON.stringify(name))
    .concat(names.length > 5 ? "…" : [])
    .join(", ");

export function unknownProviders(
  scope: RowScope,
  name: string,
  fields: AnyFields,
  isProvider: (name: string) => boolean,
): Issue[] {
  return referencesOf(scope, name, fields).flatMap(([field, providers]) => {
    const unknown = providers.filter((provider) => !isProvider(provider));
    return unknown.length > 0 ? issueOf(field, "unknown_provider", { names: someNames(unknown) }) : [];
  });
}
