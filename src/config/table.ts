import { hostname } from "node:os";
import { z } from "zod";
import type { RowScope } from "../fields/field.js";
import type { FieldsOf, OfferFields, OfferKey } from "../fields/rows.js";
import type { Scope } from "../store/config.js";
import type { HistoryEntry } from "./history.js";
import type { OfferRow, Row, RowKey } from "./row.js";
import { line } from "./schemas.js";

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

/** What `setMany` did, or would do, to one row. */
export type RowChange<S extends RowScope> = RowKey<S> & {
  action: "create" | "update" | "unchanged";
  before: FieldsOf[S] | null;
  after: FieldsOf[S];
};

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

/** The rows of `verimux_offer`, each for one product of one provider. The methods work as those of `Table` do. */
export interface Offers {
  set(provider: string, product: string, fields: Partial<OfferFields>, options?: EditOptions): Promise<OfferRow>;
  setMany(
    rows: readonly (OfferKey & Partial<OfferFields>)[],
    options?: { by?: string; dryRun?: boolean },
  ): Promise<RowChange<"offer">[]>;
  get(provider: string, product: string): Promise<OfferRow | null>;
  list(): Promise<OfferRow[]>;
  remove(provider: string, product: string, options?: EditOptions): Promise<boolean>;
  /** Newest first; for all of a provider's offers if no product is given, and for all if neither is. */
  history(provider?: string, product?: string, options?: HistoryOptions): Promise<HistoryEntry<"offer">[]>;
}

const thisUser = () => `${process.env.USER ?? process.env.USERNAME ?? "verimux"}@${hostname()}`.slice(0, 100);

export const author = line(100).min(1).default(thisUser);
export const editOptions = z.strictObject({ by: author, ifVersion: z.string().nullish() }).prefault({});
export const batchOptions = z.strictObject({ by: author, dryRun: z.boolean().default(false) }).prefault({});
export const paging = { limit: z.int().min(1).max(10_000).default(100), beforeId: z.int().optional() };
export const historyOptions = z.strictObject(paging).prefault({});
