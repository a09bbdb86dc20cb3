import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, statSync, symlinkSync } from "node:fs";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { parse } from "csv-parse/sync";
import { ProviderError } from "verimux";
import { describe, expect, test } from "vitest";
import { DATABASES, freshDatabase } from "../support/databases.js";
import { eventually, openVerifier, PERSON, stub } from "../support/verifier.js";
import { calling, finished, operated, PACKAGE, workplace } from "./support.js";

describe("setting up", () => {
  test("help loads neither the library nor a file reader, and wrong usage exits with 2", async () => {
    const { run } = workplace({ NODE_DEBUG: "esm" });
    const help = await run("--help");
    expect(help.code).toBe(0);
    expect(help.out).toContain("Exit codes");
    expect(help.err).toContain("commander");
    expect(help.err).not.toMatch(/zod|prisma|csv-parse|hucre/);
    expect(await workplace().run("sorces")).toMatchObject({ code: 2, err: expect.stringContaining("sources?") });
  });

  test("a mistyped path creates no database", async () => {
    const { run, folder } = workplace({ VERIMUX_DATABASE_URL: "file:./typo.db" });
    for (const args of [["sources", "list"], ["providers", "close", "A"], ["migrate", "--check"], ["doctor"]]) {
      const { code, out, err } = await run(...args);
      expect([code, out + err]).toEqual([1, expect.stringMatching(/no database at .*typo\.db/)]);
    }
    expect((await run("migrate", "--sql")).out).toContain("CREATE TABLE");
    expect(readdirSync(folder)).toEqual([]);
  });

  test("init writes a configuration that loads, reads .env, and overwrites nothing", async () => {
    const { run, path, read, write } = workplace();
    mkdirSync(path("node_modules"));
    symlinkSync(fileURLToPath(new URL("../..", import.meta.url)), path("node_modules/verimux"));
    const made = await run("init", "--database", "file:./own.db");
    expect([made.code, made.out]).toEqual([0, expect.stringMatching(/npx verimux doctor.*npx verimux sources/s)]);
    expect(statSync(path(".env")).mode & 0o077).toBe(0);
    write(".env", read(".env").replace(/(TENCENT_\w+=)/g, "$1example"));
    expect((await run("init", "--json")).json.files.map(({ created }) => created)).toEqual([false, false]);
    const { code, out } = await run("doctor");
    expect(code).toBe(0);
    expect(out).toMatch(/ok +database .*own\.db/);
    expect(out).toMatch(/ok +adapters +A /);
  });

  test.each(DATABASES)("on %s, only migrate makes the tables", async (kind) => {
    const { url } = await freshDatabase(kind);
    const { run } = workplace({ VERIMUX_DATABASE_URL: url });
    expect(await run("usage")).toMatchObject({ code: 1, err: expect.stringContaining("verimux migrate") });
    const { version, latest } = (await run("migrate", "--json")).json;
    expect(version).toBe(latest);
    expect((await run("usage", "--json")).json).toEqual({ sources: [], providers: [], offers: [] });
  });

  test("doctor fails on an invalid row, a source with no provider and a missing adapter", async () => {
    const { run, admin, database } = await calling({ weights: "A:1,B:1" });
    await admin.providers.set("C", { open: false });
    await admin.sources.set("alone", { weights: "C:1" });
    await database.sql("UPDATE verimux_source SET time_zone = 'Mars' WHERE name = 'shop'");
    const { code, json } = await run("doctor", "--json");
    expect(code).toBe(1);
    expect(json.checks.filter(({ status }) => status === "fail").map(({ message }) => message)).toEqual([
      expect.stringContaining('"shop" has an invalid time_zone'),
      "Open, but with no open provider: alone",
      "Sources name providers that have no adapter: B",
    ]);
  });

  test("a broken configuration file or URL gives one line, with no password", async () => {
    const { run, write } = await operated();
    write("verimux.config.mjs", "export default {");
    expect((await run("alerts", "test")).err).toMatch(/^verimux: Cannot load verimux.config.mjs: .*\n$/);
    const { code, out, err } = await run("jobs", "--json", "--database", "mysql://me:pass/word@localhost/db");
    expect([code, JSON.parse(out).error.code]).toEqual([1, "INVALID_CONFIG"]);
    expect(out + err).not.toMatch(/pass\/word|\n +at /);
  });
});

