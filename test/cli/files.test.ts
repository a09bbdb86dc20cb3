// What spreadsheets and back-office systems export. The readers are the built ones, as workbooks are read in a thread.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { zipSync } from "fflate";
import { describe, expect, test, vi } from "vitest";
import { withSheet } from "../../build/cli/files/sheet.js";
import { readDrafts } from "../../build/cli/rows/drafts.js";
import { layoutOf } from "../../build/cli/rows/layout.js";
import { expectedPeople, peopleOf } from "../../build/cli/verify/people.js";
import { temporaryFolder } from "../support/databases.js";
import { PERSON } from "../support/verifier.js";
import { idNumberOf } from "./people.mjs";
import { calling, operated } from "./support.js";
import { workbook } from "./workbook.mjs";

async function read(content, options, expected, work) {
  const path = join(temporaryFolder(), "in.xls");
  writeFileSync(path, content.rows ? workbook(content) : content);
  const said = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  return withSheet(path, { encoding: "utf-8", ...options }, expected, work).finally(() => said.mockRestore());
}

/** The values of each row, or the first issue. */
function imported(content, scope = "provider") {
  const layout = layoutOf(scope);
  return read(content, {}, layout, async (sheet) => {
    const { drafts, issues } = await readDrafts(sheet, layout);
    if (issues.length > 0) throw new Error(issues[0].message);
    return drafts.map(({ values }) => values);
  });
}

/** Each row's person, or its first issue. */
function people(content, options = {}) {
  return read(content, options, expectedPeople(options), async (sheet) => {
    const found = [];
    for await (const { person, issues } of peopleOf(sheet, options).rows()) {
      const { product: _product, ...elements } = person ?? {};
      found.push(person ? elements : issues[0].message);
    }
    return found;
  });
}

const { name, idNumber } = PERSON;
const mobile = "13800000000";
const HEAD = ["姓名", "身份证号"];
const ONE = [name, idNumber];
const OTHER = ["李四", idNumberOf(1)];
const struck = (value) => ({ value, struck: true });
const limit = (cell, title = "日限额") => ({
  rows: [
    ["名称", title],
    ["A", cell],
  ],
});
const A500 = [{ name: "A", dailyLimit: 500 }];

describe("merges", () => {
  test("a limit that is merged down holds for every row, also from a hidden one", async () => {
    const rows = [["name", "daily_limit"], ["old", 500], ["A"], ["B", 7], ["C"]];
    const found = await imported({ rows, merges: ["B2:B5"], attributes: { 2: 'hidden="1"' } });
    expect(found).toEqual(["A", "B", "C"].map((name) => ({ name, dailyLimit: 500 })));
  });

  test("across two fields, no limit is read and a number is refused", async () => {
    const sheet = (cell) => ({
      rows: [
        ["名称", "日限额", "月限额"],
        ["A", cell],
      ],
      merges: ["B2:C2"],
    });
    expect(await imported(sheet("不限"))).toEqual([{ name: "A", dailyLimit: null, monthlyLimit: null }]);
    await expect(imported(sheet(500))).rejects.toThrow("merged with the column to its left");
  });

  test("a column may be two wide, but not hold two values", async () => {
    const rows = [
      ["名称", null, "日限额", null, "备注"],
      ["A", null, 500],
    ];
    const merges = ["A1:B1", "C1:D1", "A2:B2"];
    expect(await imported({ rows, merges: [...merges, "C2:D2"] })).toEqual(A500);
    await expect(imported({ rows: [rows[0], [...rows[1], 9]], merges })).rejects.toThrow("under one merged header");
  });

  test("a person who is merged over several rows is checked once", async () => {
    const rows = [
      [...HEAD, "订单"],
      [...ONE, "a"],
      [null, null, "b"],
    ];
    expect(await people({ rows, merges: ["A2:A3", "B2:B3"] })).toEqual([PERSON]);
  });
});

