import { empty, raw, sqltag as sql } from "@prisma/client/runtime/client";
import type { FieldKind } from "../fields/field.js";
import { perScope, ROW_FIELDS } from "../fields/rows.js";
import { insertRows } from "./bulk.js";
import type { Columns, ColumnType, Value } from "./dialect.js";
import { lock } from "./leases.js";
import type { Session } from "./session.js";

export type Scope = "source" | "provider";

const COLUMN_TYPES: Partial<Record<FieldKind, ColumnType>> = { flag: "boolean", whole: "integer", percent: "integer" };

export const FIELD_TYPES = perScope<Columns>((scope) =>
  Object.fromEntries(ROW_FIELDS[scope].map(({ name, kind }) => [name, COLUMN_TYPES[kind] ?? "text"])),
);

const columnOf = (field: string) => field.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

/** A row as it is stored, whatever SQL has put in it. */
export interface StoredRow {
  name: string;
  texts: Record<string, string | null>;
  createdAt: number | null;
  updatedAt: number | null;
}

/** Held by every writer of rows, snapshots or history. */
export const lockConfig = (session: Session) => lock(session, "config");

export async function configFingerprint(session: Session): Promise<string> {
  return String(await session.query(session.dialect.fingerprint(["source", "provider", "balance"])));
}

/** Each row as one text, which is cheap to compare with the last one read. With `names`, only those rows. */
export async function readRowTexts(
  session: Session,
  scope: Scope,
  { names, locked }: { names?: readonly string[]; locked?: boolean } = {},
): Promise<string[]> {
  const { dialect } = session;
  const text = dialect.rowText(
    ["name", ...Object.keys(FIELD_TYPES[scope]).map(columnOf)],
    ["created_at", "updated_at"],
  );
  const rows = await session.query(sql`
    SELECT ${raw(text)} FROM ${dialect.table(scope)}
    ${names ? sql`WHERE name ${dialect.oneOf(names)}` : empty} ${locked ? dialect.forUpdate : empty}`);
  return rows.map(([row]) => String(row));
}

export function parseRowText(scope: Scope, text: string): StoredRow {
  const values: (string | null)[] = JSON.parse(text);
  const texts: StoredRow["texts"] = {};
  let index = 1;
  for (const field in FIELD_TYPES[scope]) texts[field] = values[index++] ?? null;
  const time = (value: unknown) => (value === null ? null : Number(value));
  return { name: String(values[0]), texts, createdAt: time(values[index]), updatedAt: time(values[index + 1]) };
}

export interface RowWrite {
  name: string;
  /** Every field, for the case that the row is new. */
  fields: Readonly<Record<string, Value>>;
  /** The fields to change in a row that exists. The others are left exactly as they are stored. */
  changed: readonly string[];
}

export async function writeRows(session: Session, scope: Scope, writes: readonly RowWrite[]): Promise<void> {
  const { dialect } = session;
  const types = Object.entries(FIELD_TYPES[scope]);
  const columns: Columns = {
    name: "text",
    ...Object.fromEntries(types.map(([field, type]) => [columnOf(field), type])),
  };
  const groups = new Map<string, RowWrite[]>();
  for (const write of writes) {
    const key = write.changed.join();
    if (!groups.get(key)?.push(write)) groups.set(key, [write]);
  }
  for (const group of groups.values()) {
    const rows = group.map(({ name, fields }) => [name, ...types.map(([field]) => fields[field] ?? null)]);
    await insertRows(session, scope, columns, rows, { key: ["name"], update: group[0]?.changed.map(columnOf) });
  }
  await session.execute(sql`
    UPDATE ${dialect.table(scope)} SET updated_at = ${raw(dialect.timestamp)}
    WHERE name ${dialect.oneOf(writes.map(({ name }) => name))}`);
}

export async function deleteRow({ models }: Session, scope: Scope, name: string): Promise<void> {
  if (scope === "provider") {
    await models.provider.deleteMany({ where: { name } });
  } else {
    await models.source.deleteMany({ where: { name } });
    await models.balance.deleteMany({ where: { source: name } });
  }
}

/** The last good fields, as JSON, of rows ever seen. They are null for a row that is gone. */
export async function readSnapshots(
  session: Session,
  scope: Scope,
  names?: readonly string[],
): Promise<Map<string, string | null>> {
  const { dialect } = session;
  const rows = await session.query(sql`
    SELECT name, fields FROM ${dialect.table("snapshot")}
    WHERE scope = ${scope} ${names ? sql`AND name ${dialect.oneOf(names)}` : empty}`);
  return new Map(rows.map(([name, fields]) => [String(name), fields === null ? null : String(fields)]));
}

export function writeSnapshots(session: Session, scope: Scope, snapshots: readonly [string, string | null][]) {
  const rows = snapshots.map((snapshot) => [scope, ...snapshot]);
  const conflict = { key: ["scope", "name"], update: ["fields"] };
  return insertRows(session, "snapshot", { scope: "text", name: "text", fields: "text" }, rows, conflict);
}
