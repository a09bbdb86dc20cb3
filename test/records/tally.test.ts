import fc from "fast-check";
import { expect, it } from "vitest";
import { Tally } from "../../src/records/tally.js";

it("gives percentiles within 3%, also after being stored in parts and joined", () => {
  const durations = fc.array(
    fc.integer({ min: 0, max: 600_000 }).map((ms) => ms >> (ms % 16)),
    { minLength: 1, maxLength: 300 },
  );
  const property = fc.property(durations, (all) => {
    const parts = [new Tally(), new Tally(), new Tally()];
    for (const [index, durationMs] of all.entries())
      parts[index % 3].count({ result: "ok", billed: "yes", durationMs });
    const latency = parts.map((part) => part.plus().latency).join(" ");
    const found = new Tally().add({ calls: 0, billed: 0, maybeBilled: 0, failures: 0, latency }).percentiles();
    const sorted = all.toSorted((a, b) => a - b);
    for (const percent of [50, 95, 99]) {
      const exact = sorted[Math.ceil((all.length * percent) / 100) - 1];
      expect(Math.abs(found[`p${percent}`] - exact)).toBeLessThanOrEqual(Math.ceil(0.03 * exact));
    }
  });
  fc.assert(property, { seed: 3 });
});
