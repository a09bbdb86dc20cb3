import { entryOf } from "../collections.js";
import type { Value } from "../store/dialect.js";
import type { RecordTable } from "../store/ledger.js";
import { ALL_SOURCES, lineOf, type SumKind, Sums, shardOf } from "./sums.js";

/** A batch of this many rows is written without waiting, which keeps each write short. */
export const BATCH_ROWS = 2000;

/** A batch that takes no more records, with its sums as they are stored. */
export interface ClosedBatch {
  readonly number: number;
  readonly rows: Readonly<Record<RecordTable, Value[][]>>;
  readonly dropped: number;
  readonly shards: ReadonlyMap<string, { body: string; lines: number }>;
}

export const rowCount = ({ rows }: Pick<ClosedBatch, "rows">) => rows.ledger.length + rows.call.length;

/** Rows and their sums, which are stored together. */
export class RecordBatch {
  readonly number: number;
  readonly rows: Record<RecordTable, Value[][]> = { ledger: [], call: [] };
  readonly sums: Record<SumKind, Sums> = { attempts: new Sums(), calls: new Sums(), comparisons: new Sums() };
  /** Rows that there was no room for. They are still in the sums. */
  #dropped = 0;

  constructor(number: number) {
    this.number = number;
  }

  get isFull(): boolean {
    return rowCount(this) >= BATCH_ROWS;
  }

  addRow(table: RecordTable, row: Value[]): void {
    if (this.isFull) this.#dropped++;
    else this.rows[table].push(row);
  }

  close(): ClosedBatch {
    const shards = new Map<string, { body: string; lines: number }>();
    for (const kind of Object.keys(this.sums) as SumKind[]) {
      const addLine = (source: string, key: string, histogram: string) => {
        const shard = entryOf(shards, shardOf(kind, source), () => ({ body: "", lines: 0 }));
        shard.body += lineOf(source, key, histogram);
        shard.lines++;
      };
      const all = new Sums();
      this.sums[kind].forEach((source, key, histogram) => {
        all.of(ALL_SOURCES, key).addText(histogram);
        addLine(source, key, histogram);
      });
      all.forEach(addLine);
    }
    return { number: this.number, rows: this.rows, dropped: this.#dropped, shards };
  }
}
