import { hash } from "node:crypto";
import type { z } from "zod";
import type { Issue } from "../errors.js";
import { FIELD_TYPES, parseRowText, type Scope } from "../store/config.js";
import { dateOf } from "../time.js";
import { DEFAULTS, FIELD_SCHEMAS, type FieldsOf, NAME_SCHEMAS, weightsOf } from "./fields.js";
import { snapshotText } from "./snapshot.js";

export interface RowInfo {
  name: string;
  createdAt: Date | null;
  updatedAt: Date | null;
  /** Changes with every edit, also one by SQL. Pass it as `ifVersion`. */
  version: string;
  /** What SQL has made invalid. Those fields show the last good value, which is the one in force. */
  issues: Issue[];
}

/** A row with the values that are in force. */
export type Row<S extends Scope> = FieldsOf[S] & RowInfo;
/** A row of `verimux_source`. */
export type SourceRow = Row<"source">;
/** A row of `verimux_provider`. */
export type ProviderRow = Row<"provider">;

/** A stored row, and what it means. */
export interface Entry<S extends Scope> {
  readonly name: string;
  readonly text: string;
  readonly fields: FieldsOf[S];
  readonly issues: readonly Issue[];
  /** Epoch milliseconds. */
  readonly createdAt: number | null;
  readonly updatedAt: number | null;
  /** Worked out when it is first asked for. */
  version?: string;
  /** What to keep as its last good fields; null if it has never been good. */
  readonly snapshot: string | null;
}

const FLAGS = new Map([
  ...["1", "true", "t", "yes", "y", "on", "是"].map((text) => [text, true] as const),
  ...["0", "false", "f", "no", "n", "off", "否"].map((text) => [text, false] as const),
]);

/** Without a good value for one of these, guessing could spend money, so the row counts as closed. */
const VITAL = new Set([
  "weights",
  "dailyLimit",
  "monthlyLimit",
  "totalLimit",
  "monthlyBudget",
  "subjectLimit",
  "personLimit",
]);

function decode(type: string, text: string | null): unknown {
  if (text === null || type === "text") return text;
  if (type === "boolean") return FLAGS.get(text.trim().toLowerCase()) ?? text;
  return text.trim() === "" ? null : Number(text);
}

/** The providers that a source's weights and backup name. */
export function providersOf({ weights, backup }: Pick<FieldsOf["source"], "weights" | "backup">): string[] {
  return [...new Set([...weightsOf(weights), ...weightsOf(backup)].map(({ name }) => name))];
}

export const unknownProviders = (names: readonly string[]) =>
  `no provider is named ${names
    .slice(0, 5)
    .map((name) => JSON.stringify(name))
    .join(" or ")}`;

/**
 * Reads a stored row field by field. A bad field keeps its last good value, and the others take effect.
 * `isProvider` says whether a name has ever had a provider row.
 */
export function resolveRow<S extends Scope>(
  scope: S,
  text: string,
  snapshotOf: (name: string) => string | null | undefined,
  isProvider: (name: string) => boolean,
): Entry<S> {
  const { name, texts, createdAt, updatedAt } = parseRowText(scope, text);
  const schemas: Record<string, z.ZodType> = FIELD_SCHEMAS[scope];
  const defaults: Record<string, unknown> = DEFAULTS[scope];
  const lastGood = (): Record<string, unknown> | null => JSON.parse(snapshotOf(name) ?? "null");
  const fields = { ...defaults };
  const issues: Issue[] = [];
  const badName = NAME_SCHEMAS[scope].safeParse(name).error?.issues[0];
  if (badName) issues.push({ field: "name", message: badName.message });
  let usable = !badName;

  for (const [field, type] of Object.entries(FIELD_TYPES[scope])) {
    const value = decode(type, texts[field] ?? null);
    if (value === defaults[field] && field !== "weights") continue;
    const parsed = schemas[field]?.safeParse(value);
    if (parsed?.success) {
      fields[field] = parsed.data;
    } else {
      issues.push({ field, message: parsed?.error.issues[0]?.message ?? "" });
      const good = lastGood();
      fields[field] = field === "open" ? false : { ...defaults, ...good }[field];
      if (!good && VITAL.has(field)) usable = false;
    }
  }

  for (const field of scope === "source" ? ["weights", "backup"] : []) {
    const weights = weightsOf(fields[field] as string | null);
    const unknown = weights.map(({ name }) => name).filter((provider) => !isProvider(provider));
    if (unknown.length === 0) continue;
    issues.push({ field, message: unknownProviders(unknown) });
    // One unknown name may be a deploy under way, and is just skipped. With nobody else to call, it is a mistake.
    if (!weights.some(({ name, weight }) => weight > 0 && isProvider(name)))
      fields[field] = (lastGood() ?? fields)[field];
  }

  if (!usable) fields.open = false;
  const snapshot = usable ? snapshotText(fields) : null;
  return { name, text, fields: fields as FieldsOf[S], issues, createdAt, updatedAt, snapshot };
}

export function versionOf(entry: Entry<Scope>): string {
  entry.version ??= hash("sha1", entry.text, "base64url").slice(0, 16);
  return entry.version;
}

/** A copy for the caller to keep. */
export function publicRow<S extends Scope>(entry: Entry<S>): Row<S> {
  const fields: FieldsOf[Scope] = entry.fields;
  return {
    name: entry.name,
    ...fields,
    createdAt: dateOf(entry.createdAt),
    updatedAt: dateOf(entry.updatedAt),
    version: versionOf(entry),
    issues: entry.issues.map((issue) => ({ ...issue })),
  } satisfies Row<Scope> as unknown as Row<S>;
}
