// Even a small workbook can take much memory, as when its cells lie far apart. So it is read in a thread with a heap of
// its own, where running out is an error that can be reported.
import { once } from "node:events";
import { parentPort, Worker, workerData } from "node:worker_threads";
import { Mistake } from "../failure.js";
import { badFile } from "./input.js";
import type { readWorkbook, WorkbookRequest } from "./xlsx.js";

const HEAP_MB = 448;

export async function readInWorker(request: WorkbookRequest): ReturnType<typeof readWorkbook> {
  const worker = new Worker(new URL(import.meta.url), {
    workerData: { workbook: request },
    resourceLimits: { maxOldGenerationSizeMb: HEAP_MB },
  });
  const [{ result, refusal }] = await once(worker, "message").catch((error) => {
    if (error.code !== "ERR_WORKER_OUT_OF_MEMORY") throw error;
    throw badFile(`${request.name} has too many cells for a workbook. Save it as a CSV file.`);
  });
  if (refusal) throw badFile(refusal);
  return result;
}

async function reply(request: WorkbookRequest): Promise<void> {
  const { readWorkbook } = await import("./xlsx.js");
  try {
    parentPort?.postMessage({ result: await readWorkbook(request) });
  } catch (error) {
    if (!(error instanceof Mistake)) throw error;
    parentPort?.postMessage({ refusal: error.message });
  }
}

if (workerData?.workbook) void reply(workerData.workbook);
