import {
  channelsOf,
  checkField,
  FIELDS,
  ISSUE_WORDS,
  ROW_FIELDS,
  ratesOf,
  readField,
  shadowOf,
  thresholdsOf,
  wordIssue,
} from "verimux/fields";
import { describe, expect, it } from "vitest";

const fieldOf = (name) => [...ROW_FIELDS.source, ...ROW_FIELDS.provider].find((field) => field.name === name);
const typed = (name, text) => checkField(fieldOf(name), readField(fieldOf(name), text));
const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];

describe("values as people type them", () => {
  it.each([
    ["open", "否", false],
    ["dailyLimit", "１０,０００", 10_000],
    ["dailyLimit", " ", null],
    ["warnThreshold", "８０ ％", 80],
    ["contactMobile", "１３８００１３８０００", "13800138000"],
    ["contactName", " Ｗ工 ", "Ｗ工"],
    ["unitPrice", "￥０．２５", "0.25"],
    ["monthlyBudget", "¥1,000", "1000"],
    ["monthlyBudget", "1000元", "1000"],
    ["monthlyBudget", "１２，０００．５０ 元", "12000.50"],
    ["secondOpinion", "NOT_FOUND", "not_found"],
  ])("reads %s from %s", (name, text, value) => {
    expect(typed(name, text)).toEqual({ value });
  });

  it.each([
    [
      [
        "5/day",
        "5/d",
        "5/天",
        "5次/天",
        "５／日",
        "5 per day",
        "5 calls a day",
        "每天5次",
        "一天5次",
        "5次每天",
        "5/24H",
      ],
      5,
      DAY,
    ],
    [["5/6h", "5 / 6 hours", "每6小时5次", "6小时内5次", "5次/6个小时"], 5, 6 * HOUR],
    [["1,000/month", "每月1000次"], 1000, 30 * DAY],
  ])("reads the rates %j", (texts, calls, windowMs) => {
    for (const text of texts) expect(ratesOf(text), text).toEqual([{ calls, windowMs }]);
  });

  it("reads lists, and nothing from a field that is not set", () => {
    for (const text of ["3/10m,100/day", "每10分钟3次，每天100次；"]) {
      expect(ratesOf(text)).toEqual([
        { calls: 3, windowMs: 10 * MINUTE },
        { calls: 100, windowMs: DAY },
      ]);
    }
    expect(shadowOf("腾讯 ： ０．５％")).toEqual({ provider: "腾讯", percent: 0.5 });
    expect(channelsOf("payments， on call,payments")).toEqual(["payments", "on call"]);
    expect(thresholdsOf("95 %、５０ 95")).toEqual([50, 95]);
    expect([ratesOf, shadowOf, channelsOf, thresholdsOf].map((parse) => parse(null))).toEqual([[], null, [], []]);
  });

  it.each([
    ["dailyLimit", "not_whole", ["1o0", "1,00", "1.5", "-1"]],
    ["allowancePercent", "not_whole", ["101", "0.5"]],
    ["allowancePercent", "required", [""]],
    ["unitPrice", "not_decimal", ["0,25", "1,250", "25分"]],
    ["monthlyBudget", "not_decimal", ["1万", "1,00", "-5", "1e3", "元"]],
    ["subjectLimit", "not_rate", ["5", "/day", "5/fortnight", "1.5/day", "-1/day", "5/1.5h", "5/day 3/h", "5天", ","]],
    ["subjectLimit", "not_rate", ["5/M", "5/1M,9/day"]],
    ["personLimit", "rate_period", ["5/0m", "5/400d"]],
    ["personLimit", "rate_twice", ["5/day,6/24h"]],
    ["shadow", "not_shadow", ["C", "C:101", "C:-1", ":5", "C:5,D:5", "C D:5"]],
    ["weights", "weights_twice", ["A:1,A:2"]],
    ["backup", "weights_not_pair", ["A30"]],
    ["secondOpinion", "not_choice", ["always"]],
    ["channels", "not_names", [",", "n".repeat(65)]],
    ["extraThresholds", "not_percents", ["0", "50,101", "0.5", "half"]],
    ["personLimit", "too_long", ["5/day,".repeat(100)]],
  ])("refuses a bad %s as %s", (field, code, texts) => {
    for (const text of texts) expect(typed(field, text).issue, text).toMatchObject({ field, code });
  });
});

it("words every field and issue in both languages, with the same values", () => {
  const holes = (text) => text.match(/\{\w+\}/g) ?? [];
  for (const { en, zh } of Object.values(ISSUE_WORDS)) expect(holes(en), en).toEqual(expect.arrayContaining(holes(zh)));
  for (const { label, help } of Object.values(FIELDS))
    for (const { zh } of [label, help]) expect(zh).toMatch(/\p{sc=Han}/u);
  const { issue } = typed("timeoutMs", "0");
  expect(wordIssue(issue, "en")).toBe("must be a whole number from 1 to 600,000");
  expect(wordIssue(issue, "zh")).toBe("请填写 1 到 600,000 之间的整数");
});
