import fc from "fast-check";
import { parseWeights, STRATEGIES } from "verimux/selection";
import { describe, expect, it } from "vitest";
import { createSelector } from "../../src/selection/selector.js";
import { expectShares, seeded, take, tally } from "./support.js";

const seed = 7;
const all = () => true;
const except =
  (...names) =>
  (name) =>
    !names.includes(name);
const selector = (text, strategy, options = {}) =>
  createSelector(parseWeights(text), strategy, { random: seeded(seed), ...options });
const picks = (from, count, allowed = all) => take(count, () => from.pick(allowed));
const named = (numbers) => numbers.map((weight, index) => ({ name: `p${index}`, weight }));
const someWeights = fc.array(fc.nat(12), { minLength: 1, maxLength: 7 });

/** Calls as a router makes them: each failure is followed by a pick among those not yet tried. */
function calls(from, count, fails) {
  const first = [];
  const served = take(count, () => {
    const tried = [];
    for (;;) {
      const name = from.pick(except(...tried));
      if (tried.length === 0) first.push(name);
      if (name === undefined) return name;
      const failed = fails(name);
      from.report(name, !failed);
      if (!failed) return name;
      tried.push(name);
    }
  });
  return { first, served: served.filter(Boolean) };
}

describe("random", () => {
  it("gives each provider exactly its weight over every draw from 1 to the total", () => {
    fc.assert(
      fc.property(fc.array(fc.nat(200), { minLength: 1, maxLength: 20 }), fc.constantFrom(1, 100), (numbers, scale) => {
        const total = numbers.reduce((a, b) => a + b);
        let draw = 0;
        const from = createSelector(named(numbers.map((n) => n / scale)), "random", {
          random: () => (draw++ + 0.5) / total,
        });
        expect(picks(from, total)).toEqual(named(numbers).flatMap(({ name, weight }) => Array(weight).fill(name)));
      }),
      { seed },
    );
  });

  it("gives the rest exactly their proportions over every pair of draws, when one is not allowed", () => {
    const winners = take(18 * 12, (index) => {
      const draws = [(Math.floor(index / 12) + 0.5) / 18, ((index % 12) + 0.5) / 12];
      return selector("A:3,C:6,B:9", "random", { random: () => draws.shift() }).pick(except("C"));
    });
    expect(tally(winners)).toEqual({ A: 54, B: 162 });
  });

  it.each([0, 1 - 2 ** -53, 1, -1, Number.NaN])("keeps to the allowed when the generator gives %d", (value) => {
    expect(selector("Z:0,A:1,B:1,C:1,Y:0", "random", { random: () => value }).pick(except("A", "C"))).toBe("B");
  });
});

