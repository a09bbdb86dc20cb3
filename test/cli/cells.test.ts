import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { expect, test } from "vitest";
import { toCsv, unguard } from "../../src/cli/files/csv.js";
import { readCell } from "../../src/cli/rows/values.js";
import { ROW_FIELDS } from "../../src/fields/index.js";

const fieldOf = (kind) => [...ROW_FIELDS.source, ...ROW_FIELDS.provider].find((field) => field.kind === kind);

test.each([
  [
    "whole",
    ["10000", "10,000", "10 000", "10\u00a0000", "１００００", "1e4", "1.00E+04", "10000.0", "10,000.00"],
    10_000,
  ],
  ["whole", ["", " ", null, "none", "NULL", "\\N", "不限"], null],
  ["percent", ["80", "80%", "80 ％", 80, 0.8, "0.8"], 80],
  ["percent", [0.07, "7%"], 7],
  ["flag", ["是", "YES", "True", "1", "1.0", "1E+00", 1, true], true],
  ["flag", ["否", "no", "FALSE", "0", 0, false], false],
  ["price", ["0.3", "¥0.3", "0,3", "0.3元", 0.1 + 0.2, "3e-1", ".3"], "0.3"],
  ["price", [1e-7], "0.0000001"],
  [
    "phone",
    [
      13_800_000_000,
      "13800000000.0",
      "13,800,000,000",
      "13\u00a0800\u00a0000\u00a0000",
      "'13800000000",
      "１３８００００００００",
    ],
    "13800000000",
  ],
  ["choice", ["Round Robin", "ROUND_ROBIN"], "round-robin"],
  ["text", ["none"], "none"],
])("a %s cell such as %j is %j", (kind, cells, value) => {
  expect(cells.map((cell) => readCell(fieldOf(kind), cell))).toEqual(cells.map(() => value));
});

test.each([
  ["whole", "10.000", "two ways"],
  ["whole", "1,0000", "not a number"],
  ["whole", "0x10", "not a number"],
  ["text", "#N/A", "no result"],
  ["whole", "80%", "not a number"],
  ["whole", new Date(0), "is a date"],
  ["price", "1,250", "two ways"],
  ["flag", "2", "yes or no"],
  ["phone", "1.38E+10", "loses digits"],
  ["weights", { A: 1 }, "single value"],
])("a %s cell of %j is refused", (kind, cell, cause) => {
  expect(() => readCell(fieldOf(kind), cell)).toThrow(cause);
});

test("any text comes back from CSV as it was, and is never a formula", () => {
  const awkward = fc.string({ unit: fc.constantFrom(..."='+-@＝\t\r\n \",;a1王"), minLength: 1 });
  const property = fc.property(awkward, (text) => {
    const [[cell]] = parse(toCsv([[text, 1]]), { trim: true });
    expect(cell).not.toMatch(/^\s*[=+\-@＝]/);
    expect(unguard(cell)).toBe(text);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
