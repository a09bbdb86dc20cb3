import { once } from "node:events";
import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import writeWorkbook from "write-excel-file/node";
import { eventually, PERSON } from "../support/verifier.js";
import { idNumberOf, peopleCsv } from "./people.mjs";
import { calling, finished } from "./support.js";

const FILE = ["verify", "in.csv", "--source", "shop"];
const PAY = [...FILE, "--yes"];
const RESULTS = "in.results.csv";
const PERSONAL = /张三|李四|测试|110105\d{5}|1380000/;
const outcomesOf = (records) => records.map(({ outcome }) => outcome);

/** Has the vendor note whom it answers, and act when it has read the given number of checks. */
function watch(vendor, hits, act) {
  const seen = [];
  vendor.knows(({ idNumber }) => {
    if (seen.push(idNumber) === hits) act();
    return "match";
  });
  return seen;
}

describe("one person", () => {
  test("the exit code tells a match from a mismatch, and both from a failure", async () => {
    const { run, vendor } = await calling();
    const verify = (...more) => run("verify", "--source", "shop", "--id-number", PERSON.idNumber, ...more);
    vendor.knows([PERSON]);
    expect(await verify("--name", "张三")).toMatchObject({ code: 0, out: expect.stringMatching(/^match\n/) });
    expect(await verify("--name", "李四", "--json")).toMatchObject({ code: 3, json: { outcome: "mismatch" } });
    expect((await verify("--name", "张三", "--dry-run")).code).toBe(2);
    expect(vendor.hits).toBe(2);
    vendor.fail("echo");
    const failed = await verify("--name", "张三", "--json");
    expect(failed).toMatchObject({ code: 1, json: { error: { code: "ALL_FAILED" } } });
    const strays = [
      await verify("--nmae=张三"),
      await verify("张三", "李四"),
      await run("verify", "张三", "--source=x"),
    ];
    for (const { out, err } of [failed, ...strays]) expect(out + err).not.toMatch(PERSONAL);
  });
});