describe("sequences", () => {
  it.each([
    ["round-robin", "A:2,B:3,C:5", "AABBBCCCCC"],
    ["round-robin", "A:2,B:4", "AABBBB"],
    ["round-robin", "A:0.25,B:0.75", "ABBB"],
    ["interleaved", "A:2,B:3,C:5", "ABCABCBCCC"],
    ["smooth", "A:2,B:3,C:5", "CBACBCCABC"],
    ["smooth", "a:5,b:1,c:1", "aabacaa"],
    ["smooth", "A:200000000000000,B:300000000000000,C:500000000000000", "CBACBCCABC"],
  ])("%s of %s repeats %s", (strategy, text, cycle) => {
    expect(picks(selector(text, strategy), cycle.length * 5).join("")).toBe(cycle.repeat(5));
  });

  describe.each(["round-robin", "interleaved", "smooth"])("%s", (strategy) => {
    it("runs as if those that are not allowed were not there", () => {
      fc.assert(
        fc.property(someWeights, fc.subarray(["p0", "p1", "p2", "p4"]), (numbers, out) => {
          const allowed = except(...out);
          const make = (weights) => createSelector(weights, strategy, { random: Math.random });
          const rest = named(numbers).filter(({ name }) => allowed(name));
          expect(picks(make(named(numbers)), 100, allowed)).toEqual(picks(make(rest), 100));
        }),
        { seed },
      );
    });

    it("gives nginx's counts", () => {
      expect(tally(picks(selector("A:1,B:1", strategy), 30))).toEqual({ A: 15, B: 15 });
      expect(tally(picks(selector("A:1,B:2", strategy), 30))).toEqual({ A: 10, B: 20 });
      const oneDown = selector("down:0,dead:1,A:1,B:1", strategy);
      expect(tally(calls(oneDown, 30, (name) => name === "dead").served)).toEqual({ A: 15, B: 15 });
      const limited = selector("A:2,B:1", strategy);
      expect([limited.pick(all), ...picks(limited, 3, except("A"))].join("")).toBe("ABBB");
    });

    it("keeps the light providers even when a heavy one goes out in mid-cycle", () => {
      const from = selector("A:1,B:1,X:1000", strategy);
      picks(from, 400);
      expectShares(picks(from, 100, except("X")), { A: 50, B: 50 });
    });

    it("gives each of 300 providers exactly its weight in a cycle", () => {
      const weights = named(take(300, (index) => 1 + ((index * 7) % 5)));
      const counts = tally(picks(createSelector(weights, strategy, { random: Math.random }), 900));
      expect(counts).toEqual(Object.fromEntries(weights.map(({ name, weight }) => [name, weight])));
    });

    it("owes a provider no burst after an outage", () => {
      for (const [text, outage] of [
        ["A:1,B:1", 1000],
        ["A:100,B:100", 1050],
      ]) {
        const from = selector(text, strategy);
        picks(from, outage, except("A"));
        expectShares(picks(from, 200), { A: 50, B: 50 }, 0.5);
      }
    });
  });

  it("goes back to a run that a failover interrupted", () => {
    const from = selector("A:3,B:2", "round-robin");
    expect([from.pick(all), from.pick(except("A")), ...picks(from, 8)].join("")).toBe("ABAABAAABB");
  });
});

describe.each(["random", "round-robin", "interleaved", "smooth"])("%s under failover", (strategy) => {
  it.each([
    ["A:30,B:90,C:60", { A: 16.7, B: 50, C: 33.3 }],
    ["A:100,B:900", { A: 10, B: 90 }],
  ])("keeps the shares of %s with one error in a hundred", (text, shares) => {
    const random = seeded(1);
    expectShares(calls(selector(text, strategy), 54_000, () => random() < 0.01).served, shares);
  });

  it.each(["X:60,A:30,B:90", "A:30,X:60,B:90", "A:1,B:3,X:50"])(
    "divides a dead provider's calls by weight: %s",
    (text) => {
      expectShares(calls(selector(text, strategy), 24_000, (name) => name === "X").served, { A: 25, B: 75 });
    },
  );
});

describe("smooth's effective weight", () => {
  it.each(["A:1,B:1", "A:5000,B:5000"])("drops, stays above 0, and climbs back no further than %s", (text) => {
    const from = selector(text, "smooth");
    from.report("A", false);
    expect(tally(picks(from, 30))).toEqual({ A: 10, B: 20 });
    take(100, () => from.report("A", false));
    expect(from.shares(all).get("A")).toBeCloseTo(1 / 9);
    calls(from, 100, () => false);
    expect(tally(calls(from, 100, () => false).first)).toEqual({ A: 50, B: 50 });
  });
});