describe("rows", () => {
  test("set, show, close, history and remove", async () => {
    const { run, admin } = await operated();
    const limits = ["--daily-limit", "10,000", "--warn-threshold", "90%"];
    await run("sources", "set", "shop", "--weights", "A:1", ...limits, "--contact-name", "王工");
    const { json: shown } = await run("sources", "show", "shop", "--json");
    expect(shown).toMatchObject({ dailyLimit: 10_000, warnThreshold: 90, contactName: "王工" });
    const cleared = await run("sources", "set", "shop", "--daily-limit", "none", "--contact-name", "", "--by", "li");
    expect(cleared.out).toContain("daily_limit: 10,000 -> none");
    expect(await admin.sources.get("shop")).toMatchObject({ dailyLimit: null, contactName: null, warnThreshold: 90 });
    const stale = await run("sources", "set", "shop", "--open", "no", "--if-version", shown.version, "--json");
    expect(stale.json.error.code).toBe("CONFLICT");
    expect((await run("providers", "close", "A")).err).toContain("No open provider is left for 1 source: shop");
    expect((await run("providers", "remove", "A")).err).toContain("still named by");
    expect((await run("sources", "remove", "shop")).code).toBe(0);
    expect((await run("sources", "history", "shop")).out).toMatch(
      /remove.*\n.*update +li +daily_limit: 10,000 -> none/,
    );
  });

  test("a slip in a name or a value changes nothing", async () => {
    const { run, admin } = await operated();
    await admin.sources.set("checkout", { weights: "A:1" });
    expect(await run("providers", "close", "a")).toMatchObject({ code: 1, err: expect.stringContaining('mean "A"?') });
    expect((await run("sources", "set", "chekout", "--open", "no")).err).toContain('Did you mean "checkout"?');
    expect((await run("explain", "checkout", "--product", "card3")).err).toContain('did you mean "card_3"?');
    expect((await run("calls", "--result", "quota_exceeded")).err).toContain('did you mean "QUOTA_EXCEEDED"?');
    expect((await run("calls", "--outcome", "Match")).err).toContain('did you mean "match"?');
    expect((await run("sources", "set", "checkout", "--daily-limit=-1")).err).toContain("--daily-limit: must be");
    expect(await admin.providers.list()).toHaveLength(2);
    expect(await admin.sources.history()).toHaveLength(1);
  });

  test("row text cannot drive the terminal", async () => {
    const { run, database } = await operated();
    const name = "x\u001b[2J\u009b\u202e";
    await database.sql(`INSERT INTO verimux_source (name, weights) VALUES ('${name}', 'A:1')`);
    const [table, json] = [await run("sources", "list"), await run("sources", "list", "--json")];
    expect(table.out).toContain("x\\u001b[2J\\u009b\\u202e");
    expect(json.json[0].name).toBe(name);
    expect((table.out + table.err + json.out).replaceAll("\n", "")).not.toMatch(/[\p{Cc}\p{Cf}]/u);
  });

  test("a closed pipe is no error", async () => {
    const { start } = await operated();
    const child = start("providers", "export");
    child.stdout.destroy();
    expect(await Promise.all([text(child.stderr), once(child, "close")])).toEqual(["", [0, null]]);
  });
});