describe("a file", () => {
  test("is counted first, then each row gets a result or a reason, and only the results hold people", async () => {
    const { run, write, read, records, vendor, folder } = await calling();
    vendor.knows([{ ...PERSON, mobile: "13800000000" }]);
    const rows = [
      "张三;11010519491231002x;+86 138-0000-0000;=1+1",
      `李四;${PERSON.idNumber};;\u001b[2J`,
      "",
      "李四;1.10105E+17;;",
      `测试;${idNumberOf(1)};;`,
    ];
    write("in.csv", ["名单", "姓名;身份证号码;手机号;备注", ...rows].join("\r\n"));
    const asked = await run(...FILE);
    expect([asked.code, asked.err]).toEqual([2, expect.stringMatching(/3 paid calls.*--yes/s)]);
    expect((await run(...FILE, "--dry-run", "--json")).json).toMatchObject({ rows: 4, invalid: 1, toCheck: 3 });
    expect(vendor.hits).toBe(0);

    const { code, out, err } = await run(...PAY);
    expect([code, vendor.hits]).toEqual([5, 3]);
    expect(records(RESULTS)).toMatchObject([
      { row: "3", 姓名: "张三", 备注: "'=1+1", outcome: "match", provider: "A" },
      { row: "4", 备注: "\\u001b[2J", outcome: "mismatch" },
      { row: "6", outcome: "invalid", reason: expect.stringContaining("digits were lost") },
      { row: "7", outcome: "not_found" },
    ]);
    expect(readdirSync(folder).sort()).toEqual(["in.csv", RESULTS, `${RESULTS}.progress`, "verimux.config.mjs"]);
    expect(out + err + read(`${RESULTS}.progress`)).not.toMatch(PERSONAL);
  });

  test("a row that may have shifted, or has a mark for no value, is refused unpaid", async () => {
    const { run, write, records, vendor } = await calling();
    const rows = [",,财务部", ",,张三,财务部,1", ",,NULL,", ",,无,", ",,NaN,", ",-,张三,", ",,张三,", ",,张三,,"];
    write("in.csv", ["id_number,mobile,name,dept", ...rows.map((row) => PERSON.idNumber + row)].join("\n"));
    expect([(await run(...PAY)).code, vendor.hits]).toEqual([5, 2]);
    const reasons = ["has 3 cells", "has 5 cells", ...Array(3).fill("name is empty"), "mobile must be", "^$", "^$"];
    expect(records(RESULTS).map(({ reason }) => reason)).toEqual(reasons.map((it) => expect.stringMatching(it)));
  });

  test("that is a filled-in form does not show its person as headers", async () => {
    const { run, write } = await calling();
    const forms = {
      "2 other columns": `姓名,张三,身份证号,${PERSON.idNumber}`,
      "column 身份证号:": `姓名（张三）,身份证号(${PERSON.idNumber})`,
      "two columns": "姓名(张三),姓名(李四),身份证号",
    };
    for (const [shown, form] of Object.entries(forms)) {
      write("in.csv", `${form}\n部门,财务部\n`);
      const { out, err } = await run(...FILE, "--dry-run", "--json");
      expect(err).toContain(shown);
      expect(out + err).not.toMatch(PERSONAL);
    }
  });

  test("a row that a vendor refused is mended by adding it at the end", async () => {
    const { run, write, records, vendor } = await calling();
    write("in.csv", peopleCsv(1));
    vendor.fail({ body: { Response: { Result: "-3", RequestId: "r-1" } } });
    expect((await run(...PAY)).code).toBe(5);
    vendor.heal();
    write("in.csv", peopleCsv(1).replace("测试", "张三"));
    expect(await run(...PAY)).toMatchObject({ code: 1, err: expect.stringContaining("add the mended row at the end") });
    write("in.csv", `${peopleCsv(1)}张三,${idNumberOf(0)}\n`);
    await run(...PAY);
    expect([vendor.hits, outcomesOf(records(RESULTS))]).toEqual([2, ["invalid", "match"]]);
  });

  test("in a workbook, a mobile may be a number and an ID number may not", async () => {
    const { run, path, records, vendor } = await calling();
    const rows = [PERSON.idNumber, Number(idNumberOf(2))].map((idNumber) => ["张三", idNumber, 13_800_000_000]);
    await writeWorkbook([["Name", "ID Number", "Mobile"], ...rows]).toFile(path("in.xlsx"));
    await run("verify", "in.xlsx", "--source", "shop", "-y");
    expect([vendor.hits, vendor.last]).toEqual([1, { ...PERSON, mobile: "13800000000" }]);
    expect(records(RESULTS)[1].reason).toContain("digits were lost");
  });

  test("that cannot be read to its end costs nothing, and is not quoted", async () => {
    const { run, write, vendor } = await calling();
    const broken = {
      "quote.csv": [`${peopleCsv(3)}"张三"  李四,"1101051949`, "row 5 has a quote"],
      "bare.csv": [`张三,${PERSON.idNumber}\n`, "no header"],
      "late.csv": [Buffer.concat([Buffer.from(peopleCsv(3000)), Buffer.from([0xd5, 0xc5, 10])]), "--encoding"],
      "cut.json": ['[{"name": 张三}]', "not valid JSON"],
    };
    for (const [name, [content, cause]] of Object.entries(broken)) {
      const { code, err } = await run("verify", write(name, content), "--source", "shop", "-y");
      expect([code, err]).toEqual([1, expect.stringContaining(cause)]);
      expect(err).not.toMatch(PERSONAL);
    }
    expect(vendor.hits).toBe(0);
  });

  test("stops at a full quota, and goes on when there is room", async () => {
    const { run, write, records, vendor, admin } = await calling({ dailyLimit: 12 });
    write("in.csv", peopleCsv(30));
    const first = await run(...PAY, "--json");
    expect(first).toMatchObject({ code: 4, json: { match: 12, unchecked: 18 } });
    expect(first.err).toContain("room for only 12");
    expect(records(RESULTS).at(-1).reason).toContain("QUOTA_EXCEEDED");
    await admin.sources.set("shop", { dailyLimit: null });
    expect(await run(...PAY)).toMatchObject({ code: 0, err: expect.stringContaining("18 paid calls") });
    expect((await run(...FILE)).code).toBe(0);
    expect([vendor.hits, outcomesOf(records(RESULTS))]).toEqual([30, Array(30).fill("match")]);
  });

  test("after Ctrl-C, even one that arrives twice, nobody is paid for twice", async () => {
    const { run, start, write, records, vendor } = await calling();
    write("in.csv", peopleCsv(200));
    const child = start(...PAY);
    vendor.slow(100);
    const seen = watch(vendor, 10, () => child.kill("SIGINT"));
    child.stdout.resume();
    child.stderr.on("data", (text) => text.includes("Stopping") && child.kill("SIGINT"));
    expect(await once(child, "close")).toEqual([130, null]);
    expect(outcomesOf(records(RESULTS)).filter((outcome) => outcome === "match")).toHaveLength(seen.length);
    expect(seen.length).toBeLessThan(200);
    vendor.heal();
    expect((await run(...PAY)).code).toBe(0);
    expect([seen.length, new Set(seen).size]).toEqual([200, 200]);
  });

  test("one run at a time, so many calls at once, and after kill -9 only those are repeated", async () => {
    const { run, start, write, read, records, vendor } = await calling();
    write("in.csv", peopleCsv(50));
    const seen = watch(vendor, 20, () => vendor.hang());
    const child = start(...PAY, "--concurrency", "3");
    const killed = finished(child);
    await eventually(() => expect(vendor.hits).toBe(23), 20_000);
    expect((await run(...PAY)).err).toContain(`Process ${child.pid} is checking this file already`);
    expect(vendor.hits).toBe(23);
    child.kill("SIGKILL");
    await killed;
    write(`${RESULTS}.progress`, `${read(`${RESULTS}.progress`)}{"row":40,"outcome":"mism`);
    vendor.heal();
    expect((await run(...PAY)).code).toBe(0);
    expect([seen.length, new Set(seen).size]).toEqual([50, 50]);
    expect(outcomesOf(records(RESULTS))).toEqual(Array(50).fill("match"));
  });

  test("may be mended and grow, but answers never move to other people", async () => {
    const { run, write, records, vendor } = await calling();
    write("in.csv", peopleCsv(3).replace(idNumberOf(1), "123"));
    expect((await run(...PAY)).code).toBe(5);
    write("in.csv", peopleCsv(4).replaceAll(",", ";"));
    expect([(await run(...PAY)).code, vendor.hits]).toEqual([0, 4]);
    write("in.csv", peopleCsv(4).replace(idNumberOf(1), PERSON.idNumber));
    expect(await run(...PAY)).toMatchObject({ code: 1, err: expect.stringContaining("has changed") });
    expect(records(RESULTS)[1].id_number).toBe(idNumberOf(1));
    expect([(await run(...PAY, "--restart")).code, vendor.hits]).toEqual([0, 8]);
  });

  test("that is rewritten during the run stops it", async () => {
    const { run, write, vendor } = await calling();
    write("in.csv", peopleCsv(5));
    watch(vendor, 1, () => write("in.csv", peopleCsv(6)));
    expect(await run(...PAY)).toMatchObject({ code: 1, err: expect.stringContaining("changed while it was in use") });
  });

  test("never overwrites the input or a file that it did not write", async () => {
    const { run, write, read } = await calling();
    write("in.csv", peopleCsv(1));
    expect((await run(...PAY, "--out", "./in.csv", "--restart")).code).toBe(2);
    expect((await run(...PAY, "--out", write("mine.csv", "precious"))).code).toBe(1);
    expect([read("in.csv"), read("mine.csv")]).toEqual([peopleCsv(1), "precious"]);
  });

  test("does not go on through an outage, waits out a throttle, and retries failed rows", async () => {
    const { run, start, write, vendor } = await calling();
    write("in.csv", peopleCsv(40));
    vendor.fail(500);
    const { code, json } = await run(...PAY, "--concurrency", "1", "--json");
    expect([code, json]).toMatchObject([4, { failed: 20, unchecked: 20, mismatch: 0 }]);
    vendor.throttle(1);
    const resumed = finished(start(...PAY, "--json"));
    await eventually(() => expect(vendor.hits).toBeGreaterThan(20), 20_000);
    vendor.heal();
    expect(await resumed).toMatchObject({ code: 0, json: { match: 40 } });
  });
});

