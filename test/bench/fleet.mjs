// Forty verifiers, each standing for a process, at 5 calls a second each on a PostgreSQL that counts in 10 ms.
import { setTimeout as sleep } from "node:timers/promises";
import { createVerifier } from "verimux";
import { runSql } from "../support/sql.mjs";
import {
  DATABASES,
  figure,
  INSTANT,
  LIMIT,
  limitedVerifier,
  median,
  PERSON,
  printTable,
  SILENT,
  scoped,
  scratchDatabase,
  steadily,
} from "./support.mjs";

const [PROCESSES, PER_SECOND, SOURCES, SMALL_LIMIT] = [40, 5, 1000, 3000];

/** Each counting commit updates its holder, and then sleeps with its locks held. It needs no superuser. */
const SLOW_COMMIT = `
  CREATE FUNCTION slow_commit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(0.01); RETURN NULL; END $$;
  CREATE CONSTRAINT TRIGGER slow_commit AFTER UPDATE ON verimux_holder INITIALLY DEFERRED
  FOR EACH ROW EXECUTE FUNCTION slow_commit()`;

export default function run() {
  if (!DATABASES.includes("postgresql")) return undefined;
  return scoped(async (defer) => {
    const url = await scratchDatabase("postgresql", defer);
    // A stock server allows 100 connections.
    const database = `${url}&connection_limit=2`;
    const first = await limitedVerifier(database, defer, { logger: SILENT });
    const limited = (name, dailyLimit) => ({ name, weights: "A:30,B:90,C:60", dailyLimit });
    const cold = Array.from({ length: SOURCES }, (_, index) => limited(`s${index}`, LIMIT));
    await first.sources.setMany([...cold, limited("small", SMALL_LIMIT)]);
    await runSql(url, SLOW_COMMIT);
    const fleet = [first];
    defer(() => Promise.all(fleet.map((verifier) => verifier.close())));
    while (fleet.length < PROCESSES) fleet.push(await createVerifier({ database, providers: INSTANT, logger: SILENT }));

    const rows = [];
    async function measure(label, ms, source, limit = Number.POSITIVE_INFINITY) {
      const ends = await steadily(fleet, PER_SECOND, ms, (verifier) =>
        verifier.verify({ source: source(), ...PERSON }),
      );
      const times = ends.filter(({ code }) => !code).map(({ ms }) => ms);
      const p99 = times.toSorted((a, b) => a - b)[Math.floor(0.99 * times.length)];
      const wrongly = Math.min(ends.length, limit) - times.length;
      rows.push([label, ends.length, times.length, wrongly, figure(median(times)), figure(p99)]);
      await sleep(1000);
    }
    await measure("One source, from cold", 12_000, () => "bench");
    await measure("One source, warm (median under 5)", 10_000, () => "bench");
    await measure("1,000 cold sources", 10_000, () => `s${Math.floor(Math.random() * SOURCES)}`);
    await measure(`Up to a limit of ${SMALL_LIMIT}`, 20_000, () => "small", SMALL_LIMIT);
    const head = ["", "Calls", "Sent", "Refused wrongly (0)", "Median ms", "p99 ms"];
    printTable("40 processes at 200 calls a second, 10 ms commit (targets in brackets)", head, rows);
  });
}
