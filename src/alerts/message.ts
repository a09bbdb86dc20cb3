import type { Alert, AlertType, Language } from "./alert.js";

type Facts = Omit<Alert, "message">;

interface Wording {
  scopes: Record<Alert["scope"], string>;
  periods: Record<NonNullable<Alert["period"]>, string>;
  /** A few words for a subject line or a text message. */
  events: Record<AlertType, string>;
  reasons: Record<string, string>;
  /** What follows the row's name. */
  states: Record<Exclude<AlertType, "threshold" | "exhausted">, string>;
  usage(used: number, limit: number, period: string, percent: number): string;
  exhausted: string;
  resets(time: string): string;
  runsOut(time: string): string;
  since(time: string): string;
  contact(name: string): string;
  because(reason: string): string;
  quote(name: string): string;
  bracket(text: string): string;
  comma: string;
  stop: string;
}

const WORDING: Record<Language, Wording> = {
  en: {
    scopes: { source: "Source", provider: "Provider" },
    periods: { day: "daily", month: "monthly", total: "prepaid" },
    events: {
      threshold: "near its limit",
      exhausted: "limit reached",
      provider_down: "down",
      provider_recovered: "recovered",
      provider_account: "account problem",
      config_invalid: "invalid configuration",
      test: "test alert",
    },
    reasons: {
      hanging: "requests get no answer",
      slow: "answers are far slower than usual",
      failing: "requests are failing",
      out_of_credit: "its account is out of credit",
      unauthorized: "it refuses the credentials",
    },
    states: {
      provider_down: "is down",
      provider_recovered: "has recovered",
      provider_account: "is out of use",
      config_invalid: "has an invalid configuration row",
      test: "is named in this test alert, which needs no action",
    },
    usage: (used, limit, period, percent) => `has used ${used} of ${limit} ${period} calls (${percent}%)`,
    exhausted: " and takes no more",
    resets: (time) => `Resets ${time}`,
    runsOut: (time) => `At today's pace it runs out ${time}`,
    since: (time) => `Seen ${time}`,
    contact: (name) => `Contact: ${name}`,
    because: (reason) => `: ${reason}`,
    quote: (name) => ` "${name}" `,
    bracket: (text) => ` (${text})`,
    comma: ". ",
    stop: ". ",
  },
  zh: {
    scopes: { source: "业务来源", provider: "供应商" },
    periods: { day: "日额度", month: "月额度", total: "总额度" },
    events: {
      threshold: "额度预警",
      exhausted: "额度用尽",
      provider_down: "服务异常",
      provider_recovered: "服务恢复",
      provider_account: "账户异常",
      config_invalid: "配置有误",
      test: "测试告警",
    },
    reasons: {
      hanging: "请求无响应",
      slow: "响应明显变慢",
      failing: "请求频繁失败",
      out_of_credit: "账户余额不足",
      unauthorized: "密钥无效或没有权限",
    },
    states: {
      provider_down: "服务异常",
      provider_recovered: "已恢复",
      provider_account: "已暂停使用",
      config_invalid: "配置有误",
      test: "测试告警，无需处理",
    },
    usage: (used, limit, period, percent) => `${period}已用 ${used}/${limit}（${percent}%）`,
    exhausted: "，已用尽，暂停调用",
    resets: (time) => `${time} 重置`,
    runsOut: (time) => `按今日用量预计 ${time} 用尽`,
    since: (time) => `时间 ${time}`,
    contact: (name) => `联系人：${name}`,
    because: (reason) => `：${reason}`,
    quote: (name) => `「${name}」`,
    bracket: (text) => `（${text}）`,
    comma: "，",
    stop: "。",
  },
};

/** Line breaks, other control characters, and the marks that reorder the text around them. */
const CONTROLS = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}\p{Cs}]+/gu;

/** Text from a row, on one line. */
export function flatten(text: string): string {
  return text.replace(CONTROLS, " ").trim();
}

/** Such as `2027-01-05 00:00`, which is how Swedish writes it. */
export function formatTime(time: Date, timeZone: string): string {
  return time.toLocaleString("sv-SE", { timeZone, dateStyle: "short", timeStyle: "short" });
}

export function eventName(type: AlertType, language: Language): string {
  return WORDING[language].events[type];
}

function what({ type, used, limit, period, reason }: Facts, words: Wording): string {
  if (type === "threshold" || type === "exhausted") {
    // Rounded down, so that 100% always means that nothing is left.
    const percent = limit ? Math.floor(((used ?? 0) * 100) / limit) : 100;
    const usage = words.usage(used ?? 0, limit ?? 0, words.periods[period ?? "total"], percent);
    return type === "exhausted" ? usage + words.exhausted : usage;
  }
  if (!reason) return words.states[type];
  const known = Object.hasOwn(words.reasons, reason) ? words.reasons[reason] : undefined;
  return words.states[type] + words.because(known ?? flatten(reason));
}

function when({ used, at, resetsAt, runsOutAt, timeZone }: Facts, words: Wording): string | undefined {
  const times = [
    used === null && words.since(formatTime(at, timeZone)),
    runsOutAt && words.runsOut(formatTime(runsOutAt, timeZone)),
    resetsAt && words.resets(formatTime(resetsAt, timeZone)),
  ].filter(Boolean);
  return times.length > 0 ? times.join(words.comma) + words.bracket(timeZone) : undefined;
}

/** An alert as one line of plain text: who, what happened, and when, in the row's time zone. */
export function describeAlert(alert: Facts, language: Language): string {
  const words = WORDING[language];
  const contact = flatten(alert.contact.name ?? "");
  const sentences = [
    words.scopes[alert.scope] + words.quote(flatten(alert.name)) + what(alert, words),
    when(alert, words),
    contact && words.contact(contact),
  ];
  return (sentences.filter(Boolean).join(words.stop) + words.stop).trimEnd();
}
