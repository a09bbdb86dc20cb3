import { readFileSync } from "node:fs";
import { parse } from "csv-parse/sync";
import { strFromU8, strToU8, unzipSync, zipSync } from "fflate";
import { ratesOf } from "verimux/fields";
import { describe, expect, test } from "vitest";
import writeWorkbook from "write-excel-file/node";
import { DATABASES } from "../support/databases.js";
import { finished, fixture, operated, workplace } from "./support.js";

const LOANS = { name: "loans", open: true, weights: "A:1,B:3", dailyLimit: 10_000, warnThreshold: 80 };
const WALLET = { name: "wallet", open: false, weights: "B:1", dailyLimit: 2500, warnThreshold: 95 };
const SOURCES = [
  { ...LOANS, contactName: "赵工", contactMobile: "13600000000" },
  { ...WALLET, contactName: "Zoë", contactMobile: "13500000000" },
];

const FILES = {
  "clean.csv": readFileSync(fixture("sources.csv")),
  "row-per-provider.csv": readFileSync(fixture("legacy.csv")),
  "pairs.csv": `source,targetSource,open,callLimit,warnThreshold,weight,name,mobile
    loans,"A,B",1,10000,80,"A：1，B：3",赵工,13600000000\nwallet,,0,2500,95,B:1,Zoë,13500000000`,
  "as-saved.CSV": `\ufeffSource;limits for "Q1"\r\n\r\n名称;OPEN;Weights;Daily Limit (calls);预警阈值;contactName;contact_mobile;\r
    loans;是;A:1,B:3;10,000;80%; 赵工 ;13600000000;\r\n;;;;;;;\r\nwallet;否;B:1;2 500;95 %;Zoë;13500000000;`,
  "rows.json": JSON.stringify({ sources: SOURCES }),
};

describe("the same sources", () => {
  test.each(Object.keys(FILES))("come from %s", async (name) => {
    const { run, write, admin } = await operated();
    expect(await run("sources", "import", write(name, FILES[name]))).toMatchObject({ code: 0, err: "" });
    expect(await admin.sources.list()).toMatchObject(SOURCES);
  });

  test("come from a workbook with percent cells and mobiles as numbers", async () => {
    const { run, path, admin } = await operated();
    const share = (value) => ({ value, format: "0%" });
    const rows = SOURCES.map((it) => Object.values({ ...it, contactMobile: Number(it.contactMobile) }));
    const data = [["Limits"], [], Object.keys(SOURCES[0]), ...rows.map((row) => row.with(4, share(row[4] / 100)))];
    await writeWorkbook([
      { sheet: "Notes", data: [["Read me"]] },
      { sheet: "Rows", data },
    ]).toFile(path("in.xlsx"));
    expect((await run("sources", "import", "in.xlsx")).code).toBe(0);
    expect(await admin.sources.list()).toMatchObject(SOURCES);

    const full = data.with(4, rows[1].with(4, 1));
    await writeWorkbook(["One", "Two"].map((sheet) => ({ sheet, data: full }))).toFile(path("two.xlsx"));
    expect((await run("sources", "import", "two.xlsx")).err).toContain('"One", "Two". Name one with --sheet');
    expect((await run("sources", "import", "two.xlsx", "--sheet", "Two")).err).toMatch(/row 5, .* 100% or 1%/);
  });
});

test("GBK is refused until it is named, and tabs keep their empty cells", async () => {
  const { run, write, admin } = await operated();
  write("gbk.txt", Buffer.from("name\tdaily_limit\tweights\tcontact_name\nloans\t\tA:1\t\xd5\xd4\xb9\xa4\n", "latin1"));
  expect(await run("sources", "import", "gbk.txt")).toMatchObject({
    code: 1,
    err: expect.stringContaining("--encoding"),
  });
  await run("sources", "import", "gbk.txt", "--encoding", "gbk");
  expect(await admin.sources.list()).toMatchObject([{ dailyLimit: null, contactName: "赵工" }]);
});

test("a dry run shows the difference; a missing column stays, and a blank cell clears unless it has a default", async () => {
  const { run, write, admin } = await operated();
  await admin.sources.setMany(SOURCES);
  write("in.csv", "name,open,daily_limit,warn_threshold,weights,owner\nwallet,,,,,me\n");
  const { out, err } = await run("sources", "import", "in.csv", "--dry-run");
  expect(out).toMatch(/^~ wallet {2}daily_limit: 2,500 -> none\nDry run.* 1 changed/);
  expect(err).toContain('unknown column: "owner"');
  expect(await admin.sources.list()).toMatchObject(SOURCES);
  await run("sources", "import", "in.csv");
  expect(await admin.sources.list()).toMatchObject([SOURCES[0], { ...SOURCES[1], dailyLimit: null }]);
});

