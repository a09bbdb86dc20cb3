import { describe, expect, it, onTestFinished } from "vitest";
import { AlertRecorder } from "../../src/alerts/recorder.js";
import { Emitter } from "../../src/events.js";
import { DEFAULTS } from "../../src/fields/rows.js";
import { raise } from "../../src/health/reporting/provider-alerts.js";
import { Database } from "../../src/store/database.js";
import { migrateSchema } from "../../src/store/migrate.js";
import { DATABASES, freshDatabase } from "../support/databases.js";
import { recordingLogger } from "../support/verifier.js";

async function recording(kind) {
  const { url, sql } = await freshDatabase(kind);
  const database = await Database.from(url);
  await migrateSchema(database, "apply");
  const logger = recordingLogger();
  const recorder = new AlertRecorder({ database, now: Date.now, logger, events: new Emitter(logger), language: "en" });
  onTestFinished(() => {
    recorder.stop();
    return database.close();
  });
  return {
    see(type, reason, version = "row") {
      raise(recorder, { type, reason }, { entry: { name: "A", fields: DEFAULTS.provider }, product: "id_2", version });
      return recorder.flush();
    },
    async pass(ms) {
      await sql(`UPDATE verimux_alert SET recorded_at = recorded_at - ${ms}`);
      await recorder.flush();
    },
    told: () => logger.lines.map(({ fields }) => fields.alert.type.replace("provider_", "")),
  };
}

describe.each(DATABASES)("episodes on %s", (kind) => {
  it("sends no flood for a flapping vendor, but tells later if it stays down", async () => {
    const { see, pass, told } = await recording(kind);
    for (let flap = 0; flap < 10; flap++) {
      await see("down", "failing");
      await see("recovered");
    }
    await see("down", "hanging");
    expect(told()).toEqual(["down", "recovered", "down", "recovered"]);
    await pass(601_000);
    expect(told().slice(4)).toEqual(["down"]);
  });

  it("tells again of an empty account only after an edit, a recovery or a day", async () => {
    const { see, pass, told } = await recording(kind);
    const parkTwice = async (text) => {
      await see("parked", "out_of_credit", text);
      await see("parked", "out_of_credit", text);
    };
    await parkTwice("row");
    await parkTwice("edited");
    await see("recovered");
    await parkTwice("edited");
    await pass(86_401_000);
    await parkTwice("edited");
    expect(told()).toEqual(["account", "account", "recovered", "account", "account"]);
  });
});
