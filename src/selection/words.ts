import type { Issue } from "../errors.js";

/** What can be wrong with weights, by the issue's code. `{name}` stands for that one of its `values`. */
export const WEIGHTS_WORDS = {
  weights_not_text: { en: 'expected text such as "A:30,B:90"', zh: "请填写文本，例如 A:30,B:90" },
  weights_empty: { en: 'empty; write pairs such as "A:30,B:90"', zh: "不能为空，请填写例如 A:30,B:90" },
  weights_too_long: { en: "longer than {max} characters", zh: "超过 {max} 个字符" },
  weights_too_many: { en: "more than {max} providers", zh: "超过 {max} 个供应商" },
  weights_not_pair: {
    en: '{piece}: expected a name, a colon and a weight, such as "A:30"',
    zh: "{piece}：请依次填写名称、冒号和权重，例如 A:30",
  },
  weights_name: { en: "{piece}: {problem}", zh: "{piece}：名称为 1 到 64 个字符，不能含空格或分隔符" },
  weights_twice: { en: "{piece}: {name} is named twice", zh: "{piece}：{name} 出现了两次" },
  weights_missing: { en: "{piece}: the weight is missing", zh: "{piece}：缺少权重" },
  weights_not_number: {
    en: "{piece}: a weight is a number of 0 or more, such as 30, 0.25 or 25%",
    zh: "{piece}：权重须是不小于 0 的数，例如 30、0.25 或 25%",
  },
  weights_range: { en: "{piece}: a weight is a number from 0 to {max}", zh: "{piece}：权重须在 0 到 {max} 之间" },
  weights_decimals: { en: "{piece}: a weight has at most {max} decimal places", zh: "{piece}：权重最多 {max} 位小数" },
  weights_total: { en: "{piece}: the weights add up to more than {max}", zh: "{piece}：权重之和超过 {max}" },
  weights_mixed: { en: "{piece}: write every weight with %, or none", zh: "{piece}：权重要么都带 %，要么都不带" },
} as const;

export const fillWords = (words: string, values: Issue["values"]) =>
  words.replace(/\{(\w+)\}/g, (_, name: string) => values[name]?.toLocaleString("en") ?? "");
