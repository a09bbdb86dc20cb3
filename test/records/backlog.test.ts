import { migrate } from "verimux";
import { expect, it, onTestFinished } from "vitest";
import { newRequestId, Records } from "../../src/records/records.js";
import { Database } from "../../src/store/database.js";
import { freshDatabase } from "../support/databases.js";
import { recordingLogger } from "../support/verifier.js";

async function setUp() {
  const { url, sql } = await freshDatabase();
  await migrate({ database: url });
  const database = await Database.from(url);
  const logger = recordingLogger();
  const records = new Records({ database, config: { rows: { source: new Map() }, onRow() {} }, now: Date.now, logger });
  onTestFinished(() => {
    records.stop();
    return database.close();
  });
  const shared = { source: { name: "shop", fields: { timeZone: "Asia/Shanghai" } }, product: { name: "id_2" } };
  const addCalls = (count) => {
    for (let index = 0; index < count; index++) {
      const at = Date.now();
      const end = { result: "ok", outcome: "match", provider: "A", cached: true, durationMs: 1 };
      records.addCall({ ...shared, at, requestId: newRequestId(at) }, end);
    }
  };
  const stored = async () => (await sql("SELECT count(*) n FROM verimux_call"))[0].n;
  return { records, sql, logger, addCalls, stored };
}

it("drops no row while the database works, and holds new calls until it is no longer far behind", async () => {
  const { records, logger, addCalls, stored } = await setUp();
  addCalls(160_000);
  await records.catchUp();
  expect(await stored()).toBeGreaterThanOrEqual(100_000);

  await records.drain();
  expect(await stored()).toBe(160_000);
  expect(logger.lines).toEqual([]);
});

it("through an outage holds no call, and bounds the rows but not the sums", async () => {
  const { records, sql, logger, addCalls, stored } = await setUp();
  await sql("ALTER TABLE verimux_call RENAME TO away");
  addCalls(1);
  await records.flush();
  addCalls(159_999);
  await records.flush();
  expect(records.catchUp()).toBeUndefined();

  await sql("ALTER TABLE away RENAME TO verimux_call");
  await records.drain();
  const { dropped } = logger.lines.find(({ fields }) => fields.dropped).fields;
  expect(dropped).toBeGreaterThan(40_000);
  expect((await stored()) + dropped).toBe(160_000);
  expect(await records.calls.report({ by: [] })).toMatchObject([{ calls: 160_000 }]);
});