describe("a product", () => {
  const CARD = "6222020200112233446";
  const CARDS = [...FILE, "--product", "card_3"];

  test("takes its own columns, is estimated at its own price, and shows no card", async () => {
    const { run, write, read, records, vendor, admin } = await calling();
    await admin.providers.set("A", { unitPrice: "0.2" });
    await admin.offers.set("A", "card_3", { unitPrice: "0.45" });
    const cards = [CARD.replace(/\d{4}/g, "$& "), `="${CARD}"`, "6.22202E+18", ""];
    write(
      "in.csv",
      ["户名,身份证号,银行卡号,手机号", ...cards.map((card) => `张三,${PERSON.idNumber},${card},1`)].join("\n"),
    );
    const dry = await run(...CARDS, "--dry-run", "--json");
    expect(dry.json).toMatchObject({ toCheck: 2, products: { card_3: 2 }, estimatedCost: "0.9" });
    expect(dry.err).toMatch(/about 0.9\.\n +2 of card_3: 0.45 at A/);
    const { code, out, err } = await run(...CARDS, "-y");
    expect([code, vendor.hits]).toEqual([5, 2]);
    expect(vendor.last).toMatchObject({ ...PERSON, cardNumber: CARD });
    expect(vendor.last.mobile).toBeUndefined();
    expect(records(RESULTS)[2].reason).toContain("digits were lost");
    expect(dry.out + out + err + read(`${RESULTS}.progress`)).not.toMatch(/6222|张三/);
    expect((await run(...FILE, "--product", "card_2", "-y")).err).toContain("has changed");
  });

  test("is refused with a missing column, a card that is a number, or a slip in its name", async () => {
    const { run, write, path, vendor } = await calling();
    write("in.csv", peopleCsv(1));
    expect((await run(...CARDS, "-y")).err).toContain('Head it "card_number" or "银行卡号"');
    expect((await run(...FILE, "--product", "card3", "-y")).code).toBe(2);
    await writeWorkbook([
      ["姓名", "卡号"],
      ["张三", 4_111_111_111_111_111],
    ]).toFile(path("in.xlsx"));
    expect((await run("verify", "in.xlsx", "--source", "shop", "--product", "card_2", "-y")).code).toBe(5);
    expect(vendor.hits).toBe(0);
    const one = await run(
      "verify",
      "--source",
      "shop",
      "--product",
      "card_2",
      "--name",
      "张三",
      "--card-number",
      CARD,
      "--json",
    );
    expect(one.json).toMatchObject({ product: "card_2", provider: "A" });
  });
});