test("every mistake has its row and column, and nothing is stored", async () => {
  const { run, write, admin } = await operated();
  const rows = ["good,A:1,5", "", "a,A:1,lots", "b,A:1,10,000", "c,A:1", ",A:1,1", "d,A30,1"];
  const { code, err, json } = await run(
    "sources",
    "import",
    write("in.csv", ["Name,Weights,Daily limit", ...rows].join("\n")),
    "--json",
  );
  expect(code).toBe(1);
  expect(err).toContain('row 4, column Daily limit: "lots" is not a number');
  expect(json.error.issues.map(({ row, column }) => [row, column])).toEqual([
    [4, "Daily limit"],
    [5, undefined],
    [6, undefined],
    [7, "Name"],
    [8, "Weights"],
  ]);
  expect(await admin.sources.list()).toEqual([]);
});

test("a total, or a name that is spelt almost like another, makes no new row", async () => {
  const { run, write, admin } = await operated();
  await admin.sources.setMany(["loans", "Old", "old"].map((name) => ({ name, weights: "A:1" })));
  const names = ["LOANS", "Old", "old", "café", "cafe\u0301", "ｌｏａｎｓ", "loans.", "lo\u200bans", "合计"];
  write("in.csv", `name,weights\n${names.map((name) => `${name},A:1\n`).join("")}`);
  const { json } = await run("sources", "import", "in.csv", "--json");
  expect(json.error.issues.map(({ row }) => row)).toEqual([2, 6, 7, 8, 9, 10]);
});

test("a formula with no result is not a blank cell, which would lift the limit", async () => {
  const { run, write } = await operated();
  const rows = [["name", "weights", "daily_limit"], ...[101, 102, 103].map((limit) => [`s${limit}`, "A:1", limit])];
  const parts = unzipSync(await writeWorkbook(rows).toBuffer());
  const sheet = "xl/worksheets/sheet1.xml";
  parts[sheet] = strToU8(
    strFromU8(parts[sheet])
      .replace(/<c r="C2".*?<\/c>/, '<c r="C2" t="e"><f>1/0</f><v>#DIV/0!</v></c>')
      .replace("<v>102</v>", "<f>2*51</f><v></v>")
      .replace("<v>103</v>", "<f>102+1</f><v>103</v>"),
  );
  const { json } = await run("sources", "import", write("in.xlsx", zipSync(parts)), "--json");
  expect(json.error.issues).toEqual([
    { row: 2, column: "daily_limit", message: '"#DIV/0!" is a formula that has no result' },
    { row: 3, column: "daily_limit", message: expect.stringContaining("no result") },
  ]);
});

test("rows of one source that disagree are refused", async () => {
  const { run, write } = await operated();
  const rows = ["a,A,10,1", "a,B,20,1", "b,A,,1", "b,A,,2", "c,A,,1", "c,Z,,1", "d,,,A:1", "d,,,A:2", "e,B,,A:1"];
  write("in.csv", ["source,targetSource,callLimit,weight", ...rows].join("\n"));
  expect((await run("sources", "import", "in.csv")).err.split("\n").slice(1, -1)).toEqual([
    '  row 3, column callLimit: "20" disagrees with "10" in row 2, for the source "a"',
    '  row 5, column weight: "A" already has a weight in row 4',
    '  row 7, column targetSource: no provider is named "Z"',
    '  row 9, column weight: "A:2" disagrees with "A:1" in row 8',
    '  row 10, column targetSource: "B" has no weight in "A:1"',
  ]);
});

test.each([
  ["name,weights,daily_limt\na,A:1,5", "Did you mean daily_limit?"],
  ["name,daily_limit,DailyLimit\na,1,2", "two columns for one field"],
  ['name,weights\na,A:1\nb,"A:1\n', "row 3 has a quote"],
  ["name,weights\n", "no rows"],
])("%j is refused with its cause", async (content, cause) => {
  const { run, write } = workplace();
  const { code, err } = await run("sources", "import", write("in.csv", content));
  expect([code, err]).toEqual([1, expect.stringContaining(cause)]);
});

