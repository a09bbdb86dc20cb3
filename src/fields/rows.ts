// What the table of fields means for each kind of row: its types, its fields and their defaults.
import type { FieldDeclaration, RowScope } from "./field.js";
import { FIELDS } from "./table.js";

type Declared = typeof FIELDS;
export type FieldName = keyof Declared;
export type FieldValue = string | number | boolean | null;

type SetValue<D> = D extends { choices: readonly (infer Choice)[] }
  ? Choice
  : D extends { kind: "flag" }
    ? boolean
    : D extends { kind: "whole" | "percent" }
      ? number
      : string;

type UnsetValue<D, S> = [D, S] extends [{ nullable: true }, RowScope] | [{ inherited: true }, "offer"]
  ? null
  : D extends { default: unknown }
    ? never
    : null;

type ValuesOf<S extends RowScope> = {
  -readonly [F in FieldName as S extends Declared[F]["scopes"][number] ? F : never]:
    | SetValue<Declared[F]>
    | UnsetValue<Declared[F], S>;
};

/** What can be set on a source, a business system that makes calls. A null limit means none, and 0 means no calls. */
export type SourceFields = ValuesOf<"source">;
/** What can be set on a provider, the account with a paid vendor. Its limits cover all products. */
export type ProviderFields = ValuesOf<"provider">;
/** What can be set on an offer, one product of one provider. A null price or timeout means the provider's. */
export type OfferFields = ValuesOf<"offer">;

export interface FieldsOf {
  source: SourceFields;
  provider: ProviderFields;
  offer: OfferFields;
}

/** A field as one kind of row has it. */
export interface RowField extends Omit<FieldDeclaration, "default"> {
  readonly name: FieldName;
  readonly column: string;
  readonly default: FieldValue;
  readonly nullable: boolean;
}

function fieldsOf(scope: RowScope): readonly RowField[] {
  return Object.entries<FieldDeclaration>(FIELDS)
    .filter(([, { scopes }]) => scopes.includes(scope))
    .map(([name, field]) => {
      const initial = scope === "offer" && field.inherited ? null : (field.default ?? null);
      return {
        ...field,
        name: name as FieldName,
        column: name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`),
        default: initial,
        nullable: field.nullable ?? initial === null,
      };
    });
}

/** One value for each kind of row. */
export const perScope = <T>(make: (scope: RowScope) => T): Record<RowScope, T> => ({
  source: make("source"),
  provider: make("provider"),
  offer: make("offer"),
});

/** The fields of each kind of row, in the order in which they are shown. */
export const ROW_FIELDS = perScope(fieldsOf);

/** The fields of a new row. */
export const DEFAULTS = perScope((scope) =>
  Object.fromEntries(ROW_FIELDS[scope].map((field) => [field.name, field.default])),
) as FieldsOf;

/** What names an offer. */
export interface OfferKey {
  provider: string;
  /** An identity product, or a router's. */
  product: string;
}

/** An offer's name in its history and events, such as `A:mobile_3`. Neither part can hold a colon. */
export const offerName = (provider: string, product: string) => `${provider}:${product}`;

export function offerKey(name: string): OfferKey {
  const colon = name.lastIndexOf(":");
  return { provider: name.slice(0, colon), product: name.slice(colon + 1) };
}
