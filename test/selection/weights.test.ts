import fc from "fast-check";
import { createPicker, parseWeights } from "verimux/selection";
import { describe, expect, it } from "vitest";
import { nameProblem } from "../../src/selection/names.js";
import { formatWeights } from "../../src/selection/weights.js";
import { refusal, take } from "./support.js";

const seed = 20_240_229;

describe("parseWeights", () => {
  it.each([
    "A:30,B:90",
    "A:30, B:90",
    "A：30，B：90",
    "A:30;B:90",
    "A:30；B:90",
    "A:30、B:90",
    "A=30,B=90",
    "A:30,B:90,",
    "A:30\nB:90",
    "A:30\r\nB:90\r\n",
    "A:３０,B:９０",
    "A:30 B:90",
    "\uFEFF A\u3000:\t30 ,, B ＝ 90\u200B",
    "A:030,B:90.0",
    "A:30 %,B:９０％",
  ])("reads %j", (text) => {
    expect(parseWeights(text)).toEqual([
      { name: "A", weight: 30 },
      { name: "B", weight: 90 },
    ]);
  });

  it.each(["A:25%,B:75%", "A:0.25,B:0.75", "A:.1,B:０．３", "A:0.07,B:0.21"])("gives %j exact quarters", (text) => {
    expect(createPicker(text).shares()).toEqual({ A: 0.25, B: 0.75 });
  });

  it.each([
    ["A:30,A:60", '"A:60": A is named twice'],
    ["A:-1,B:2", '"A:-1"'],
    ["A:,B:9", '"A:": the weight is missing'],
    ["A30,B90", '"A30"'],
    ["A:1,5,B:2", '"5"'],
    ["A:1 000", '"000"'],
    ["A:30B:90", '"A:30B:90"'],
    [":30", "a name cannot be empty"],
    ["A:1e3", '"A:1e3"'],
    ["A:0x10", '"A:0x10"'],
    ["A:2²", '"A:2²"'],
    ["A:Infinity", '"A:Infinity"'],
    ["A:%", '"A:%"'],
    ["A:25%,B:0.75", '"B:0.75": write every weight with %'],
    ["A:0.0000000001", "9 decimal places"],
    ["A:1.00000000000000000001", "9 decimal places"],
    ["A:1000000000000001", "from 0 to"],
    ["A:900000000000000,B:900000000000000", '"B:900000000000000": the weights add up'],
    ["A:900000000,B:0.000000001", "add up to more than 1000000"],
    ["A\u0000:1", "invisible"],
    [`${"名".repeat(65)}:1`, "at most 64"],
    ["", "empty"],
    [" ,\n", "empty"],
    [undefined, "expected text"],
  ])("refuses %j", (text, message) => {
    expect(() => parseWeights(text)).toThrow(refusal(message));
  });

  it("keeps names as written, and weights of 0", () => {
    const names = ["a", "A", "腾讯云", "__proto__", "v1.2-b_c", "𠮷".repeat(64)];
    expect(parseWeights(names.map((name) => `${name}:0`).join())).toEqual(names.map((name) => ({ name, weight: 0 })));
  });

  it("takes 10,000 providers, and refuses more or a longer text in a short message", () => {
    const text = take(10_000, (index) => `provider-${index}:${index}`).join();
    expect(parseWeights(text)).toHaveLength(10_000);
    expect(() => parseWeights(`${text},X:1`)).toThrow(refusal("more than 10000 providers"));
    expect(() => parseWeights(" ".repeat(1_000_001))).toThrow(refusal("longer than"));
    expect(() => parseWeights(`A:${"1".repeat(900_000)}x`)).toThrow(/^.{1,250}$/);
  });

  it("reads back what formatWeights wrote, for any name that passes", () => {
    const name = fc.string({ unit: "binary", minLength: 1, maxLength: 8 }).filter((text) => !nameProblem(text));
    const ascii = fc.string({ minLength: 1, maxLength: 4 }).filter((text) => !nameProblem(text));
    const weight = fc.tuple(fc.nat(99_999), fc.nat(9)).map(([digits, places]) => digits / 10 ** places);
    const entry = fc.record({ name: fc.oneof(name, ascii), weight }, { noNullPrototype: true });
    fc.assert(
      fc.property(fc.uniqueArray(entry, { minLength: 1, maxLength: 8, selector: (one) => one.name }), (weights) => {
        expect(parseWeights(formatWeights(weights))).toEqual(weights);
      }),
      { seed, numRuns: 500 },
    );
  });

  it("gives valid weights or INVALID_CONFIG for any text", () => {
    const unit = fc.constantFrom("A:1,", "B：0.5", "C", ..."01９.%-:=,、 \n\u200B");
    fc.assert(
      fc.property(fc.string({ unit, maxLength: 6 }), (text) => {
        let weights: ReturnType<typeof parseWeights>;
        try {
          weights = parseWeights(text);
        } catch (error) {
          return error.code === "INVALID_CONFIG";
        }
        return weights.length > 0 && weights.every(({ name, weight }) => !nameProblem(name) && weight >= 0);
      }),
      { seed, numRuns: 2000 },
    );
  });
});

it.each(["", "a b", "a,b", "a：b", "a=b", "a\u200B", "\uD800"])("refuses the name %j", (name) => {
  expect(nameProblem(name)).toMatch(/^a name /);
});
