// Workbooks and JSON are parsed whole, and their size says little about the memory that this takes. So they are parsed
// in a thread with a heap of its own, where running out is an error that can be reported.
import { once } from "node:events";
import { parentPort, Worker, workerData } from "node:worker_threads";
import { Mistake } from "../failure.js";
import { badFile } from "./input.js";
import type { readJson } from "./json.js";
import type { readWorkbook } from "./xlsx.js";

const HEAP_MB = 448;

interface Parsers {
  json: typeof readJson;
  xlsx: typeof readWorkbook;
}

export async function parseInWorker<Format extends keyof Parsers>(
  format: Format,
  request: Parameters<Parsers[Format]>[0],
): Promise<Awaited<ReturnType<Parsers[Format]>>> {
  const worker = new Worker(new URL(import.meta.url), {
    workerData: { format, request },
    resourceLimits: { maxOldGenerationSizeMb: HEAP_MB },
  });
  const [{ result, refusal }] = await once(worker, "message").catch((error) => {
    if (error.code !== "ERR_WORKER_OUT_OF_MEMORY") throw error;
    throw badFile(`${request.name} has too many cells to be read whole. Save it as a CSV file.`);
  });
  if (refusal) throw badFile(refusal);
  return result;
}

async function parse(): Promise<object> {
  const { format, request } = workerData;
  const parser = format === "json" ? (await import("./json.js")).readJson : (await import("./xlsx.js")).readWorkbook;
  try {
    return { result: await parser(request) };
  } catch (error) {
    if (error instanceof Mistake) return { refusal: error.message };
    throw error;
  }
}

if (parentPort && workerData?.format) void parse().then((reply) => parentPort?.postMessage(reply));
