// All but the deletion is SQL. People may have put a value of the wrong type into any column of a row, which would fail
// a typed read; writes are in bulk; and every process reads at its start, before Prisma's query compiler is loaded.

import { empty, join, raw, sqltag as sql } from "@prisma/client/runtime/client";
import { append } from "../collections.js";
import { type FieldKind, ROW_SCOPES, type RowScope } from "../fields/field.js";
import { offerKey, perScope, ROW_FIELDS } from "../fields/rows.js";
import { insertRows } from "./bulk.js";
import type { ColumnType, Dialect, Value } from "./dialect.js";
import { lock } from "./leases.js";
import type { Session } from "./session.js";
import { textOrNull } from "./session.js";

export type Scope = Exclude<RowScope, "offer">;

const COLUMN_TYPES: Partial<Record<FieldKind, ColumnType>> = { flag: "boolean", whole: "integer", percent: "integer" };

export const columnTypeOf = (kind: FieldKind) => COLUMN_TYPES[kind] ?? "text";

const nameColumn = (scope: RowScope) => (scope === "offer" ? "concat(provider, ':', product)" : "name");

const named = (dialect: Dialect, scope: RowScope, names: readonly string[]) =>
  sql`WHERE ${raw(nameColumn(scope))} ${dialect.oneOf(names)}`;

function rowText(dialect: Dialect, scope: RowScope) {
  const columns = ROW_FIELDS[scope].map(({ column }) => column);
  // With no alias, MySQL names the column after the expression. The driver misreads a union's column whose name is
  // over 250 bytes, and garbles all text that is not ASCII.
  return raw(`${dialect.rowText([nameColumn(scope), ...columns], ["created_at", "updated_at"])} AS row_text`);
}

/** Held by every writer of rows, snapshots or history. */
export const lockConfig = (session: Session) => lock(session, "config");

/** Texts that change when a process has posted something for the others: about health, and about a counter. */
export interface Notices {
  health: string;
  counters: string;
}

/** `rows` changes with the configuration. One statement, since every process polls it. */
export async function readFingerprints(session: Session): Promise<{ rows: string; notices: Notices }> {
  const found = await session.query(
    session.dialect.fingerprint([...ROW_SCOPES, "balance", "notice", "counter_notice"]),
  );
  // MySQL gives a row for each table, and the others a column.
  const values = found.length > 1 ? found : found.flat();
  const [health = "", counters = ""] = values.splice(-2).map(String);
  return { rows: String(values), notices: { health, counters } };
}

/** Each row as one text, which is cheap to compare with the last one read. With `names`, only those rows. */
export async function readRowTexts(
  session: Session,
  scope: RowScope,
  { names, locked }: { names?: readonly string[]; locked?: boolean } = {},
): Promise<string[]> {
  const { dialect } = session;
  const rows = await session.query(sql`
    SELECT ${rowText(dialect, scope)} FROM ${dialect.table(scope)}
    ${names ? named(dialect, scope, names) : empty} ${locked ? dialect.forUpdate : empty}`);
  return rows.map(([row]) => String(row));
}

/** In one statement, so that no row can name a provider that was made a moment later. */
export async function readAllRowTexts(session: Session): Promise<Record<RowScope, string[]>> {
  const { dialect } = session;
  const selects = ROW_SCOPES.map(
    (scope) => sql`SELECT ${raw(`'${scope}'`)} AS scope, ${rowText(dialect, scope)} FROM ${dialect.table(scope)}`,
  );
  const texts = perScope<string[]>(() => []);
  for (const [scope, text] of await session.query(join(selects, " UNION ALL "))) {
    texts[scope as RowScope].push(String(text));
  }
  return texts;
}

/** A row as it is stored, whatever SQL has put in it. */
export interface StoredRow {
  name: string;
  /** In the order of `ROW_FIELDS`. */
  values: (string | null)[];
  createdAt: number | null;
  updatedAt: number | null;
}

export function parseRowText(text: string): StoredRow {
  const [name, ...values]: (string | null)[] = JSON.parse(text);
  const [createdAt = null, updatedAt = null] = values.splice(-2).map((time) => (time === null ? null : Number(time)));
  return { name: String(name), values, createdAt, updatedAt };
}

