import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { DATABASES, SERVERS } from "../support/databases.js";
import { eventually, inbox, openVerifier, PERSON, setUp } from "../support/verifier.js";

describe.each(DATABASES)("a serverless process on %s", (kind) => {
  it("has sent its alerts when the call resolves", async () => {
    const sent = [];
    const slow = { send: ({ type }) => sleep(50).then(() => sent.push(type)) };
    const source = { dailyLimit: 2, warnThreshold: 50 };
    const { verify } = await setUp(kind, { source, serverless: true, channels: { slow } });
    await verify();
    expect(sent).toEqual(["threshold"]);
    await verify();
    expect(sent).toEqual(["threshold", "exhausted"]);
  });
});

it.runIf(SERVERS.includes("postgresql"))(
  "starts and serves on a read-only database, and delivers once it can write",
  async () => {
    const { verifier, database, A, B } = await setUp("postgresql", { channels: {} });
    await verifier.close();
    await database.sql("UPDATE verimux_source SET weights = 'A:oops'");
    const name = new URL(database.url).pathname.slice(1);
    await database.sql(`ALTER DATABASE ${name} SET default_transaction_read_only = on`);
    const ops = inbox();
    const reader = await openVerifier(database, { providers: { A, B }, channels: { ops } });
    expect(await reader.verify({ source: "shop", ...PERSON })).toMatchObject({ outcome: "match" });
    expect(await reader.alerts.list()).toEqual([]);
    await database.sql(`BEGIN READ WRITE; ALTER DATABASE ${name} RESET default_transaction_read_only; COMMIT`);
    await eventually(() => expect(ops.alerts).toMatchObject([{ type: "config_invalid" }]));
  },
);
