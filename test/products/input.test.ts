import fc from "fast-check";
import { expect, test } from "vitest";
import { z } from "zod";
import { identityInput, PRODUCTS, parseProductInput, productSchemas } from "../../src/products/index.js";
import { inputs, person } from "../http/support.js";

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

const faults = (fields) => parseProductInput(fields).issues?.map(({ field, code }) => `${field} ${code}`);

test.each(Object.keys(PRODUCTS))("%s demands exactly its elements", (product) => {
  const input = inputs[product];
  expect(parseProductInput({ product, ...input })).toEqual({ product, input });
  expect(productSchemas[product].parse(input)).toEqual(input);
  expect(z.toJSONSchema(productSchemas[product], { io: "input" }).required).toEqual(PRODUCTS[product].elements);
  for (const [element, value] of Object.entries(inputs.card_4)) {
    const having = (typed) => faults({ product, ...input, [element]: typed });
    if (element in input)
      expect([having(null), having(" \u200b")]).toEqual([[`${element} missing`], [`${element} blank`]]);
    else expect([having(null), having(value)]).toEqual([undefined, [`${element} not_in_product`]]);
  }
});

test("with no product it is id_2 or mobile_3, and never a card check", () => {
  expect(parseProductInput({ ...person, mobile: " " })).toStrictEqual({ product: "id_2", input: person });
  expect(parseProductInput(inputs.mobile_3).product).toBe("mobile_3");
  expect(faults(inputs.card_3)).toEqual(["cardNumber needs_product"]);
  expect(faults(inputs.mobile_2)).toEqual(["idNumber missing"]);
  expect(faults(null)).toEqual(["name missing", "idNumber missing"]);
  for (const product of ["card3", "", "constructor", 2])
    expect(faults({ ...person, product })).toEqual(["product unknown_product"]);
});

test("all issues come at once, and an unknown key that could be personal is not repeated", () => {
  const fields = { product: "card_3", name: "张三1", idNumber: "1", cardNumber: "1", [person.idNumber]: 1 };
  expect(faults(fields)).toEqual([
    "name name_digit",
    "cardNumber not_card_number",
    "idNumber not_id_number",
    " unknown_field",
  ]);
  expect(JSON.stringify(parseProductInput(fields))).not.toContain(person.idNumber);
});

const card = (cardNumber) => ({ product: "card_2", name: "张三", cardNumber });

test.each([
  ["6200 0000 0000 0005", "6200000000000005"],
  ["６２００－００００\u3000００００\u00a0０００５\n", "6200000000000005"],
  ["\u202d6200–0000\u200b0000-0000-018\u202c", "6200000000000000018"],
  ["'6200000000000005", "6200000000000005"],
  // Real UnionPay cards may fail the Luhn check, and need not start with 62.
  ["6200000000000004", "6200000000000004"],
  ["955880000001", "955880000001"],
  ["6200000000000000000", "6200000000000000000"],
])("the card %j is sent as %j", (typed, clean) => {
  expect(parseProductInput(card(typed)).input.cardNumber).toBe(clean);
});

test.each([
  ["6200 **** **** 0005", "card_masked"],
  ["62000000000", "not_card_number"],
  ["62000000000000000001", "not_card_number"],
  ["62OO000000000005", "not_card_number"],
  ["6200000000000005.0", "not_card_number"],
  ["6.2E+15", "scientific_notation"],
  ["6222021234567810000", "digits_lost"],
  [6200000000000005, "given_as_number"],
  [6200000000000005n, "not_string"],
])("the card %s is refused as %s", (typed, code) => {
  expect(faults(card(typed))).toEqual([`cardNumber ${code}`]);
});