/** The text of a provider's row that has every default and is not stored yet. */
export const unstoredProviderText = (name: string) =>
  JSON.stringify([name, ...ROW_FIELDS.provider.map((field) => field.default?.toString()), null, null]);

/** The names that have a provider row now, and those that have ever had one. */
export async function readProviderNames(session: Session): Promise<{ now: Set<string>; ever: Set<string> }> {
  const { table } = session.dialect;
  const rows = await session.query(sql`
    SELECT name, 'row' AS found FROM ${table("provider")}
    UNION ALL SELECT name, 'snapshot' FROM ${table("snapshot")} WHERE scope = 'provider'`);
  const namesOf = (some: unknown[][]) => new Set(some.map(([name]) => String(name)));
  return { now: namesOf(rows.filter(([, found]) => found === "row")), ever: namesOf(rows) };
}

export interface RowWrite {
  name: string;
  /** Every field, for the case that the row is new. */
  fields: Readonly<Record<string, Value>>;
  /** The fields to change in a row that exists. The others are left exactly as they are stored. */
  changed: readonly string[];
}

export async function writeRows(session: Session, scope: RowScope, writes: readonly RowWrite[]): Promise<void> {
  const { dialect } = session;
  const all = ROW_FIELDS[scope];
  const key = scope === "offer" ? ["provider", "product"] : ["name"];
  const columns = Object.fromEntries([
    ...key.map((column) => [column, "text"] as const),
    ...all.map(({ column, kind }) => [column, columnTypeOf(kind)] as const),
  ]);
  const groups = new Map<string, RowWrite[]>();
  for (const write of writes) append(groups, write.changed.join(), write);
  for (const group of groups.values()) {
    const rows = group.map(({ name, fields }) => [
      ...(scope === "offer" ? Object.values(offerKey(name)) : [name]),
      ...all.map((field) => fields[field.name] ?? null),
    ]);
    const update = all.filter(({ name }) => group[0]?.changed.includes(name)).map(({ column }) => column);
    await insertRows(session, scope, columns, rows, { key, update });
  }
  const names = writes.map(({ name }) => name);
  await session.execute(
    sql`UPDATE ${dialect.table(scope)} SET updated_at = ${raw(dialect.timestamp)} ${named(dialect, scope, names)}`,
  );
}

export async function deleteRow({ models }: Session, scope: RowScope, name: string): Promise<void> {
  if (scope === "provider") await models.provider.deleteMany({ where: { name } });
  if (scope === "offer") await models.offer.deleteMany({ where: offerKey(name) });
  if (scope === "source") {
    await models.source.deleteMany({ where: { name } });
    await models.balance.deleteMany({ where: { source: name } });
    await models.key.deleteMany({ where: { source: name } });
  }
}

/** Two JSON objects. */
export type StoredSnapshot = readonly [fields: string | null, laterFields: string | null];

/** For each scope that is given: the snapshots with these names, or all. */
export async function readSnapshots(
  session: Session,
  wanted: Partial<Record<RowScope, readonly string[] | "all">>,
): Promise<Record<RowScope, Map<string, StoredSnapshot>>> {
  const { table, oneOf } = session.dialect;
  const selects = Object.entries(wanted).map(
    ([scope, names]) => sql`
      SELECT scope, name, fields, later_fields FROM ${table("snapshot")}
      WHERE scope = ${scope} ${names === "all" ? empty : sql`AND name ${oneOf(names)}`}`,
  );
  const snapshots = perScope(() => new Map<string, StoredSnapshot>());
  for (const [scope, name, fields, later] of await session.query(join(selects, " UNION ALL "))) {
    snapshots[scope as RowScope].set(String(name), [textOrNull(fields), textOrNull(later)]);
  }
  return snapshots;
}

export function writeSnapshots(session: Session, scope: RowScope, snapshots: readonly [string, StoredSnapshot][]) {
  const columns = { scope: "text", name: "text", fields: "text", later_fields: "text" } as const;
  const rows = snapshots.map(([name, snapshot]) => [scope, name, ...snapshot]);
  return insertRows(session, "snapshot", columns, rows, { key: ["scope", "name"], update: ["fields", "later_fields"] });
}
