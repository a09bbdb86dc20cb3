// On Oracle's MySQL, the driver garbles a union's column whose name is over 250 bytes. MariaDB shows only the long name.
import { expect, it, vi } from "vitest";
import { freshDatabase, SERVERS } from "../support/databases.js";
import { openVerifier, PERSON, stub } from "../support/verifier.js";

const unionColumns = vi.hoisted(() => new Set());

vi.mock("mariadb", async (original) => {
  const driver = await original();
  async function createConnection(config) {
    const connection = await driver.createConnection(config);
    const query = connection.query.bind(connection);
    connection.query = async (request, values) => {
      const rows = await query(request, values);
      if (request.sql?.includes("UNION")) for (const column of rows.meta) unionColumns.add(column.name());
      return rows;
    };
    return connection;
  }
  return { ...driver, createConnection };
});

it.runIf(SERVERS.includes("mysql"))("reads Chinese rows on mysql, through columns with short names", async () => {
  const database = await freshDatabase("mysql");
  const options = { providers: { A: stub() }, jobs: false };
  const first = await openVerifier(database, options);
  await first.sources.set("结算", { weights: "A:1", dailyLimit: 5, contactName: "王𠮷" });

  const second = await openVerifier(database, options);
  await second.verify({ source: "结算", ...PERSON });
  expect(await second.sources.get("结算")).toMatchObject({ contactName: "王𠮷" });
  expect(await second.usage.source("结算")).toMatchObject({ day: { used: 1 } });
  expect(unionColumns).toContain("scope");
  expect([...unionColumns].filter((name) => Buffer.byteLength(name) > 250)).toEqual([]);
});
