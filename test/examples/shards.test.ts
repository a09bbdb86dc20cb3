import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, it } from "vitest";

it("levels four shards before any is full", async () => {
  const example = fileURLToPath(new URL("../../examples/shards.mjs", import.meta.url));
  const { stdout, stderr } = await promisify(execFile)(process.execPath, [example], { timeout: 25_000 });
  const lines = stdout.trim().split("\n");
  const levels = (line) => line.match(/[\d.]+(?=%)/g).map(Number);
  expect(levels(lines[0])).toEqual([50, 30, 20, 0]);
  const last = levels(lines.at(-2));
  expect(Math.max(...last) - Math.min(...last)).toBeLessThan(1.1);
  expect(Math.max(...last)).toBeLessThan(100);
  expect(stderr).toBe("");
});