describe("what is not seen", () => {
  test.each(["hidden", "veryHidden"])("a %s sheet is read only when it is named", async (state) => {
    const hidden = { name: "旧", state, rows: [HEAD, OTHER] };
    const unheaded = workbook(hidden, { rows: [["人员", "编号"], ONE] });
    await expect(people(unheaded)).rejects.toThrow('only if --sheet names them: "旧"');
    expect(await people(unheaded, { sheet: "旧" })).toMatchObject([{ name: "李四" }]);
    expect(await people(workbook(hidden, { rows: [HEAD, ONE] }))).toEqual([PERSON]);
  });

  test("chart sheets are passed over", async () => {
    expect(await people(workbook({ chart: true }, { rows: [HEAD, ONE] }, { chart: true }))).toEqual([PERSON]);
  });

  test("hidden, flat and struck rows are not paid for until they are back, and the user is told", async () => {
    const { run, write, vendor } = await calling();
    const rows = [HEAD, OTHER, ONE, OTHER, OTHER.map(struck)];
    write("in.xlsx", workbook({ rows, attributes: { 2: 'hidden="1"', 4: 'ht="0" customHeight="1"' } }));
    const { code, err } = await run("verify", "in.xlsx", "--source", "shop", "-y");
    expect([code, vendor.hits, vendor.last]).toMatchObject([0, 1, PERSON]);
    expect(err).toMatch(/2 rows \(hidden or filtered out\): 2, 4\.\n.*1 row \(struck through\): 5/);
    write("in.xlsx", workbook({ rows }));
    expect([(await run("verify", "in.xlsx", "--source", "shop", "-y")).code, vendor.hits]).toEqual([0, 3]);
  });

  test("a hidden row is not imported, and refuses a file whose rows make weights together", async () => {
    const { run, write, admin } = await operated();
    const file = (...rows) => write("in.xlsx", workbook({ rows, attributes: { 3: 'hidden="1"' } }));
    const { err } = await run("sources", "import", file(["name", "weights"], ["shop", "A:1"], ["pay", "A:1"]));
    expect(err).toContain("Leaving out 1 row (hidden or filtered out): 3.");
    const older = file(["source", "targetSource", "weight"], ["shop", "B", 1], ["shop", "A", 1]);
    expect((await run("sources", "import", older)).err).toContain("row 3 is hidden");
    expect(await admin.sources.list()).toMatchObject([{ name: "shop", weights: "A:1" }]);
  });

  test("a hidden column is refused, unless a visible one has its field or it is not read", async () => {
    const before = '<cols><col min="3" max="3" hidden="1"/></cols>';
    const sheet = {
      before,
      rows: [
        [...HEAD, "手机号"],
        [...ONE, mobile],
      ],
    };
    await expect(people(sheet)).rejects.toThrow('hidden column "手机号"');
    expect(await people(sheet, { ignoreMobile: true })).toEqual([PERSON]);
    expect(
      await imported({
        before,
        rows: [
          ["名称", "日限额", "日限额"],
          ["A", 500, 9],
        ],
      }),
    ).toEqual(A500);
  });
});

