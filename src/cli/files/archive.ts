// Refuses a workbook that is too large, before the time and memory for reading it are spent.
import { Unzip, UnzipInflate, unzipSync } from "fflate";
import { Mistake } from "../failure.js";
import { badFile, damaged, MAX_WHOLE_MB } from "./input.js";

const MAX_BYTES = MAX_WHOLE_MB * 2 ** 20;
/** Of cells, empty ones that have a format included. Each different text takes the memory of two more. */
const MAX_CELLS = 1_900_000;
const SHORTEST_CELL = "<c/>".length;
const PIECE_BYTES = 16_384;

function countCells(name: string, bytes: Uint8Array): void {
  let [cells, size] = [0, 0];
  const archive = new Unzip((part) => {
    part.ondata = (error, data) => {
      if (error) throw error;
      const xml = Buffer.from(data).toString("latin1");
      cells += (xml.match(/<(\w+:)?c[ />]/g)?.length ?? 0) + 2 * (xml.match(/<(\w+:)?si>/g)?.length ?? 0);
      size += data.length;
    };
    if (part.name.endsWith(".xml")) part.start();
  });
  archive.register(UnzipInflate);
  for (let start = 0; start < bytes.length; start += PIECE_BYTES) {
    archive.push(bytes.subarray(start, start + PIECE_BYTES));
    if (cells > MAX_CELLS || size > MAX_BYTES)
      throw badFile(`${name} has too many cells for a workbook. Save it as a CSV file.`);
  }
}

function checkParts(name: string, bytes: Uint8Array): string[] {
  const paths: string[] = [];
  let total = 0;
  unzipSync(bytes, {
    filter({ name: path, size, originalSize }) {
      // The reader unpacks no part beyond its declared size, but takes 0 as unknown. Deflate packs 1,032 bytes at most.
      total += originalSize || size * 1032;
      paths.push(path);
      return false;
    },
  });
  if (!paths.includes("[Content_Types].xml") || paths.includes("xl/workbook.bin")) {
    throw badFile(
      `${name} is not an .xlsx workbook, but another archive (.zip, .ods, .xlsb). Save it as .xlsx or CSV.`,
    );
  }
  if (total > MAX_BYTES) {
    throw badFile(`${name} unpacks to over ${MAX_WHOLE_MB} MB, too large for a workbook. Save it as a CSV file.`);
  }
  if (total > MAX_CELLS * SHORTEST_CELL) countCells(name, bytes);
  return paths;
}

/** Gives the number of sheets that hold no table. */
export function checkArchive(name: string, bytes: Uint8Array): number {
  try {
    return checkParts(name, bytes).filter((path) => /\/(chart|dialog|macro)sheets\/[^/]+\.xml$/.test(path)).length;
  } catch (error) {
    throw error instanceof Mistake ? error : damaged(name);
  }
}