test("with no providers yet it says what to do, and that works", async () => {
  const { run, write } = workplace();
  await run("migrate");
  write("in.csv", "name,weights\nloans,D:1\n");
  expect((await run("sources", "import", "in.csv")).err).toContain('"verimux providers import FILE"');
  const { json } = await run("providers", "import", fixture("providers.csv"), "--json");
  expect(json[1].after).toMatchObject({ open: false, totalLimit: 120_000, unitPrice: "1.5" });
  expect((await run("sources", "import", "in.csv")).code).toBe(0);
});

test.each(DATABASES)("on %s, export then import changes nothing, and no cell is a formula", async (kind) => {
  const { run, start, admin } = await operated(kind);
  await admin.sources.setMany([
    { name: "=1+1", weights: " A:1\r\nB:2 ", contactName: "'@x", contactMobile: "+86 138-0000-0000" },
    { name: "007", weights: "A:1", backup: "B:1", warnThreshold: null, contactName: "none", dailyLimit: 0 },
    { name: 'a;"b"', weights: "A:1", warnThreshold: 1, open: false, strategy: "round-robin", contactName: "-" },
  ]);
  const { out } = await run("sources", "export", "--bom");
  expect(parse(out, { bom: true }).flat()).not.toContainEqual(expect.stringMatching(/^[=+\-@]/));
  const { json } = await finished(start("sources", "import", "-", "--json"), out);
  expect(json.map(({ action }) => action)).toEqual(["unchanged", "unchanged", "unchanged"]);
});

test("exported providers fill a new database alike, as CSV and as JSON", async () => {
  const { run, admin } = await operated();
  await admin.providers.set("A", { unitPrice: "0.250", warnThreshold: null, totalLimit: 1e12, timeoutMs: 1000 });
  for (const format of [[], ["--json"]]) {
    const { out } = await run("providers", "export", ...format);
    const { json } = await finished(workplace().start("providers", "import", "-", "--json"), out);
    expect(await admin.providers.list()).toMatchObject(json.map(({ after }) => after));
  }
});

test("guards and budgets are read as people type them, and come back from an export", async () => {
  const { run, start, write, admin } = await operated();
  write(
    "in.csv",
    '名称,权重,单人限次,subject_limit,月预算,告警通道,额外告警阈值,二次核验\nshop,A:1,5/天,5 per day,"¥1,000",ops,"50,95",not found',
  );
  expect((await run("sources", "import", "in.csv")).code).toBe(0);
  const row = await admin.sources.get("shop");
  expect(row).toMatchObject({ monthlyBudget: "1000", channels: "ops", secondOpinion: "not_found" });
  expect([ratesOf(row.personLimit), ratesOf(row.subjectLimit)]).toEqual(Array(2).fill([{ calls: 5, windowMs: 864e5 }]));
  const { json } = await finished(start("sources", "import", "-", "--json"), (await run("sources", "export")).out);
  expect(json).toMatchObject([{ action: "unchanged" }]);
  const refused = await run("sources", "set", "shop", "--person-limit", "5", "--language", "zh");
  expect([refused.code, refused.err]).toEqual([1, expect.stringMatching(/--person-limit: .*\p{Script=Han}/u)]);
});

test.each(DATABASES)("on %s, offers are set, imported, exported and removed", async (kind) => {
  const { run, start, write, admin } = await operated(kind);
  await run("offers", "set", "A", "mobile_3", "--unit-price", "¥0.90", "--total-limit", "5万");
  await run("offers", "import", write("in.csv", "供应商,产品,单价（分）\nB,card_3,45\n"));
  expect(await admin.offers.list()).toMatchObject([
    { provider: "A", product: "mobile_3", unitPrice: "0.90", totalLimit: 50_000 },
    { provider: "B", product: "card_3", unitPrice: "0.45", timeoutMs: null },
  ]);
  const { json } = await finished(start("offers", "import", "-", "--json"), (await run("offers", "export")).out);
  expect(json.map(({ action }) => action)).toEqual(["unchanged", "unchanged"]);
  await run("offers", "remove", "B", "card_3");
  expect((await run("offers", "history", "B")).out).toMatch(/B:card_3 +remove.*\n.*B:card_3 +create[^\n]*\n$/);
});

test("a slip in a product's name makes no offer", async () => {
  const { run, write, admin } = await operated();
  expect((await run("offers", "set", "A", "mobile3", "--unit-price", "1")).err).toContain('mean "mobile_3"?');
  write("in.csv", "provider,product\nA,sms\nA,card3\nZ,id_2\n");
  const { json } = await run("offers", "import", "in.csv", "--json");
  expect(json.error.issues).toMatchObject([
    { row: 3, column: "product" },
    { row: 4, column: "provider" },
  ]);
  expect(await admin.offers.list()).toEqual([]);
});
