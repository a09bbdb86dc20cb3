import fc from "fast-check";
import { expect, it } from "vitest";
import { Histogram } from "../../src/records/histogram.js";

it("gives percentiles within 3%, also after being stored in parts and joined", () => {
  const durations = fc.array(
    fc.integer({ min: 0, max: 600_000 }).map((ms) => ms >> (ms % 16)),
    { minLength: 1, maxLength: 300 },
  );
  const property = fc.property(durations, (all) => {
    const parts = [new Histogram(), new Histogram(), new Histogram()];
    for (const [index, durationMs] of all.entries()) parts[index % 3].add(durationMs);
    const joined = new Histogram();
    expect(joined.addText(parts.join(" "))).toBe(all.length);
    const found = joined.percentiles();
    const sorted = all.toSorted((a, b) => a - b);
    for (const percent of [50, 95, 99]) {
      const exact = sorted[Math.ceil((all.length * percent) / 100) - 1];
      expect(Math.abs(found[`p${percent}`] - exact)).toBeLessThanOrEqual(Math.ceil(0.03 * exact));
    }
  });
  fc.assert(property, { seed: 3 });
});
