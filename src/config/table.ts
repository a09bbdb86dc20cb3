import { hostname } from "node:os";
import { z } from "zod";
import type { Scope } from "../store/config.js";
import { FIELD_SCHEMAS, type FieldsOf, line } from "./fields.js";
import type { Row } from "./row.js";

/** Options of `set` and `remove`. */
export interface EditOptions {
  /** Who is making the change, for the history. Default: this process's user and host. */
  by?: string;
  /** Fail with `CONFLICT` unless the row still has this `version`. Null means that it must not exist. */
  ifVersion?: string | null;
}

/** Paging for `history`. */
export interface HistoryOptions {
  /** Default 100, at most 10,000. */
  limit?: number;
  /** Only entries older than the one with this `id`. */
  beforeId?: number;
}

/** One change to a row, or to its counters or balanced weights. */
export type HistoryEntry<S extends Scope> = {
  id: number;
  at: Date;
  scope: S;
  name: string;
  /** `"sql"` for an edit made behind the library's back. */
  by: string;
} & (
  | { action: "create" | "update" | "remove"; before: FieldsOf[S] | null; after: FieldsOf[S] | null }
  | { action: "adjust"; before: { day: string; used: number }; after: { day: string; used: number; reason?: string } }
  | { action: "balance"; before: { weights: string }; after: { weights: string } }
);

/** What `setMany` did, or would do, to one row. */
export interface RowChange<S extends Scope> {
  name: string;
  action: "create" | "update" | "unchanged";
  before: FieldsOf[S] | null;
  after: FieldsOf[S];
}

/** The rows of `verimux_source` or `verimux_provider`. */
export interface Table<S extends Scope> {
  /** Creates the row, or changes the given fields only. This process follows at once, and others within 2 s. */
  set(name: string, fields: Partial<FieldsOf[S]>, options?: EditOptions): Promise<Row<S>>;
  /**
   * Sets up to 50,000 rows, all or none. In an error's `issues`, each field starts with the row's index, as in
   * `3.weights`.
   */
  setMany(
    rows: readonly ({ name: string } & Partial<FieldsOf[S]>)[],
    options?: { by?: string; dryRun?: boolean },
  ): Promise<RowChange<S>[]>;
  get(name: string): Promise<Row<S> | null>;
  /** In order of name. */
  list(): Promise<Row<S>[]>;
  /** Resolves to whether there was such a row. Its counters and history stay. */
  remove(name: string, options?: EditOptions): Promise<boolean>;
  /** Newest first; for all rows if no name is given. */
  history(name?: string, options?: HistoryOptions): Promise<HistoryEntry<S>[]>;
}

const thisUser = () => `${process.env.USER ?? process.env.USERNAME ?? "verimux"}@${hostname()}`.slice(0, 100);

export const author = line(100).min(1).default(thisUser);
export const editOptions = z.strictObject({ by: author, ifVersion: z.string().nullish() }).prefault({});
export const batchOptions = z.strictObject({ by: author, dryRun: z.boolean().default(false) }).prefault({});
export const paging = { limit: z.int().min(1).max(10_000).default(100), beforeId: z.int().optional() };
export const historyOptions = z.strictObject(paging).prefault({});

export const patchSchema = (scope: Scope) => z.strictObject(FIELD_SCHEMAS[scope] as z.ZodRawShape).partial();