describe("headers over several rows", () => {
  const data = [...ONE, mobile, "北京"];
  test.each([
    [
      "merged",
      { rows: [[...HEAD, "联系方式"], [null, null, "手机号", "地址"], data], merges: ["A1:A2", "B1:B2", "C1:D1"] },
    ],
    ["not merged", { rows: [["名单"], [...HEAD, "联系方式"], [null, null, "手机号", "地址"], data] }],
    ["in CSV", `姓名,身份证号,联系方式,\n,,手机号,地址\n${data}`],
    ["with the name above", `姓名,证件,联系方式,\n,身份证号,手机号,地址\n${data}`],
    ["three deep", `姓名,身份证号,其他,\n,,联系方式,\n,,手机号,地址\n${data}`],
    ["in two languages", `姓名,身份证号,手机号,地址\nName,ID number,Mobile,Address\n${data}`],
  ])("%s make one header", async (_, content) => {
    expect(await people(content)).toEqual([{ ...PERSON, mobile }]);
  });

  test("somebody else's mobile is not sent", async () => {
    expect(await people(`姓名,身份证号,紧急联系人,\n,,姓名,电话\n${ONE},李四,${mobile}`)).toEqual([PERSON]);
    expect(await people(`本人,,紧急联系人\n姓名,身份证号,电话\n${ONE},${mobile}`)).toEqual([PERSON]);
    expect(await people(`,,经办人：王工\n姓名,身份证号,电话\n${ONE},${mobile}`)).toEqual([{ ...PERSON, mobile }]);
    expect(await people(`姓名,身份证号,手机号（配偶）\n${ONE},${mobile}`)).toEqual([PERSON]);
  });

  test.each([
    `姓名,身份证号,手机号（业务员）\n${ONE},${mobile}`,
    `姓名,身份证号,电话（公司，选填）\n${ONE},${mobile}`,
    `姓名,身份证号,受益人\n,,手机号\n${ONE},${mobile}`,
    `姓名（房东）,身份证号\n${ONE}`,
    `学生,老师\n姓名,身份证号\n${ONE}`,
    `卖方,,买方\n身份证号,地址,姓名\n${idNumber},北京,${name}`,
  ])("columns that may be about different people are refused: %j", (content) =>
    expect(people(content)).rejects.toThrow("may be about somebody else"),
  );

  test.each([
    `姓名（必填，与身份证一致）,身份证号（18位，末位字母大写）,手机号（本人）\n${ONE},${mobile}`,
    `姓名(Name),身份证号(ID number),手机号(+86)\n${ONE},${mobile}`,
    `姓名（法人）,身份证号（法人）,手机号（法人）\n${ONE},${mobile}`,
    `客户,,联系方式\n姓名,身份证号,手机号\n${ONE},${mobile}`,
    `员工信息,,联系方式\n姓名,身份证号,手机号\n${ONE},${mobile}`,
    `学生,学生证件信息,Contact details\n姓名,身份证号,手机号\n${ONE},${mobile}`,
  ])("remarks and groups about one person are read: %j", async (content) => {
    expect(await people(content)).toEqual([{ ...PERSON, mobile }]);
  });

  test.each([
    "名称,限额（万次）,\n,日限额,月限额\nA,5,60",
    "名称,限额(万次),\n,每日,每月\nA,5,60",
    "名称,日限额,月限额\n,（万次）,千次\nA,5,600",
  ])("carry a unit: %j", async (content) => {
    expect(await imported(content)).toEqual([{ name: "A", dailyLimit: 50_000, monthlyLimit: 600_000 }]);
  });
});

describe("units", () => {
  test.each([
    ["日限额（万次）", 5, 50_000],
    ["日限额（单位：万次/天，必填）", "1.234", 12_340],
    ["日限额/万次", 0.07, 700],
    ["日限额【千】", 5, 5000],
    ["Daily limit (thousand calls per day)", 5, 5000],
    ["日限额", "1.5万", 15_000],
    ["日限额", "500 次/天", 500],
    ["日限额（万次）", "5万", 50_000],
    ["单价（分）", 25, "0.25"],
    ["单价（元/千次）", 250, "0.25"],
    ["单价", "7分", "0.07"],
    ["月预算（万元）", 1.5, "15000"],
    ["monthly_budget", "¥1,000", "1000"],
    ["超时（秒）", 1.5, 1500],
    ["预警阈值", { value: 1, format: "0%" }, 100],
    ["预警阈值", { value: 0.07, format: "0.00%" }, 7],
    ["预警阈值", { value: 80, format: '0"%"' }, 80],
    ["日限额", { value: 5, format: '0"万"' }, 50_000],
    ["日限额", { value: 51_234, format: '0!.0,"万"' }, 51_234],
    ["日限额（万次）", { value: 50_000, format: '0\\.0000"万"' }, 50_000],
    ["日限额", { value: 1500, format: '#,##0,"K"' }, 1500],
    ["日限额", { value: 1500, format: "#,##0_);[Red]\\(#,##0\\)" }, 1500],
    ["日限额", { value: 0, format: '_ * #,##0_ ;_ * \\-#,##0_ ;_ * "-"??_ ;_ @_ ' }, 0],
    ["单价", { value: 0.254, format: '"¥"#,##0.00' }, "0.254"],
    ["单价", { value: 0.25, format: "[$¥-804]0.00" }, "0.25"],
    ["日限额", { xml: "<f>2*250</f><v>500</v>" }, 500],
    ["日限额", { xml: '<f>IF(1,"",5)</f><v></v>', type: "str" }, null],
  ])("%s of %j is %j", async (title, cell, value) => {
    const content = typeof cell === "object" ? limit(cell, title) : `名称\t${title}\nA\t${cell}`;
    expect(Object.values((await imported(content))[0])).toEqual(["A", value]);
  });

  test("seconds are the cache's own", async () => {
    const found = await imported("name,cache_seconds,hedge_after_ms\na,2小时,1s\nb,90,90", "source");
    expect(found).toMatchObject([
      { cacheSeconds: 7200, hedgeAfterMs: 1000 },
      { cacheSeconds: 90, hedgeAfterMs: 90 },
    ]);
  });
});

