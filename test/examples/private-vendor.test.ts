import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";

test("the private vendor keeps the contract, answers, and fails over", async () => {
  const example = fileURLToPath(new URL("../../examples/private-vendor.mjs", import.meta.url));
  const { stdout } = await promisify(execFile)(process.execPath, [example]);
  expect(stdout).toMatch(/keeps all \d+ rules/);
  expect(stdout).toContain("Two elements: match (acme ok)");
  expect(stdout).toContain("With a mobile: match (tencent ok)");
  expect(stdout).toContain("Acme out of balance: match (acme out_of_credit, tencent ok)");
});
