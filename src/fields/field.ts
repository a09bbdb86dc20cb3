export const ROW_SCOPES = ["provider", "offer", "source"] as const;

/** Which table a configuration row is in. */
export type RowScope = (typeof ROW_SCOPES)[number];

/** A text in English and in Chinese. */
export interface Translated {
  readonly en: string;
  readonly zh: string;
}

/** How a value is typed, checked and stored. A `flag` is a boolean, `whole` and `percent` are numbers, the rest text. */
export type FieldKind =
  | "flag"
  | "whole"
  | "percent"
  | "choice"
  | "text"
  | "phone"
  | "email"
  | "zone"
  | "price"
  | "budget"
  | "weights"
  | "shadow"
  | "rates"
  | "names"
  | "percents";

/** The sections of a form, in order. */
export const FIELD_GROUPS = {
  routing: { en: "Where calls go", zh: "调用去向" },
  limits: { en: "Limits", zh: "限额" },
  calls: { en: "Calls", zh: "调用设置" },
  guards: { en: "Guards", zh: "防刷" },
  alerts: { en: "Who is alerted", zh: "告警联系人" },
} as const satisfies Record<string, Translated>;

/** An entry of `FIELDS`. */
export interface FieldDeclaration {
  readonly kind: FieldKind;
  readonly scopes: readonly RowScope[];
  /** Without one, the field starts as null. */
  readonly default?: string | number | boolean;
  /** A new row must be given it. */
  readonly required?: boolean;
  /** It may be null although it has a default. */
  readonly nullable?: boolean;
  /** On an offer it starts as null, which means the provider's value. */
  readonly inherited?: boolean;
  /** Guessing it could spend money, so a row that has never had a good value counts as closed. */
  readonly vital?: boolean;
  /** Of a number; the default is 0. */
  readonly min?: number;
  /** Of a number, or of a text's length. */
  readonly max?: number;
  readonly choices?: readonly string[];
  /** Its section of a form. Without one, it stands beside the row's name. */
  readonly group?: keyof typeof FIELD_GROUPS;
  /** Few people need it, so a form folds it away. */
  readonly folded?: boolean;
  readonly label: Translated;
  readonly help: Translated;
  /** Its Chinese header in a file, where that is not its label. */
  readonly header?: string;
}
