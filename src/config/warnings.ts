// Rows whose values are all valid, but that cannot do what they say. They stay in force, and list it among their issues.
import type { Issue } from "../errors.js";
import type { RowScope } from "../fields/field.js";
import { issueOf } from "../fields/issues.js";
import { offerKey, ROW_FIELDS } from "../fields/rows.js";
import { namedProviders } from "./references.js";
import type { AnyFields, Entries, Entry } from "./row.js";

const GUARDS = ROW_FIELDS.source.filter(({ kind }) => kind === "rates");

/** The providers whose calls would pass a budget, their own or a source's, without counting against it. */
export function unpricedProviders(rows: Entries): Set<string> {
  // A provider may be priced product by product instead.
  const offersPriced = new Map<string, boolean>();
  for (const { name, fields } of rows.offer.values()) {
    const { provider } = offerKey(name);
    if (fields.open) offersPriced.set(provider, (offersPriced.get(provider) ?? true) && fields.unitPrice !== null);
  }
  const unpriced = [...rows.provider.values()].filter(
    ({ name, fields }) => fields.unitPrice === null && !offersPriced.get(name),
  );
  const budgeted = new Set(unpriced.filter(({ fields }) => fields.monthlyBudget !== null).map(({ name }) => name));
  for (const { name, fields } of unpriced.length > 0 ? rows.source.values() : []) {
    if (fields.monthlyBudget !== null)
      for (const provider of namedProviders("source", name, fields)) budgeted.add(provider);
  }
  return new Set(unpriced.map(({ name }) => name).filter((name) => budgeted.has(name)));
}

/** The entry with the warnings that hold now, in place of any that it had. */
export function withWarnings<S extends RowScope>(
  scope: S,
  entry: Entry<S>,
  { unpriced, lacksSecret }: { unpriced: ReadonlySet<string>; lacksSecret: boolean },
): Entry<S> {
  const fields: AnyFields = entry.fields;
  const warnings: Issue[] = [];
  if (scope === "provider" && unpriced.has(entry.name)) warnings.push(issueOf("unitPrice", "no_price"));
  for (const { name } of lacksSecret ? GUARDS : []) if (fields[name]) warnings.push(issueOf(name, "no_secret"));
  if (warnings.length === 0 && entry.issues.length === 0) return entry;
  // An invalid field has its issue already.
  const isInvalid = ({ field }: Issue) => entry.invalid?.[field] !== undefined;
  return { ...entry, issues: [...entry.issues.filter(isInvalid), ...warnings.filter((issue) => !isInvalid(issue))] };
}
