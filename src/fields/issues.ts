import { type Issue, VerimuxError } from "../errors.js";
import { fillWords, WEIGHTS_WORDS } from "../selection/words.js";
import type { Translated } from "./field.js";
import { INPUT_WORDS } from "./input-words.js";

/** What each code of an issue says. `{name}` stands for that one of the issue's `values`. */
export const ISSUE_WORDS = {
  ...WEIGHTS_WORDS,
  ...INPUT_WORDS,
  wrong_type: { en: "is missing, or has the wrong type", zh: "未填写，或类型不对" },
  required: { en: "is required", zh: "必须填写" },
  unknown_field: { en: "unknown field {names}", zh: "没有 {names} 这个字段" },
  not_flag: { en: "must be true or false", zh: "只能是“是”或“否”" },
  not_whole: { en: "must be a whole number from {min} to {max}", zh: "请填写 {min} 到 {max} 之间的整数" },
  not_text: { en: "must be text", zh: "必须是文本" },
  not_choice: { en: "Invalid option: expected one of {choices}", zh: "只能是以下之一：{choices}" },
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
  not_object: { en: "must be an object of fields", zh: "必须是由字段组成的对象" },
  not_batch: { en: "must be a list of at most {max} rows", zh: "必须是最多 {max} 行的列表" },
  given_twice: { en: "is given twice", zh: "重复出现" },
  empty_name: { en: "cannot be empty", zh: "不能为空" },
  outer_space: { en: "cannot start or end with a space", zh: "不能以空格开头或结尾" },
  not_provider_name: {
    en: "a name has 1 to 64 characters, with no space, comma, colon, semicolon or equals sign",
    zh: "名称为 1 到 64 个字符，不能含空格、逗号、顿号、冒号、分号或等号",
  },
  not_product: {
    en: "must be up to 32 of a-z, 0-9, _ and -, starting with a letter",
    zh: "须以小写字母开头，由最多 32 个小写字母、数字、_ 或 - 组成",
  },
  unknown_provider: { en: "no provider is named {names}", zh: "没有名为 {names} 的供应商" },
  still_named: { en: "is still named by the source {names}", zh: "仍被来源 {names} 使用" },
  span_reversed: { en: "is after {to}", zh: "不能晚于结束日期 {to}" },
  not_before_end: { en: "is not before `to`", zh: "必须早于结束时间" },
  span_too_long: { en: "a report covers at most {max} days", zh: "一次最多统计 {max} 天" },
  needs_secret: { en: "needs the secret option, or VERIMUX_SECRET", zh: "需要先设置 secret 选项或 VERIMUX_SECRET" },
  no_secret: {
    en: "each process counts alone without the secret option, or VERIMUX_SECRET",
    zh: "未设置 secret 选项或 VERIMUX_SECRET，各进程只能单独计数",
  },
  no_price: {
    en: "a monthly budget covers this provider, but with no price its calls do not count against it",
    zh: "此供应商受每月预算限制，但没有单价，其调用不会计入预算",
  },
} as const satisfies Record<string, Translated>;

export type IssueCode = keyof typeof ISSUE_WORDS;

/** Whether an issue of a row only says that something is missing. Its values are valid, and in force. */
export const isWarning = ({ code }: Pick<Issue, "code">) => code === "no_price" || code === "no_secret";

export function issueOf(field: string, code: IssueCode, values: Issue["values"] = {}): Issue {
  return { field, message: fillWords(ISSUE_WORDS[code].en, values), code, values };
}

/** Refuses a value, as `parseWeights` does. Whoever knows the field fills it in. */
export function refuseValue(code: IssueCode, values?: Issue["values"]): never {
  const issue = issueOf("", code, values);
  throw new VerimuxError("INVALID_CONFIG", `Invalid value: ${issue.message}`, { issues: [issue] });
}

/** What is wrong, in the reader's language. An issue that has no wording here keeps its English message. */
export function wordIssue({ code, values, message }: Issue, language: keyof Translated): string {
  const words = language === "zh" && Object.hasOwn(ISSUE_WORDS, code) && ISSUE_WORDS[code as IssueCode].zh;
  return words ? fillWords(words, values) : message;
}