test.each([
  ["not a known unit", "名称,日限额（箱）\nA,5"],
  ["not a known unit", "名称,日限额（元）\nA,5"],
  ["not a known unit", "名称,日限额（次/月）\nA,5"],
  ["not a known unit", "名称,日限额（0为不限）\nA,0"],
  ["not a known unit", "名称,单价（美分）\nA,5"],
  ["has no unit", "名称,超时\nA,3"],
  ["another unit", "名称,日限额（万次）\nA,5千"],
  ["outside the header", ",单位：万次\n名称,日限额\nA,5"],
  ["outside the header", "限额表（万次）\n名称,日限额\nA,5"],
  ["outside the header", "名称,单价\nA,25\n注：价格单位为分"],
  ["outside the header", "名称,日限额,单位\nA,5,万次"],
  ["outside the header", "名称,日限额,\nA,5,万"],
  ["outside the header", "金额单位：人民币万元,\n名称,月预算\nA,5"],
  ["outside the header", "报价单（价格：分）,\n名称,单价\nA,25"],
  ["outside the header", "计价单位：人民币分,\n名称,单价\nA,25"],
  ["outside the header", "名称,日限额\nA,5\n注：以上限额以万次计,"],
  ["outside the header", "Limits in thousands,\nname,daily_limit\nA,5"],
  ["outside the header", { ...limit(5), name: "限额（万次）" }],
  ["is struck through", limit(5, struck("日限额"))],
  ["0 is yes", "名称,启用（0正常 1停用）\nA,0"],
  ["above the header", "B,700\n名称,日限额\nA,500"],
  ["above the header", "名称,日限额\nA,不限\n\n名称,月限额,单价\nB,1,1"],
  ["number format", limit({ value: 5000, format: "#,##0," }, "日限额（千次）")],
  ["number format", limit({ value: 0, format: '0;-0;"不限"' })],
  ["number format", limit({ value: 5, format: ";;;" })],
  ["no result", limit({ xml: "<f>B9</f>" })],
  ["no result", limit({ xml: "<f>B9</f>", type: "str" })],
  ["no result", limit({ xml: "<v>#REF!</v>", type: "e" })],
  ["never have been calculated", limit({ xml: "<f>B9</f><v>0</v>" })],
  ["struck through", limit(struck(500))],
  ["struck through", limit({ xml: "<is><r><rPr><strike/></rPr><t>5</t></r><r><t>8</t></r></is>", type: "inlineStr" })],
  [
    "conditional format",
    {
      ...limit(5),
      after:
        '<conditionalFormatting sqref="A2"><cfRule type="expression" dxfId="0" priority="1"/></conditionalFormatting>',
    },
  ],
  ["old .xls", Buffer.from("d0cf11e0a1b11ae1", "hex")],
  ["HTML named .xls", "\ufeff<html><table><tr><td>name,daily_limit"],
  ["web page or XML", '<?xml version="1.0"?><Workbook/>'],
  ["another archive", zipSync({ "content.xml": new Uint8Array(9) })],
  ["is damaged", workbook(limit(5)).subarray(0, 300)],
  ["--encoding utf-16le", Buffer.from("name\tdaily_limit\nA\t5", "utf16le")],
])("%#: a file is refused with %j", (cause, content) => expect(imported(content)).rejects.toThrow(cause));

test("titles, totals, notes and a repeated header are not records", async () => {
  const rows = [
    ["限额表（2027）"],
    ["单位：财务部"],
    ["总量不超过 5 万次，另行通知"],
    ["序号", "名称", "日限额"],
    [1, "A", 500],
    ["序号", "名称", "日限额"],
    [2],
  ];
  const below = [["合 计", null, { xml: "<f>SUM(C4)</f>" }], ["以上仅供参考"], ["制表人：王工", null, "审核人：李工"]];
  expect(await imported("联系人,王工,\nid,名称,日限额\n1,A,500")).toEqual(A500);
  expect(await imported({ rows: [...rows, ...below], merges: ["A9:C9"] })).toEqual(A500);
  expect(await people(`${HEAD}\n${ONE}\n合计,1人\n共 1 条记录\n导出时间：2027-01-04 10:00`)).toEqual([PERSON]);
});