describe("watching", () => {
  test("usage, adjust, report, explain and jobs show what another process did", async () => {
    const { run, admin, database } = await operated();
    await admin.providers.setMany([
      { name: "A", unitPrice: "0.1" },
      { name: "B", open: false },
    ]);
    await admin.sources.set("=shop", { weights: "A:1,B:3", dailyLimit: 10 });
    const verifier = await openVerifier(database, { providers: { A: stub() } });
    verifier.jobs.define("nightly", { everyMs: 3_600_000 }, () => {});
    for (let call = 0; call < 3; call++) await verifier.verify({ source: "=shop", ...PERSON });
    await verifier.usage.ledger();

    expect((await run("usage")).out).toContain("3 of 10 (30%)");
    expect((await run("report", "--by", "source", "--csv")).out).toContain("\n'=shop,3,3,0,0,0.3,0,");
    expect((await run("report", "--by", "none", "--json")).json).toMatchObject([{ calls: 3, cost: "0.3" }]);
    expect((await run("usage", "adjust", "source", "=shop", "--delta", "-2")).out).toContain("3 -> 1");
    expect((await run("usage", "--source", "=shop", "--json")).json.day.used).toBe(1);
    expect((await run("explain", "=shop")).out).toMatch(/A +primary +1 +100%.*\nB +primary +3 +0% +closed/);
    await eventually(async () => expect((await admin.jobs.status()).jobs).toHaveLength(1));
    expect((await run("jobs")).out).toMatch(new RegExp(`${process.pid}.*nightly +every hour`, "s"));
  });

  test("calls are found by subject, and counted by result and outcome", async () => {
    const secret = "s".repeat(32);
    const { run, admin, vendor } = await calling({ dailyLimit: 2 }, `secret: "${secret}"`);
    await admin.offers.set("A", "id_2", { unitPrice: "0.3" });
    vendor.knows([PERSON]);
    for (const name of ["张三", "李四", "王五"]) {
      await run("verify", "--source", "shop", "--name", name, "--id-number", PERSON.idNumber, "--subject", `u-${name}`);
    }
    const { json } = await run("calls", "--subject", "u-李四", "--json");
    expect(json).toMatchObject([{ result: "ok", outcome: "mismatch", provider: "A" }]);
    expect((await run("calls", "--before", json[0].requestId)).out).toMatch(/^AT .*\n.* ok +match +A .*A:ok\n$/);
    expect(
      (await run("calls", "--result", "QUOTA_EXCEEDED", "--from", "2020-01-01 09:00", "--json")).json,
    ).toHaveLength(1);
    const [counts] = parse((await run("calls", "report", "--by", "product", "--csv")).out, { columns: true });
    expect(counts).toMatchObject({
      product: "id_2",
      calls: "3",
      ok: "2",
      QUOTA_EXCEEDED: "1",
      mismatch: "1",
      cost: "0.6",
    });
    expect((await run("report", "--by", "product", "--csv")).out).toContain("\nid_2,2,2,0,0,0.6,");
  });

  test("agreement shows what shadows found", async () => {
    const { run, admin, database } = await operated();
    await admin.sources.set("shop", { weights: "A:1", shadow: "B:100" });
    const B = { call: async () => ({ outcome: "mismatch" }) };
    const verifier = await openVerifier(database, { providers: { A: stub(), B } });
    await verifier.verify({ source: "shop", ...PERSON });
    await verifier.close();
    expect((await run("calls", "agreement", "--csv")).out).toContain("\nA,B,id_2,0,1,0%\n");
  });

  test("status and explain show what another process has learnt, and the exit code says how bad it is", async () => {
    const { run, admin, database } = await operated();
    await admin.sources.set("shop", { weights: "A:1,B:1", strategy: "round-robin" });
    expect(await run("status")).toMatchObject({ code: 0, out: expect.stringMatching(/^ok\n/) });
    const A = { call: () => Promise.reject(new ProviderError("out_of_credit")) };
    const verifier = await openVerifier(database, { providers: { A, B: stub() } });
    await eventually(async () => {
      await verifier.verify({ source: "shop", ...PERSON });
      expect((await admin.status()).state).toBe("degraded");
    }, 20_000);
    const { code, out } = await run("status");
    expect([code, out]).toEqual([6, expect.stringMatching(/shop +degraded +out_of_credit +A .*\nA +id_2 +parked/s)]);
    expect((await run("explain", "shop")).out).toMatch(/A +primary +1 +0% +parked/);
    await admin.providers.set("B", { open: false });
    expect(await run("status", "--json")).toMatchObject({ code: 7, json: { state: "down" } });
  });

  test("units that a killed process held are shown, and released once they are stranded", async () => {
    const { run, write, path, admin, database } = await operated();
    await admin.sources.set("shop", { weights: "A:1", dailyLimit: 100_000 });
    write(
      "crash.mjs",
      `import { createVerifier } from "${PACKAGE}";
      const providers = { A: { call: async () => ({ outcome: "match" }) } };
      const verifier = await createVerifier({ database: "${database.url}", providers });
      do await verifier.verify(${JSON.stringify({ source: "shop", ...PERSON })});
      while ((await verifier.usage.source("shop")).day.held === 0);
      process.kill(process.pid, "SIGKILL");`,
    );
    await finished(spawn(process.execPath, [path("crash.mjs")]));
    const { held } = (await admin.usage.source("shop")).day;
    expect(held).toBeGreaterThan(0);
    expect((await run("usage")).out).toMatch(/of 100,000 \(0%\), [\d,]+ held/);
    await database.sql("UPDATE verimux_holder SET seen_at = seen_at - 600000");
    expect((await run("doctor")).out).toMatch(/warn +rows +These sources have stranded units/);
    expect((await run("usage", "release", "source", "shop", "--json")).json).toMatchObject({ released: held });
    expect((await admin.usage.source("shop")).day).toMatchObject({ held: 0, stranded: 0 });
  });

  test("usage shows budgets and offers", async () => {
    const { run, admin } = await calling({ monthlyBudget: "10" });
    await admin.offers.set("A", "id_2", { unitPrice: "0.07", totalLimit: 4 });
    await run("verify", "--source", "shop", "--name", PERSON.name, "--id-number", PERSON.idNumber);
    expect((await run("usage")).out).toMatch(/shop .* 0.07 of 10 \(0.7%\).*A:id_2 .* 1 of 4 \(25%\)/s);
    await run("usage", "adjust", "offer", "A:id_2", "--delta", "3");
    expect((await run("usage", "--provider", "A", "--product", "id_2")).out).toContain("4 of 4 (full)");
    expect((await run("offers", "get", "A", "id_2")).out).toMatch(/unit_price +0.07.*4 of 4/s);
  });

  test("doctor warns of a budget with no price", async () => {
    const { run } = await calling({ monthlyBudget: "10" });
    expect(await run("doctor")).toMatchObject({ code: 0, out: expect.stringMatching(/warn +rows .*no price/) });
  });

  test("alerts are listed, sent again and tested", async () => {
    const channels = 'channels: { good: { send() {} }, bad: { send() { throw new Error("down"); } } }';
    const { run, admin } = await calling({ dailyLimit: 1, warnThreshold: null }, channels);
    await run("verify", "--source", "shop", "--name", PERSON.name, "--id-number", PERSON.idNumber);
    const [{ id }] = await admin.alerts.list();
    expect((await run("alerts", "--source", "shop")).out).toContain(`exhausted  ${id}`);
    expect((await run("alerts", "retry", id, "good", "--json")).json).toEqual(["good"]);
    expect((await admin.alerts.list())[0].deliveries).toContainEqual(
      expect.objectContaining({ channel: "good", state: "pending" }),
    );
    const { code, out } = await run("alerts", "test");
    expect([code, out]).toEqual([1, expect.stringMatching(/good +sent\nbad +failed/)]);
  });

  test("console serves until Ctrl-C", async () => {
    const { start } = await operated();
    const child = start("console", "--port", "0");
    const [url] = await once(createInterface(child.stdout), "line");
    expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/#token=./);
    expect((await fetch(new URL("api/overview", url))).status).toBe(401);
    child.kill("SIGINT");
    expect(await once(child, "exit")).toEqual([0, null]);
  });
});
