import { appendFileSync, closeSync, createReadStream, existsSync, fstatSync, openSync, readSync } from "node:fs";
import { createInterface } from "node:readline";
import type { Outcome, Product } from "../../index.js";

/** Says which people the rows were when they were answered, without holding any of them. */
export interface Fingerprint {
  salt: string;
  /** Covers the rows up to `lastRow`, but for the `invalid` ones, among which are those left out. */
  digest: string;
  lastRow: number;
  invalid: number[];
}

/** How a row's call ended. Only a `failed` row is sent again. */
export interface RowResult {
  row: number;
  outcome: Outcome<Product> | "invalid" | "failed";
  reason?: string;
  provider?: string;
  requestId?: string;
}

/** A line that a kill cut short counts as never written. */
function parseLine(bytes: Buffer): Partial<Fingerprint & RowResult> {
  try {
    return Object(JSON.parse(bytes.toString()));
  } catch {
    return {};
  }
}

/** What has been paid for: a line is appended for each result. Memory holds only where each row's line is. */
export class Journal {
  fingerprint: Fingerprint | undefined;
  readonly #starts: number[] = [];
  readonly #lengths: number[] = [];
  readonly #settled: boolean[] = [];
  #file = -1;
  #size = 0;

  static async read(path: string): Promise<Journal> {
    const journal = new Journal();
    if (!existsSync(path)) return journal;
    // In Latin-1 a character is a byte, also in a broken line.
    for await (const line of createInterface(createReadStream(path, "latin1"))) {
      const entry = parseLine(Buffer.from(line, "latin1"));
      if (entry.digest) journal.fingerprint = entry as Fingerprint;
      journal.#passed(entry, line.length + 1);
    }
    return journal;
  }

  /** Starts writing. A journal that has read no fingerprint replaces the file. */
  open(path: string, fingerprint: Fingerprint): void {
    this.#file = openSync(path, this.fingerprint ? "a+" : "w+", 0o600);
    appendFileSync(this.#file, `\n${JSON.stringify(fingerprint)}\n`);
    this.#size = fstatSync(this.#file).size;
  }

  isSettled(row: number): boolean {
    return this.#settled[row] === true;
  }

  /** Synchronous, so that no answer is ever only in memory while the next call is made. */
  add(result: RowResult): void {
    const line = Buffer.from(`${JSON.stringify(result)}\n`);
    appendFileSync(this.#file, line);
    this.#passed(result, line.length);
  }

  get(row: number): Partial<RowResult> {
    const bytes = Buffer.allocUnsafe(this.#lengths[row] ?? 0);
    if (bytes.length === 0) return {};
    return parseLine(bytes.subarray(0, readSync(this.#file, bytes, 0, bytes.length, this.#starts[row] ?? 0)));
  }

  close(): void {
    closeSync(this.#file);
  }

  #passed({ row, outcome }: Partial<RowResult>, length: number): void {
    if (row !== undefined) {
      this.#starts[row] = this.#size;
      this.#lengths[row] = length;
      this.#settled[row] = outcome !== "failed";
    }
    this.#size += length;
  }
}
