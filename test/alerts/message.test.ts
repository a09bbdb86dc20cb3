import { expect, it } from "vitest";
import { alertOf } from "./channels/support.js";

const nobody = { name: null };
const event = {
  scope: "provider",
  name: "A",
  contact: nobody,
  used: null,
  limit: null,
  period: null,
  resetsAt: null,
  runsOutAt: null,
};

it.each([
  [
    {},
    `Source "checkout" has used 8000 of 10000 daily calls (80%). At today's pace it runs out 2026-03-01 18:30. Resets 2026-03-02 00:00 (Asia/Shanghai). Contact: 王工.`,
    "业务来源「checkout」日额度已用 8000/10000（80%）。按今日用量预计 2026-03-01 18:30 用尽，2026-03-02 00:00 重置（Asia/Shanghai）。联系人：王工。",
  ],
  [
    { used: 9999, period: "month", runsOutAt: null, timeZone: "America/New_York", contact: nobody },
    'Source "checkout" has used 9999 of 10000 monthly calls (99%). Resets 2026-03-01 11:00 (America/New_York).',
    "业务来源「checkout」月额度已用 9999/10000（99%）。2026-03-01 11:00 重置（America/New_York）。",
  ],
  [
    { ...event, type: "exhausted", used: 0, limit: 0, period: "total" },
    'Provider "A" has used 0 of 0 prepaid calls (100%) and takes no more.',
    "供应商「A」总额度已用 0/0（100%），已用尽，暂停调用。",
  ],
  [
    { ...event, type: "provider_down", reason: "hanging" },
    'Provider "A" is down: requests get no answer. Seen 2026-03-01 14:48 (Asia/Shanghai).',
    "供应商「A」服务异常：请求无响应。时间 2026-03-01 14:48（Asia/Shanghai）。",
  ],
  [
    { ...event, type: "provider_down", reason: "wrong_answers", product: "id_2", since: new Date("2026-03-01T06:40Z") },
    'Provider "A" (id_2) is down: another provider contradicts its negative answers. Since 2026-03-01 14:40. Seen 2026-03-01 14:48 (Asia/Shanghai). Check again the people whom it has refused since then.',
    "供应商「A」（id_2）服务异常：其否定结果与其他供应商不符。始于 2026-03-01 14:40，时间 2026-03-01 14:48（Asia/Shanghai）。请重新核验此后被它判为不通过的人员。",
  ],
  [
    { ...event, type: "threshold", unit: "money", used: 0.29, limit: 1, period: "month" },
    'Provider "A" has spent 0.29 of its monthly budget of 1 (29%).',
    "供应商「A」月预算已用 0.29/1（29%）。",
  ],
  [
    { ...event, type: "units_stranded", stranded: 250, limit: 10_000, period: "day" },
    'Provider "A" has 250 of its daily limit stranded by processes that ended without close(). To free them, run `verimux usage release provider A`.',
    "供应商「A」日额度中有 250 滞留，原因是进程未调用 close() 就已退出。如需释放，请运行 `verimux usage release provider A`。",
  ],
  [
    { ...event, type: "source_down", scope: "source", others: ["b", "c", "d"], reason: "NO_PROVIDER" },
    '4 sources ("A", "b", "c", "d") are down: no provider can take the calls. Seen 2026-03-01 14:48 (Asia/Shanghai).',
    "「A」「b」「c」「d」共 4 个业务来源调用异常：没有可用的供应商。时间 2026-03-01 14:48（Asia/Shanghai）。",
  ],
])("describes %j in both languages", (fields, en, zh) => {
  expect(alertOf(fields, "en").message).toBe(en);
  expect(alertOf(fields, "zh").message).toBe(zh);
});

it.each([
  ["provider_recovered", null, "has recovered.", "已恢复。"],
  ["provider_account", "out_of_credit", "out of credit", "余额不足"],
  ["provider_account", "unauthorized", "refuses the credentials", "密钥无效"],
  ["config_invalid", "weights: empty", "row: weights: empty", "配置有误：weights: empty"],
  ["config_invalid", "constructor", "row: constructor", "配置有误：constructor"],
  ["provider_answers", "all_match", "matches everybody", "所有人都核验通过"],
  ["source_recovered", null, "has recovered.", "已恢复。"],
  ["store_down", null, "is unavailable", "无法访问"],
  ["store_recovered", null, "is available again", "已恢复"],
  ["test", null, "test alert", "测试告警"],
])("describes %s with the reason %s", (type, reason, en, zh) => {
  expect(alertOf({ ...event, type, reason }, "en").message).toContain(en);
  expect(alertOf({ ...event, type, reason }, "zh").message).toContain(zh);
});

it("keeps text from rows on one line", () => {
  const text = "a\r\nb\u2028c\u001bd\u202Ee\u0085f";
  const { message } = alertOf({ ...event, type: "config_invalid", name: text, reason: text, contact: { name: text } });
  expect(message.match(/a b c d e f/g)).toHaveLength(3);
});
