import fc from "fast-check";
import { expect, it } from "vitest";
import { assignJobs } from "../../src/jobs/assign.js";
import { violations } from "./fleet.js";

const NODES = ["n0", "n1", "n2", "n3"];

/** Unevenness first, moves second. */
function cost(jobs, owners) {
  const squares = NODES.reduce((sum, node) => sum + owners.filter((owner) => owner === node).length ** 2, 0);
  return squares * 100 + jobs.filter(({ node }, index) => node !== owners[index]).length;
}

const everyWay = (jobs) =>
  jobs.reduce((paths, { able }) => paths.flatMap((way) => able.map((node) => [...way, node])), [[]]);

it("is as even, with as few moves, as the best of all possible assignments", () => {
  const job = fc.record({ able: fc.subarray(NODES, { minLength: 1 }), node: fc.constantFrom(null, "dead", ...NODES) });
  fc.assert(
    fc.property(fc.array(job, { maxLength: 8, size: "max" }), (drawn) => {
      const jobs = drawn.map((drawn, index) => ({ ...drawn, name: `j${index}` }));
      const namesOn = (node) => jobs.filter(({ able }) => able.includes(node)).map(({ name }) => name);
      const result = assignJobs(new Map(NODES.map((node) => [node, new Set(namesOn(node))])), jobs);
      const owners = jobs.map(({ name }) => result.get(name));
      expect(jobs.every(({ able }, index) => able.includes(owners[index]))).toBe(true);
      expect(cost(jobs, owners)).toBe(Math.min(...everyWay(jobs).map((way) => cost(jobs, way))));
    }),
    { seed: 6, numRuns: 1000 },
  );
});

it("moves only a newcomer's share of 1,000 jobs, the last ones first, and leaves out what nobody defines", () => {
  const jobs = Array.from({ length: 1000 }, (_, index) => ({ name: `j${index}`, node: `n${index % 19}` }));
  const names = new Set(jobs.map(({ name }) => name));
  const defines = new Map(Array.from({ length: 20 }, (_, index) => [`n${index}`, names]));
  const result = assignJobs(defines, [...jobs, { name: "retired", node: "n0" }]);
  const moved = jobs.filter(({ name, node }) => result.get(name) !== node);
  expect(moved).toEqual(jobs.slice(-50));
  expect(new Set(moved.map(({ name }) => result.get(name)))).toEqual(new Set(["n19"]));
  expect(result.has("retired")).toBe(false);
});

it("has a judge of runs that sees an overlap, a stale token and a repeat", () => {
  const run = (event, pid, token, dueAt) => ({ event, job: "a", key: "only", pid, token, dueAt });
  const first = [run("start", 1, 5, 100), run("end", 1, 5, 100)];
  expect(violations([...first, run("start", 2, 6, 200)])).toHaveLength(0);
  expect(violations([first[0], run("start", 2, 6, 200)])).toHaveLength(1);
  expect(violations([...first, run("start", 2, 5, 200)])).toHaveLength(1);
  expect(violations([...first, run("start", 2, 6, 100)])).toHaveLength(1);
});
