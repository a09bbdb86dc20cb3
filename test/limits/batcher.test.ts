import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { Batcher } from "../../src/batcher.js";
import { FailureLog } from "../../src/poller.js";
import { recordingLogger } from "../support/verifier.js";

function batching(errors = []) {
  const [pending, batches] = [[], []];
  const batcher = new Batcher(async () => {
    const count = pending.length;
    await sleep(5);
    if (errors.length > 0) throw errors.shift();
    batches.push(pending.splice(0, count));
  }, new FailureLog(recordingLogger(), "write"));
  const add = (item, delayMs) => {
    pending.push(item);
    batcher.schedule(delayMs);
  };
  return { batcher, batches, add };
}

test("puts what comes during one batch into the next, and drains with no empty batch", async () => {
  const { batcher, batches, add } = batching();
  add(1, 60_000);
  add(2);
  await new Promise(setImmediate);
  add(3, 60_000);
  await batcher.drain();
  expect(batches).toEqual([[1, 2], [3]]);
});

test("ends a flush at a failed try, and goes on trying whatever the error", async () => {
  const { batcher, batches, add } = batching([new Error("away"), new TypeError("a bug"), new TypeError("a bug")]);
  add(1);
  await batcher.flush();
  expect(batches).toEqual([]);
  await batcher.drain();
  expect(batches).toEqual([[1]]);
});
