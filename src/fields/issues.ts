import { type Issue, VerimuxError } from "../errors.js";
import type { Translated } from "./field.js";

/** What each code of an issue says. `{name}` stands for that one of the issue's `values`. */
export const ISSUE_WORDS = {
  required: { en: "is required", zh: "必须填写" },
  unknown_field: { en: "unknown field {names}", zh: "没有 {names} 这个字段" },
  not_flag: { en: "must be true or false", zh: "只能是“是”或“否”" },
  not_whole: { en: "must be a whole number from {min} to {max}", zh: "请填写 {min} 到 {max} 之间的整数" },
  not_text: { en: "must be text", zh: "必须是文本" },
  not_choice: { en: "must be one of {choices}", zh: "只能是以下之一：{choices}" },
  too_long: { en: "has at most {max} characters", zh: "最多 {max} 个字符" },
  garbled: { en: "holds a control character or garbled text", zh: "含有控制字符或乱码" },
  not_phone: { en: "must be one phone number", zh: "请填写一个电话号码" },
  not_email: { en: "must be one email address", zh: "请填写一个邮箱地址" },
  not_zone: { en: "must be an IANA time zone, such as Asia/Shanghai", zh: "请填写 IANA 时区，例如 Asia/Shanghai" },
  not_decimal: {
    en: 'must be a decimal string such as "{example}", with at most 8 decimals',
    zh: "请填写金额，例如 {example}，最多 8 位小数",
  },
  not_rate: {
    en: 'cannot read "{piece}": write calls and a period, such as 5/day or 3/10m',
    zh: "无法识别“{piece}”：请写明次数和时段，例如 每天5次 或 3/10m",
  },
  rate_period: {
    en: '"{piece}": a period lasts from 1 second to 366 days',
    zh: "“{piece}”：时段须在 1 秒到 366 天之间",
  },
  rate_twice: { en: '"{piece}": that period is given twice', zh: "“{piece}”：同一时段写了两次" },
  not_shadow: {
    en: 'must be one provider and a percentage from 0 to 100, such as "C:5"',
    zh: "请填写一个供应商和 0 到 100 的百分比，例如 C:5",
  },
  not_names: {
    en: 'must be names of at most 64 characters, such as "payments,ops"',
    zh: "请填写名称，每个最多 64 个字符，例如 payments,ops",
  },
  not_percents: {
    en: 'must be whole percentages from 1 to 100, such as "50,95"',
    zh: "请填写 1 到 100 的整数百分比，例如 50,95",
  },
} as const satisfies Record<string, Translated>;

export type IssueCode = keyof typeof ISSUE_WORDS;
type Values = Readonly<Record<string, string | number>>;

const fill = (words: string, values: Values) =>
  words.replace(/\{(\w+)\}/g, (_, name: string) => values[name]?.toLocaleString("en") ?? "");

export function issueOf(field: string, code: IssueCode, values: Values = {}): Issue & { code: string; values: Values } {
  return { field, code, values, message: fill(ISSUE_WORDS[code].en, values) };
}

/** Refuses a value, as `parseWeights` does. Whoever knows the field fills it in. */
export function refuseValue(code: IssueCode, values?: Values): never {
  const issue = issueOf("", code, values);
  throw new VerimuxError("INVALID_CONFIG", `Invalid value: ${issue.message}`, { issues: [issue] });
}

/** What is wrong, in the reader's language. An issue that has no wording here keeps its English message. */
export function wordIssue(issue: Issue & { code?: string; values?: Values }, language: keyof Translated): string {
  const { code = "", values = {}, message } = issue;
  return Object.hasOwn(ISSUE_WORDS, code) ? fill(ISSUE_WORDS[code as IssueCode][language], values) : message;
}
