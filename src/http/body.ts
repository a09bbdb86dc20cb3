import { isUtf8 } from "node:buffer";
import zlib from "node:zlib";

export const MAX_BODY_BYTES = 1024 * 1024;
export const ACCEPTED_CODINGS = "gzip, deflate, br";
const LIMIT = { maxOutputLength: MAX_BODY_BYTES };

/** Done here, since axios takes a stream that was cut short for a whole one. */
function decompress(bytes: Buffer, coding: string): Buffer {
  if (coding === "gzip" || coding === "x-gzip") return zlib.gunzipSync(bytes, LIMIT);
  if (coding === "br") return zlib.brotliDecompressSync(bytes, LIMIT);
  // Some servers leave out the zlib wrapper, whose first byte ends in 8.
  if (coding === "deflate") return (bytes.readUint8() % 16 === 8 ? zlib.unzipSync : zlib.inflateRawSync)(bytes, LIMIT);
  return bytes;
}

const UTF_8 = new TextDecoder();
const BYTE_ORDER_MARKS = Object.entries({ efbbbf: "utf-8", fffe: "utf-16le", feff: "utf-16be" });

/** As in the Encoding Standard, a byte order mark outranks the label, an unknown label is none, and GBK is GB18030. */
function decoderFor(bytes: Buffer, contentType: string) {
  const start = bytes.toString("hex", 0, 3);
  const label =
    BYTE_ORDER_MARKS.find(([hex]) => start.startsWith(hex))?.[1] ??
    /;\s*charset\s*=\s*["']?([\w-]+)/i.exec(contentType)?.[1];
  if (!label || /^utf-?8$/i.test(label)) return UTF_8;
  try {
    const decoder = new TextDecoder(label);
    // Java servers declare Latin-1 by default, whatever they send.
    if (decoder.encoding === "windows-1252" && isUtf8(bytes)) return UTF_8;
    return decoder.encoding === "gbk" ? new TextDecoder("gb18030") : decoder;
  } catch {
    return UTF_8;
  }
}

const LONG_NUMBER = /(?<!["\d])\d{16}/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const quoteIfUnsafe = (token: string) =>
  /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${token}"` : token;

/** An integer that a double would round, as vendors' order numbers often are, becomes a string. */
function parse(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text);
    return LONG_NUMBER.test(text) ? JSON.parse(text.replace(STRING_OR_NUMBER, quoteIfUnsafe)) : value;
  } catch {
    return text;
  }
}

/** A response's JSON, or else its text. Throws if its compression is damaged or it grows past the limit. */
export function readBody(received: Buffer, headers: Record<string, string>): unknown {
  if (received.length === 0) return "";
  const codings = headers["content-encoding"]?.toLowerCase().split(/\s*,\s*/) ?? [];
  const bytes = codings.reduceRight(decompress, received);
  return parse(decoderFor(bytes, headers["content-type"] ?? "").decode(bytes));
}
