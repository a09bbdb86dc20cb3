import { balanceWeights, createPicker, STRATEGIES } from "verimux/selection";

/** A seeded generator, so that every run places the same way. */
export function seeded(seed) {
  let state = seed;
  return () => {
    state = (state + 0x9e3779b9) | 0;
    const once = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    const twice = Math.imul(once ^ (once >>> 15), 0x735a2d97);
    return ((twice ^ (twice >>> 15)) >>> 0) / 2 ** 32;
  };
}

/** Skewed loads, each with a new empty target. */
export const SCENARIOS = [
  [500, 300, 200, 0],
  [5000, 3000, 2000, 0],
  [9000, 500, 500, 0],
  [4000, 3900, 3500, 3000, 2500, 1000, 400, 0],
];

const SPREAD = 0.02;
const PLACEMENTS_PER_RECOMPUTE = 50;
const GIVE_UP = 2_000_000;

/** The gap between the fullest and the emptiest, as a fraction of the mean. */
const spread = (loads) => ((Math.max(...loads) - Math.min(...loads)) * loads.length) / loads.reduce((a, b) => a + b);

function placeUntilLevel(start, choose) {
  const loads = [...start];
  let placed = 0;
  while (spread(loads) > SPREAD && placed < GIVE_UP) loads[choose(loads, placed++)]++;
  return placed;
}

/** The placements, made at random by the weights, until the spread is 2%. */
export function placementsNeeded(start, method, seed) {
  const random = seeded(seed);
  let picker;
  return placeUntilLevel(start, (loads, placed) => {
    if (placed % PLACEMENTS_PER_RECOMPUTE === 0)
      picker = createPicker(balanceWeights({ ...loads }, { method }), { random });
    return picker.pick();
  });
}

/** No method beats always placing on the emptiest. */
export const fewestPossible = (start) => placeUntilLevel(start, (loads) => loads.indexOf(Math.min(...loads)));

function levelling() {
  const median = (start, method) =>
    [1, 2, 3, 4, 5].map((seed) => placementsNeeded(start, method, seed)).sort((a, b) => a - b)[2];
  return SCENARIOS.map((start) => {
    const [fewest, fill, mirror] = [fewestPossible(start), median(start, "fill"), median(start, "mirror")];
    const ratios = { "fill/fewest": +(fill / fewest).toFixed(3), "fill/mirror": +(fill / mirror).toFixed(3) };
    return [start.join("/"), { fewest, fill, mirror, ...ratios }];
  });
}

function picksPerSecond(strategy, count, scale) {
  const each = (value) => Object.fromEntries(Array.from({ length: count }, (_, i) => [`p${i}`, value(i)]));
  const measures = each((i) => 10 + ((i * 7919 + 5) % count));
  const sticky = strategy === "stickyKey";
  const options = sticky ? {} : { strategy, prices: measures, latenciesMs: measures };
  const picker = createPicker(
    each((i) => (1 + (i % 9)) * scale + i),
    options,
  );
  const keys = Array.from({ length: 500 }, (_, i) => (sticky ? { stickyKey: `user-${i}` } : undefined));
  const rate = (ms) => {
    const start = performance.now();
    let picks = 0;
    for (; performance.now() - start < ms; picks += keys.length) for (const key of keys) picker.pick(key);
    return (picks / (performance.now() - start)) * 1000;
  };
  rate(40);
  return Number(Math.max(rate(40), rate(40)).toPrecision(3));
}

function picking() {
  return [...STRATEGIES, "stickyKey"].map((strategy) => [
    strategy,
    {
      "3, small": picksPerSecond(strategy, 3, 10),
      "3, huge": picksPerSecond(strategy, 3, 1e11),
      "1,000, small": picksPerSecond(strategy, 1000, 10),
      "1,000, huge": picksPerSecond(strategy, 1000, 1e11),
    },
  ]);
}

export default async function run() {
  console.log("Picks per second, by the number of providers and the size of their weights (tens, or 10^11)");
  console.table(Object.fromEntries(picking()));
  console.log(
    `Placements to reach a 2% spread: weights recomputed every ${PLACEMENTS_PER_RECOMPUTE}, median of 5 seeds`,
  );
  console.table(Object.fromEntries(levelling()));
}
