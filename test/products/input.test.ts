import fc from "fast-check";
import { expect, test } from "vitest";
import { identityInput } from "../../src/products/input.js";
import { person } from "../http/support.js";

const parse = (field, value) => identityInput.safeParse({ ...person, [field]: value });

test.each([
  ["idNumber", "11010519491231002x", "11010519491231002X"],
  ["idNumber", " 110105 19491231 002X\n", "11010519491231002X"],
  ["idNumber", "１１０１０５１９４９１２３１００２ｘ", "11010519491231002X"],
  ["idNumber", "\u202d110105-19491231-002×\u202c", "11010519491231002X"],
  ["idNumber", "'11010519491231002Ⅹ", "11010519491231002X"],
  ["name", "阿沛•测试", "阿沛·测试"],
  ["name", "阿沛 ・ 测试", "阿沛·测试"],
  ["name", "阿沛.测试．三", "阿沛·测试·三"],
  ["name", "\u3000\u200b张三\u200b \r\n", "张三"],
  ["name", "张\u3000三", "张三"],
  ["name", " SMITH,\u00a0 J. R.", "SMITH, J. R."],
  ...[..."\u3164\uffa0\u115f\u1160\u034f\ufe0f\ufe0e"].map((unseen) => ["name", `张${unseen}三${unseen}`, "张三"]),
  ...["\ufe52", "\u2024", "··", " • ・", ".·", ".."].map((dot) => ["name", `阿沛${dot}测试`, "阿沛·测试"]),
  ["name", "ZHENGJIAN，YANGBEN", "ZHENGJIAN,YANGBEN"],
  ["mobile", "+86 138-0000-0000", "13800000000"],
  ["mobile", "(+86)１３８００００００００", "13800000000"],
  ["mobile", "0086 138 0000 0000", "13800000000"],
  ["mobile", "8613800000000", "13800000000"],
  ["mobile", null, undefined],
  ["mobile", undefined, undefined],
  ["mobile", " ", undefined],
])("%s %j is sent as %j", (field, typed, clean) => {
  expect(parse(field, typed).data).toEqual({ ...person, [field]: clean });
});

test.each([
  ...["440524188001010014", "810000194912310028", "82000019491231002X", "911124194912310029"].map((id) => [
    "idNumber",
    id,
  ]),
  ...[
    "王\u{20BB7}",
    "\uF92C平",
    "李\uE863",
    "\u{2F800}三",
    "\u{3347A}三",
    "葛\u{E0100}明",
    "Jose\u0301",
    "Zoë O’Neil",
    "王锟",
    "JOHN JR.",
    "神\ufe00明",
    "\u{20BB7}".repeat(100),
  ].map((name) => ["name", name]),
])("%s %j is sent unchanged", (field, value) => {
  expect(parse(field, value).data?.[field]).toBe(value);
});

test.each(
  [
    ["idNumber", "110105194912310021", "check digit"],
    ["idNumber", "11204416541220243X", "check digit"],
    ["idNumber", "110105194912310000", "digits were lost"],
    ["idNumber", "1.10105E+17", "digits were lost"],
    ["idNumber", 1.10105e17, "digits were lost"],
    ["idNumber", "110105491231002", "15 digits"],
    ["idNumber", "1101051949123100", "18 characters"],
    ["idNumber", "000000000000000001", "province"],
    ["idNumber", undefined, "missing"],
    ["idNumber", "1".repeat(1e6), "longer than 256"],
    ["name", "\u200b\u3000", "empty"],
    ["name", null, "missing"],
    ["name", ["张三"], "string"],
    ["name", "张".repeat(101), "longer than 100"],
    ["name", "张".repeat(1e6), "longer than 256"],
    ["name", "张\n三", "control"],
    ["name", "张三\0", "control"],
    ["name", "王\ud842", "garbled"],
    ["name", "张\ufffd", "garbled"],
    ["name", "张?", "garbled"],
    ["name", "锟斤拷", "garbled"],
    ["name", Buffer.from("王伟").toString("latin1"), /garbled|control/],
    ["name", "\u2f08民", "radical"],
    ["name", "张*三", "symbol"],
    ["name", "%E5%BC%A0", "symbol"],
    ["name", "11010519491231002X", "swapped"],
    ["name", "··", "no letter"],
    ["name", "\u3164", "empty"],
    ["name", "张三1", "digit"],
    ...["张三.", "张三,", "张三，", "张三-", "'张三", "·张三", "张三·", "JOHN·"].map((name) => [
      "name",
      name,
      "punctuation",
    ]),
    ["mobile", "1380000000", "11 digits"],
    ["mobile", "+852 9123 4567", "mainland"],
    ["mobile", "+86", "11 digits"],
    ...["-", " — ", "'", "NULL"].map((mark) => ["mobile", mark, "11 digits"]),
    ["mobile", 13800000000, "string"],
  ].map(([field, value, cause]) => ({ field, value, cause })),
)("a bad $field is refused (%#): $cause", ({ field, value, cause }) => {
  const { error } = parse(field, value);
  expect(error.issues).toMatchObject([{ path: [field], message: expect.stringMatching(cause) }]);
  expect(error.message).not.toContain(String(value));
});

const withCheck = (digits) =>
  [..."0123456789X"]
    .map((last) => digits + last)
    .filter((id) => {
      // ISO 7064 MOD 11-2, in another form than the source's table.
      return [...id].reduce((sum, char) => (sum * 2 + (char === "X" ? 10 : Number(char))) % 11, 0) === 1;
    })[0];

test.each([
  ["20000229", true],
  ["19000229", false],
  ["19491301", false],
  ["19491200", false],
  ["17991231", false],
  ["29990101", false],
])("born on %s: %s", (date, valid) => {
  expect(parse("idNumber", withCheck(`110105${date}002`)).success).toBe(valid);
});

test("every valid number passes, and none with one digit changed", () => {
  const births = fc.date({ min: new Date("1900-01-01"), max: new Date("2020-01-01"), noInvalidDate: true });
  const property = fc.property(births, fc.nat(16), fc.integer({ min: 1, max: 9 }), (born, at, step) => {
    const id = withCheck(`440524${born.toISOString().slice(0, 10).replaceAll("-", "")}123`);
    expect(parse("idNumber", id).success).toBe(true);
    expect(parse("idNumber", id.slice(0, at) + ((Number(id[at]) + step) % 10) + id.slice(at + 1)).success).toBe(false);
  });
  fc.assert(property, { seed: 1 });
});

test("a cleaned name is well-formed, and cleaning it again changes nothing", () => {
  const unit = fc.constantFrom(..."张三a.•・ \u3000\u200b\t\u{20BB7}", "\ud842");
  const property = fc.property(fc.string({ unit, maxLength: 8 }), (typed) => {
    const name = parse("name", typed).data?.name;
    fc.pre(name !== undefined);
    expect(name.isWellFormed()).toBe(true);
    expect(parse("name", name).data?.name).toBe(name);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test("a misspelt key is refused, so that a third element is never lost", () => {
  expect(parse("phone", "13800000000").error.issues).toMatchObject([{ code: "unrecognized_keys" }]);
});
