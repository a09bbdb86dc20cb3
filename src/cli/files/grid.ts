import type { Cell } from "./cells.js";

/** The header must be among so many rows. */
export const TOP_ROWS = 50;

/** A row that holds something. */
export interface GridRow {
  /** As a spreadsheet shows it. In JSON, the first object is row 1. */
  row: number;
  /** Each cell of a merged range has the range's value. */
  cells: Cell[];
  hidden?: boolean;
  /** By column, for the cells of a merged range but its first: where that range starts. */
  merged?: Record<number, { row: number; column: number }>;
}

/** One way to see a file as rows of cells: a sheet of a workbook, or text split at one separator. */
export interface Grid {
  format: "csv" | "xlsx" | "json";
  sheet?: string;
  hiddenColumns?: ReadonlySet<number>;
  /** Those of the first rows' cells. */
  comments?: string[];
  /** The first rows. */
  top: GridRow[];
  /** Every row. Cells that are well to the right of the first `columns` may be left off. */
  rows(columns: number): AsyncIterable<GridRow> | Iterable<GridRow>;
}
