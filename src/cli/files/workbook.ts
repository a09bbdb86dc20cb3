import { unzipSync, zipSync } from "fflate";
import readWorkbook from "read-excel-file/node";
import { Mistake } from "../failure.js";
import { badFile, type Input, readWhole } from "./input.js";

const MAX_UNPACKED_MB = 256;
const ERROR_CELL = /(<(?:\w+:)?c [^<>]*\bt=")e"/g;
/** A formula with no stored result, as scripts write them. One of type `str` has the empty text as its result. */
const UNCALCULATED =
  /<c (?![^<>]*t="str")[^<>]*?\b(r="\w+")[^<>]*><f\b[^<>]*>(?:[^<>]*<\/f>)?(?:<v ?\/>|<v><\/v>)?<\/c>/g;

/** The reader gives a failed formula as an empty cell, which would lift a limit. So its error is made text first. */
function withErrorsAsText(name: string, bytes: Buffer): Buffer {
  let size = 0;
  const parts = unzipSync(bytes, {
    filter(part) {
      size += part.originalSize;
      if (size > MAX_UNPACKED_MB * 2 ** 20) throw badFile(`${name} is too large as a workbook. Save it as a CSV file.`);
      return /\.(xml|rels)$/.test(part.name);
    },
  });
  for (const [path, part] of Object.entries(parts)) {
    if (!path.includes("worksheets/")) continue;
    const xml = Buffer.from(part)
      .toString("latin1")
      .replace(ERROR_CELL, '$1str"')
      .replace(UNCALCULATED, '<c $1 t="str"><v>#UNCALCULATED!</v></c>');
    parts[path] = Buffer.from(xml, "latin1");
  }
  return Buffer.from(zipSync(parts, { level: 0 }));
}

export async function readSheets(input: Input) {
  try {
    return await readWorkbook(withErrorsAsText(input.name, await readWhole(input.name, input.chunks())));
  } catch (error) {
    if (error instanceof Mistake) throw error;
    throw badFile(`${input.name} is damaged, or is not an Excel workbook. Save it again as .xlsx or CSV.`);
  }
}
