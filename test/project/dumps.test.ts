import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { schemaState } from "verimux";
import { describe, expect, it } from "vitest";
import { KEYED, MOBILE_3, NOW, PERSON, SECRET, view } from "../fixtures/dumps/view.mjs";
import { DATABASES, freshDatabase } from "../support/databases.js";
import { eventually, inbox, openVerifier, outcomes, stub } from "../support/verifier.js";

const FOLDER = join(import.meta.dirname, "../fixtures/dumps");
const read = (file) => readFileSync(join(FOLDER, file), "utf8");

describe.each(DATABASES)("stored dumps of %s", (kind) => {
  const dumps = readdirSync(FOLDER).filter((file) => file.startsWith(kind) && file.endsWith(".sql"));

  it("include the latest schema version", async () => {
    const { latest } = await schemaState({ database: (await freshDatabase(kind)).url });
    expect(dumps).toContain(`${kind}-${latest}.sql`);
  });

  it.each(dumps)("%s opens whole, and carries on where it stopped", async (dump) => {
    const database = await freshDatabase(kind);
    // MariaDB dumps a default without the brackets that Oracle's MySQL needs.
    await database.sql(
      `-- ${dump}\n${read(dump).replaceAll("DEFAULT utc_timestamp(3)", "DEFAULT (utc_timestamp(3))")}`,
    );
    const stored = JSON.parse(read(dump.replace(".sql", ".json")));
    expect(await view(database.url)).toMatchObject(stored);

    const [ops, late] = [inbox(), inbox()];
    const options = {
      providers: { A: stub(), B: stub() },
      channels: { ops, late },
      secret: SECRET,
      now: () => NOW,
      jobs: false,
    };
    const verifier = await openVerifier(database, options);
    expect(await verifier.verify({ source: "cached", ...PERSON })).toMatchObject({ outcome: "mismatch", cached: true });
    expect(await outcomes(5, () => verifier.verify({ source: "结算", ...PERSON }))).toEqual({
      match: 3,
      QUOTA_EXCEEDED: 2,
    });
    expect((await verifier.usage.provider("B")).total.used).toBe(104);
    // Version 2 also stored a call with a subject and an idempotency key.
    expect(await verifier.usage.ledger()).toHaveLength(stored.calls ? 11 : 10);
    if (stored.calls) {
      expect(await verifier.calls.list({ subject: KEYED.subject })).toMatchObject([{ outcome: "mismatch" }]);
      expect(await verifier.verify({ source: "guarded", ...MOBILE_3 }, KEYED)).toMatchObject({ replayed: true });
    }
    expect(await verifier.sources.set("broken", { open: true })).toMatchObject({
      weights: "B:1",
      issues: [{ field: "weights" }],
    });
    // The one channel has had the stored alerts, and the other is still owed them.
    await eventually(() =>
      expect(late.alerts.map(({ id }) => id)).toEqual(expect.arrayContaining(stored.alerts.map(({ id }) => id))),
    );
    await eventually(() => expect(ops.alerts.map(({ type }) => type)).toContain("exhausted"));
    expect(ops.alerts.map(({ type }) => type)).not.toContain("threshold");
  });
});
