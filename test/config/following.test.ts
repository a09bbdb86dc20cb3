import { readFileSync } from "node:fs";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { PauseDetector } from "../../src/config/pause.js";
import { DATABASES, freshDatabase, SERVERS } from "../support/databases.js";
import { eventually, failure, openVerifier, PERSON, setUp, stub } from "../support/verifier.js";

describe.each(DATABASES)("beside schema version 1 on %s", (kind) => {
  it("leaves its snapshots as they are, and reads its history whole", async () => {
    const database = await freshDatabase(kind);
    await database.sql(`-- dump\n${readFileSync(new URL(`../fixtures/dumps/${kind}-1.sql`, import.meta.url), "utf8")}`);
    const stored = async () => [
      await database.sql("SELECT scope, name, fields FROM verimux_snapshot ORDER BY scope, name"),
      await database.sql("SELECT id FROM verimux_alert WHERE type = 'config_invalid'"),
    ];
    const history = () => database.sql("SELECT id FROM verimux_history ORDER BY id");
    const [before, entries] = [await stored(), await history()];
    const verifier = await openVerifier(database, { providers: { A: stub(), B: stub() }, jobs: false });
    expect((await verifier.providers.history()).at(-1).after).toMatchObject({ allowancePercent: 5, channels: null });
    expect(await history()).toEqual(entries);

    // The older code rewrites a snapshot whose text is not the one that it would make.
    await verifier.sources.set("cached", { shadow: "B:5", allowancePercent: 0 });
    await verifier.close();
    expect(await stored()).toEqual(before);
  });
});

it.runIf(SERVERS.includes("postgresql"))("starts and serves on a read-only database, with a new adapter", async () => {
  const { verifier, database } = await setUp("postgresql");
  await verifier.close();
  await database.sql("UPDATE verimux_source SET weights = 'C:1'");
  const url = `${database.url}&options=${encodeURIComponent("-c default_transaction_read_only=on")}`;
  const reader = await openVerifier({ url }, { providers: { C: stub() } });
  expect((await reader.verify({ source: "shop", ...PERSON })).provider).toBe("C");
  expect(await reader.sources.history()).toMatchObject([{ action: "create" }]);
  expect((await failure(reader.sources.set("shop", { open: false }))).code).toBe("STORE_UNAVAILABLE");
});

it("records what it could not at the start, once the database takes writes", async () => {
  const { verifier, database } = await setUp("sqlite");
  await verifier.close();
  await database.sql(`UPDATE verimux_source SET weights = 'C:1';
    CREATE TRIGGER refuse BEFORE INSERT ON verimux_history BEGIN SELECT raise(ABORT, 'refused'); END`);
  const again = await openVerifier(database, { providers: { C: stub() } });
  expect((await again.verify({ source: "shop", ...PERSON })).provider).toBe("C");
  await database.sql("DROP TRIGGER refuse");
  await eventually(async () =>
    expect((await database.sql("SELECT name, changed_by FROM verimux_history ORDER BY id")).slice(-2)).toEqual([
      { name: "C", changed_by: "adapter" },
      { name: "shop", changed_by: "sql" },
    ]),
  );
});

it("reads the rows again before the first call after a pause", async () => {
  const { verify, database } = await setUp("sqlite");
  await verify();
  await database.sql("UPDATE verimux_source SET open = false");
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2100);
  expect((await failure(verify())).code).toBe("SOURCE_CLOSED");
});

it("makes calls wait after a pause, for 1 s at most, and never for an outage alone", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const read = vi.fn(() => new Promise(() => {}));
  const pauses = new PauseDetector(read);
  await vi.advanceTimersByTimeAsync(60_000);
  expect(pauses.check(performance.now())).toBeUndefined();

  const later = performance.now() + 2001;
  const waiting = pauses.check(later);
  expect(pauses.check(later + 1)).toBe(waiting);
  expect(read).toHaveBeenCalledOnce();
  await vi.waitFor(() => expect(pauses.check(later + 1000)).toBeUndefined(), { timeout: 10_000 });
});