test("a line of text under the table makes no provider", async () => {
  const { run, write, admin } = await operated();
  const { err } = await run("providers", "import", write("in.csv", "name,daily_limit\nC,5\n\n以上仅供参考,\n"));
  expect(err).toContain("looks like a note");
  expect(await admin.providers.list()).toHaveLength(2);
});

test("MySQL's null marker clears a text too", async () => {
  expect(await imported("name,contact_name\nA,\\N")).toEqual([{ name: "A", contactName: null }]);
});

describe("people", () => {
  test.each(["同上", "未填写", "张某", "欧阳某某", "张XX"])("the name %s is not paid for", async (typed) => {
    expect(await people(`${HEAD}\n${typed},${idNumber}`)).toEqual([expect.stringContaining("placeholder")]);
  });

  test.each([
    `="${idNumber}"`,
    `"=""${idNumber}"""`,
    `"\t${idNumber}"`,
    `${idNumber}\t`,
    `'${idNumber}`,
    `\`${idNumber}`,
  ])("an ID number may be kept text as %j", async (cell) =>
    expect(await people(`${HEAD}\n${name},${cell}`)).toEqual([PERSON]),
  );

  test("a rounded ID number that passes its check by chance is not sent", async () => {
    const rounded = Array.from({ length: 60 }, (_, n) => `${idNumberOf(n * 2000).slice(0, 14)}0000`);
    const lucky = rounded.find((id, n) => id === idNumberOf(n * 2000));
    expect(await people(`${HEAD}\n${name},${lucky}`)).toEqual([{ name, idNumber: lucky }]);
    const found = await people([HEAD, ...rounded.map((id) => [name, id])].join("\n"));
    expect(found).toEqual(rounded.map(() => expect.stringContaining("digits were lost")));
  });

  test("a mobile that is a failed formula is not a blank one", async () => {
    const rows = [
      [...HEAD, "手机"],
      [...ONE, { xml: "<f>D9</f>" }],
    ];
    expect(await people({ rows })).toEqual(["is a formula that has no result"]);
  });

  test.each(["gbk", "GB2312", "gb18030"])("%s has the rare characters of GB18030", async (encoding) => {
    const bytes = Buffer.from(`name,id_number\n\xc1\xf5\xfe\x9f\x95\x32\x82\x36,${idNumber}`, "latin1");
    expect(await people(bytes, { encoding })).toEqual([{ name: "刘䶮𠀀", idNumber }]);
  });
});

describe("memory", () => {
  test("a stray cell in the last corner costs nothing", async () => {
    const more = '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>';
    expect(await imported({ ...limit(500), more })).toEqual(A500);
  });

  test("a few wide objects in JSON do not widen the rest", async () => {
    const wide = { ...Object.fromEntries(Array.from({ length: 60 }, (_, n) => [`k${n}`, n])), ...PERSON };
    expect(await people(JSON.stringify([PERSON, wide, PERSON]))).toEqual([PERSON, PERSON, PERSON]);
  });

  test.each([
    ["objects", `[${"{},".repeat(1_500_000)}{}]`],
    ["different keys", JSON.stringify(Array.from({ length: 1001 }, (_, n) => ({ [`k${n}`]: 1 })))],
  ])("JSON with too many %s is refused unparsed", (cause, json) => expect(people(json)).rejects.toThrow(cause));

  test("a zip bomb is refused unopened, whatever size it declares", async () => {
    const bomb = Buffer.from(workbook({ more: " ".repeat(65 * 2 ** 20) }));
    await expect(imported(bomb)).rejects.toThrow("unpacks to over 64 MB");
    bomb.writeUInt32LE(1000, bomb.indexOf("PK\x01\x02") + 24);
    await expect(imported(bomb)).rejects.toThrow("is damaged");
  });

  test("too many cells are refused unread", async () => {
    await expect(imported({ ...limit(5), more: `<row>${"<c/>".repeat(2_000_000)}</row>` })).rejects.toThrow(
      "too many cells",
    );
  });

  test("a small workbook that would fill the heap is refused", async () => {
    const more = Array.from({ length: 20_000 }, (_, n) => `<row r="${n + 3}"><c r="XFD${n + 3}" s="0"/></row>`).join(
      "",
    );
    const sheet = { more: `<row r="1"><c r="XFD1"><v>1</v></c></row>${more}`, rows: limit(500).rows };
    await expect(imported(sheet)).rejects.toThrow("too many cells");
  });
});
