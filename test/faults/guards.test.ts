import { describe, expect, test } from "vitest";
import { DATABASES, describeServers, freshDatabase } from "../support/databases.js";
import { arrange, sharedWorkers, times, totalEnds } from "../support/processes.js";
import { startProxy } from "../support/proxy.js";
import { eventually } from "../support/verifier.js";

const options = { secret: "a secret of thirty-two characters" };
const TYPED = [
  "11010519491231002X",
  "11010519491231002x",
  " 110105 19491231 002X ",
  "１１０１０５１９４９１２３１００２Ｘ",
];
const four = sharedWorkers(4);

describe.each(DATABASES)("four processes on %s", (kind) => {
  test("send 5 of 40 calls about one person, however the number is typed, and store only HMACs", async () => {
    const database = await freshDatabase(kind);
    const { vendors, used } = await arrange(database, { sources: { shop: { weights: "A:1", personLimit: "5/day" } } });
    const workers = await four.openAll(database.url, { vendors, options });
    await times(4, (index) => workers[index].call({ count: 1, input: { idNumber: "440524188001010014" } }));
    const ends = await times(4, (index) =>
      workers[index].call({ count: 10, atOnce: 10, input: { idNumber: TYPED[index] } }),
    );
    expect(totalEnds(ends)).toEqual({ match: 5, RATE_LIMITED: 35 });
    expect([vendors.A.hits, await used("source", "shop")]).toEqual([9, 9]);
    expect((await database.sql("SELECT id FROM verimux_guard")).map(({ id }) => id).join()).not.toMatch(/19491231/);
  });

  test("buy exactly 142 calls at 0.07 with a budget of 10", async () => {
    const database = await freshDatabase(kind);
    const { vendors, admin } = await arrange(database, {
      providers: { A: { unitPrice: "0.07" } },
      sources: { shop: { weights: "A:1", monthlyBudget: "10" } },
    });
    const workers = await four.openAll(database.url, { vendors });
    const ends = await times(4, (index) => workers[index].call({ count: 50, atOnce: 4 }));
    expect(totalEnds(ends)).toEqual({ match: 142, QUOTA_EXCEEDED: 58 });
    await times(4, (index) => workers[index].close());
    expect((await admin.usage.source("shop")).budget).toMatchObject({ used: "9.94", held: "0", limit: "10" });
    await eventually(async () =>
      expect(await admin.alerts.list()).toMatchObject([
        { type: "exhausted", unit: "money", used: 9.94, limit: 10 },
        { type: "threshold", unit: "money" },
      ]),
    );
  });
});

describeServers("with %s away", (kind) => {
  test("each process counts a subject alone, and one that it has seen refused stays so", async () => {
    const database = await freshDatabase(kind);
    const { vendors } = await arrange(database, { sources: { shop: { weights: "A:1", subjectLimit: "3/day" } } });
    const proxy = await startProxy(database.url);
    const worker = await four.open(0, proxy.url, { vendors, options });
    expect((await worker.call({ count: 4, options: { subject: "u0" } })).ends).toEqual({ match: 3, RATE_LIMITED: 1 });
    proxy.refuse();
    expect((await worker.call({ count: 2, options: { subject: "u0" } })).ends).toEqual({ RATE_LIMITED: 2 });
    expect((await worker.call({ count: 5, options: { subject: "u1" } })).ends).toEqual({ match: 3, RATE_LIMITED: 2 });
    await proxy.heal();
  });
});
