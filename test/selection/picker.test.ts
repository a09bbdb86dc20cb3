import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { createPicker, parseWeights, STRATEGIES } from "verimux/selection";
import { expect, it } from "vitest";
import { refusal, take } from "./support.js";

it.each([
  [0, "A"],
  [29.999 / 120, "A"],
  [30 / 120, "B"],
  [0.999999, "B"],
])("maps the random number %d to %s", (value, name) => {
  expect(createPicker("A:30,B:90", { random: () => value }).pick()).toBe(name);
});

it("takes weights as text, as a list or as an object", () => {
  for (const weights of ["A:1,B:3", parseWeights("A:1,B:3"), { A: 12.5, B: 37.5 }]) {
    expect(createPicker(weights, { strategy: undefined }).shares()).toEqual({ A: 0.25, B: 0.75 });
  }
});

it("excludes by a list, a set or a function", () => {
  const picker = createPicker("A:1,B:1,C:2", { strategy: "ordered" });
  for (const exclude of [["A"], new Set(["A"]), (name) => name === "A"]) expect(picker.pick({ exclude })).toBe("B");
  expect(picker.pick({ exclude: ["A", "B", "C"] })).toBeUndefined();
  expect(picker.shares({ exclude: ["A"] })).toEqual({ B: 1, C: 0 });
});

it("takes prices and latencies as an object or a function", () => {
  expect(createPicker("constructor:9,B:1", { strategy: "cheapest", prices: { B: 3 } }).pick()).toBe("B");
  const latencies = { A: 9, B: 3 };
  const picker = createPicker("A:1,B:1", { strategy: "fastest", latenciesMs: (name) => latencies[name] });
  expect(picker.pick()).toBe("B");
  latencies.A = 1;
  expect(picker.pick()).toBe("A");
});

it("passes on sticky keys and reports", () => {
  const picker = createPicker("A:1,B:1", { strategy: "smooth" });
  expect(new Set(take(20, () => picker.pick({ stickyKey: "" }))).size).toBe(1);
  picker.report("A", false);
  expect(picker.shares().A).toBeCloseTo(1 / 3);
});

it.each(STRATEGIES)("%s picks among 1,000 providers with huge weights", (strategy) => {
  const text = take(1000, (index) => `p${index}:${999_999_999_000 + index}`).join();
  const picker = createPicker(text, { strategy, prices: {}, latenciesMs: {} });
  expect(picker.pick({ exclude: (name) => name !== "p777" })).toBe("p777");
});

it.each([
  [() => createPicker("A:0,B:0"), "at least one weight must be above 0"],
  [() => createPicker(undefined), "expected text"],
  [() => createPicker({}), "empty"],
  [() => createPicker({ A: Number.NaN }), "weights.A"],
  [() => createPicker({ A: 1 / 3 }), "decimal places"],
  [() => createPicker([null]), "weights.0"],
  [() => createPicker("A:1", null), "expected an object"],
  [() => createPicker("A:1", { stratgy: "smooth" }), "stratgy: unknown option"],
  [() => createPicker("A:1", { strategy: "toString" }), "strategy: expected one of random"],
  [() => createPicker("A:1", { random: 0.5 }), "random: expected a function"],
  [() => createPicker("A:1", { strategy: "cheapest" }), "prices: required"],
  [() => createPicker("A:1", { strategy: "fastest", latenciesMs: { A: -1 } }), "latenciesMs.A"],
  [() => createPicker("A:1").pick({ exclude: "A" }), "exclude"],
  [() => createPicker("A:1").pick({ stickyKey: 7 }), "stickyKey"],
  [() => createPicker("A:1").pick({ sticky: "k" }), "sticky: unknown option"],
])("refuses bad input: %#", (act, message) => {
  expect(act).toThrow(refusal(message));
});

it("bundles for a browser from its own files and errors.ts alone", async () => {
  const { metafile } = await build({
    absWorkingDir: fileURLToPath(new URL("../../src", import.meta.url)),
    entryPoints: ["selection/index.ts"],
    bundle: true,
    platform: "browser",
    write: false,
    metafile: true,
  });
  expect(Object.keys(metafile.inputs).filter((path) => !path.startsWith("selection/"))).toEqual(["errors.ts"]);
});
