import { open } from "node:fs/promises";
import { Mistake } from "../failure.js";

const CHUNK_BYTES = 16_384;
export const MAX_WHOLE_MB = 64;

export const badFile = (message: string) => new Mistake("INVALID_FILE", message);

export const damaged = (name: string) =>
  badFile(`${name} is damaged, or is not an Excel workbook. Save it again as .xlsx or CSV.`);

/** A file's bytes, which are the same each time that they are read. */
export interface Input {
  name: string;
  chunks(): AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

interface OpenInput extends Input {
  size: number;
  close(): Promise<void>;
}

/** For what cannot be read piece by piece. */
export async function readWhole({ name, chunks }: Input): Promise<Buffer> {
  const parts: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of chunks()) {
    size += chunk.length;
    if (size > MAX_WHOLE_MB * 2 ** 20) throw badFile(`${name} is over ${MAX_WHOLE_MB} MB. Save it as a CSV file.`);
    parts.push(chunk);
  }
  return Buffer.concat(parts);
}

async function piped(name: string, stream: AsyncIterable<Buffer>): Promise<OpenInput> {
  const bytes = await readWhole({ name, chunks: () => stream });
  function* chunks() {
    for (let start = 0; start < bytes.length; start += CHUNK_BYTES) yield bytes.subarray(start, start + CHUNK_BYTES);
  }
  return { name, size: bytes.length, chunks, close: async () => {} };
}

export async function openInput(name: string): Promise<OpenInput> {
  if (name === "-") return piped("standard input", process.stdin);
  const file = await open(name).catch((error) => {
    throw error.code === "ENOENT" ? new Mistake("NOT_FOUND", `There is no file ${name}.`) : error;
  });
  const opened = await file.stat();
  if (opened.isDirectory()) throw badFile(`${name} is a folder, not a file.`);
  if (!opened.isFile()) return piped(name, file.createReadStream());
  return {
    name,
    size: opened.size,
    async *chunks() {
      for (let position = 0; ; position += CHUNK_BYTES) {
        const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(CHUNK_BYTES), 0, CHUNK_BYTES, position);
        const { size, mtimeMs } = await file.stat();
        if (size !== opened.size || mtimeMs !== opened.mtimeMs) throw badFile(`${name} changed while it was in use.`);
        if (bytesRead > 0) yield buffer.subarray(0, bytesRead);
        if (bytesRead < CHUNK_BYTES) return;
      }
    },
    close: () => file.close(),
  };
}

export function notText(name: string, encoding: string): Mistake {
  const advice = /^utf-?8$/i.test(encoding)
    ? 'Name its encoding, such as --encoding gbk (Excel on Chinese Windows) or --encoding utf-16le ("Unicode text")'
    : "Give another --encoding";
  return badFile(`${name} is not ${encoding} text. ${advice}, or save it as "CSV UTF-8".`);
}

/** The input as text, piece by piece. Bytes that do not fit the encoding stop it. */
export async function* decode(input: Input, encoding: string): AsyncGenerator<string> {
  try {
    // Under GBK's names Node has an older table, which gives private-use codes for rare characters in people's names.
    const label = new TextDecoder(encoding).encoding === "gbk" ? "gb18030" : encoding;
    const decoder = new TextDecoder(label, { fatal: true });
    for await (const chunk of input.chunks()) yield decoder.decode(chunk, { stream: true });
    yield decoder.decode();
  } catch (error) {
    const { code } = Object(error);
    if (code === "ERR_ENCODING_NOT_SUPPORTED") {
      throw new Mistake("USAGE", `--encoding ${encoding} is not known. Try utf-8, gbk, gb18030, big5 or utf-16le.`);
    }
    if (code !== "ERR_ENCODING_INVALID_ENCODED_DATA") throw error;
    throw notText(input.name, encoding);
  }
}