describe("ranked strategies", () => {
  it("ordered takes the first that is allowed", () => {
    const from = selector("Z:0,A:1,B:99,C:5", "ordered");
    expect([all, all, except("A"), except("A", "B")].map((allowed) => from.pick(allowed)).join("")).toBe("AABC");
  });

  it("cheapest shares ties by weight, puts unknown prices last and follows a change", () => {
    const prices = { A: 0.2, B: 0.2, C: 0.3, Z: 0 };
    const from = selector("U:500,A:1,B:3,C:50,Z:0", "cheapest", { priceOf: (name) => prices[name] });
    expectShares(picks(from, 20_000), { A: 25, B: 75 });
    expect(from.pick(except("A", "B"))).toBe("C");
    expect(from.pick(except("A", "B", "C"))).toBe("U");
    prices.C = 0;
    expect(from.pick(all)).toBe("C");
  });

  it("fastest tries each provider, keeps measuring the slower with 5% of picks, and notices a change", () => {
    const real = { A: 80, B: 20, C: 50 };
    const known = {};
    const from = selector("A:1,B:1,C:1", "fastest", { latencyOf: (name) => known[name] });
    const call = () => {
      const name = from.pick(all);
      known[name] = real[name];
      return name;
    };
    expect(take(3, call)).toEqual(["A", "B", "C"]);
    expectShares(take(4000, call), { A: 2.5, B: 95, C: 2.5 }, 0.5);
    real.A = 5;
    take(200, call);
    expect(tally(take(100, call)).A).toBe(95);
  });

  it("fastest does not keep preferring a provider whose latency never becomes known", () => {
    const from = selector("dead:1,B:1", "fastest", { latencyOf: (name) => ({ B: 20 })[name] });
    expect(tally(picks(from, 103))).toEqual({ dead: 8, B: 95 });
  });
});

describe("stickyKey", () => {
  const byKey = (from, allowed = all, count = 20_000) => take(count, (index) => from.pick(allowed, `user-${index}`));

  it("divides keys by weight, whatever the order, the scale or the strategy", () => {
    const homes = byKey(selector("A:30,B:90,C:60,Z:0", "random"));
    expectShares(homes, { A: 16.7, B: 50, C: 33.3 });
    expect(byKey(selector("C:2,A:1,B:3", "smooth"))).toEqual(homes);
  });

  it("moves only the keys of a provider that is out, in proportion", () => {
    const from = selector("A:30,B:90,C:60", "random");
    const [before, after] = [byKey(from), byKey(from, except("C"))];
    expect(after.filter((name, index) => before[index] !== "C" && before[index] !== name)).toEqual([]);
    expectShares(after, { A: 25, B: 75 });
  });

  it("gives the same answers in every process and release, and leaves a sequence alone", () => {
    const from = selector("A:2,B:3,C:5", "round-robin");
    expect(byKey(from, all, 24).join("")).toMatchInlineSnapshot(`"CBACCBBBCCCCCBABCCCBCCBC"`);
    expect(picks(from, 10).join("")).toBe("AABBBCCCCC");
  });
});

describe.each(STRATEGIES)("%s", (strategy) => {
  const measure = (name) => ({ p0: 2, p1: 1, p2: 1, p4: 3 })[name];
  const make = (numbers) =>
    createSelector(named(numbers), strategy, { random: seeded(seed), priceOf: measure, latencyOf: measure });

  it("picks an allowed provider above weight 0 whenever there is one, as peek foretold", () => {
    const steps = fc.array(fc.tuple(fc.nat(127), fc.boolean(), fc.option(fc.string(), { nil: undefined, freq: 2 })), {
      minLength: 50,
    });
    fc.assert(
      fc.property(someWeights, steps, (numbers, sequence) => {
        const [from, unobserved] = [make(numbers), make(numbers)];
        for (const [mask, ok, key] of sequence) {
          const allowed = (name) => Boolean(mask & (1 << Number(name.slice(1))));
          const open = named(numbers).filter(({ name, weight }) => weight > 0 && allowed(name));
          const foretold = from.peek(allowed, key);
          const total = [...from.shares(allowed).values()].reduce((a, b) => a + b, 0);
          const name = from.pick(allowed, key);
          expect(total).toBeCloseTo(open.length > 0 ? 1 : 0);
          expect(open.length > 0 ? open.map((one) => one.name) : [undefined]).toContain(name);
          if (foretold !== undefined || open.length === 1) expect(name).toBe(foretold);
          expect(unobserved.pick(allowed, key)).toBe(name);
          for (const each of [from, unobserved]) each.report(name, ok);
        }
      }),
      { seed, numRuns: 30 },
    );
  });

  it("states the shares that it gives", () => {
    const from = make([3, 1, 4, 2, 5, 0]);
    const stated = [...from.shares(except("p4"))].filter(([, share]) => share > 0);
    expectShares(
      picks(from, 30_000, except("p4")),
      Object.fromEntries(stated.map(([name, share]) => [name, 100 * share])),
    );
  });
});
