import type { Alert, AlertType, Language } from "./alert.js";

export interface Wording {
  row(scope: "source" | "provider", name: string, product: string | null): string;
  /** `names` may be only the first few of `count`. */
  sources(names: readonly string[], count: number): string;
  store: string;
  periods: Record<NonNullable<Alert["period"]>, string>;
  limits: Record<NonNullable<Alert["period"]>, string>;
  budget: string;
  /** A few words for a subject line or a text message. */
  events: Record<AlertType, string>;
  reasons: Record<string, string>;
  /** What follows the row's name. */
  states: Record<Exclude<AlertType, "threshold" | "exhausted" | "units_stranded">, string>;
  plurals: Partial<Record<AlertType, string>>;
  usage(used: number, limit: number, period: string, percent: number): string;
  spending(used: number, limit: number, percent: number): string;
  exhausted: string;
  stranded(units: number, limit: string): string;
  release(command: string): string;
  checkAgain: string;
  resets(time: string): string;
  runsOut(time: string): string;
  since(time: string): string;
  seen(time: string): string;
  contact(name: string): string;
  because(reason: string): string;
  bracket(text: string): string;
  comma: string;
  stop: string;
}

export const WORDING: Record<Language, Wording> = {
  en: {
    row: (scope, name, product) =>
      `${scope === "source" ? "Source" : "Provider"} "${name}" ${product ? `(${product}) ` : ""}`,
    sources: (names, count) => `${count} sources ("${names.join('", "')}"${count > names.length ? " and more" : ""}) `,
    store: "The verimux database ",
    limits: { day: "daily limit", month: "monthly limit", total: "prepaid limit" },
    budget: "monthly budget",
    periods: { day: "daily", month: "monthly", total: "prepaid" },
    events: {
      threshold: "near its limit",
      exhausted: "limit reached",
      provider_down: "down",
      provider_recovered: "recovered",
      provider_account: "account problem",
      provider_answers: "unusual answers",
      units_stranded: "units stranded",
      source_down: "calls failing",
      source_recovered: "recovered",
      store_down: "unavailable",
      store_recovered: "recovered",
      config_invalid: "invalid configuration",
      test: "test alert",
    },
    reasons: {
      hanging: "requests get no answer",
      slow: "answers are far slower than usual",
      failing: "requests are failing",
      wrong_answers: "another provider contradicts its negative answers",
      many_negatives: "far more are negative than usual, and no other provider can check them",
      all_match: "it matches everybody",
      NO_PROVIDER: "no provider can take the calls",
      ALL_FAILED: "the providers are failing",
      OVERLOADED: "the providers are at their caps",
      DEADLINE_EXCEEDED: "calls run out of time",
      STORE_UNAVAILABLE: "the database is unavailable",
      out_of_credit: "its account is out of credit",
      unauthorized: "it refuses the credentials",
    },
    states: {
      provider_down: "is down",
      provider_recovered: "has recovered",
      provider_account: "is out of use",
      provider_answers: "gives unusual answers",
      source_down: "is down",
      source_recovered: "has recovered",
      store_down: "is unavailable, so calls under a limit go on only while allowances last",
      store_recovered: "is available again",
      config_invalid: "has an invalid configuration row",
      test: "is named in this test alert, which needs no action",
    },
    usage: (used, limit, period, percent) => `has used ${used} of ${limit} ${period} calls (${percent}%)`,
    plurals: { source_down: "are down", source_recovered: "have recovered" },
    spending: (used, limit, percent) => `has spent ${used} of its monthly budget of ${limit} (${percent}%)`,
    exhausted: " and takes no more",
    stranded: (units, limit) => `has ${units} of its ${limit} stranded by processes that ended without close()`,
    release: (command) => `To free them, run \`${command}\``,
    checkAgain: "Check again the people whom it has refused since then",
    resets: (time) => `Resets ${time}`,
    runsOut: (time) => `At today's pace it runs out ${time}`,
    since: (time) => `Since ${time}`,
    seen: (time) => `Seen ${time}`,
    contact: (name) => `Contact: ${name}`,
    because: (reason) => `: ${reason}`,
    bracket: (text) => ` (${text})`,
    comma: ". ",
    stop: ". ",
  },
  zh: {
    row: (scope, name, product) =>
      `${scope === "source" ? "业务来源" : "供应商"}「${name}」${product ? `（${product}）` : ""}`,
    sources: (names, count) => `「${names.join("」「")}」${count > names.length ? "等" : "共"} ${count} 个业务来源`,
    store: "verimux 数据库",
    limits: { day: "日额度", month: "月额度", total: "总额度" },
    budget: "月预算",
    periods: { day: "日额度", month: "月额度", total: "总额度" },
    events: {
      threshold: "额度预警",
      exhausted: "额度用尽",
      provider_down: "服务异常",
      provider_recovered: "服务恢复",
      provider_account: "账户异常",
      provider_answers: "结果异常",
      units_stranded: "额度滞留",
      source_down: "调用异常",
      source_recovered: "调用恢复",
      store_down: "无法访问",
      store_recovered: "访问恢复",
      config_invalid: "配置有误",
      test: "测试告警",
    },
    reasons: {
      hanging: "请求无响应",
      slow: "响应明显变慢",
      failing: "请求频繁失败",
      wrong_answers: "其否定结果与其他供应商不符",
      many_negatives: "否定结果远多于平时，且没有其他供应商可以复核",
      all_match: "所有人都核验通过",
      NO_PROVIDER: "没有可用的供应商",
      ALL_FAILED: "供应商调用失败",
      OVERLOADED: "供应商已达并发或速率上限",
      DEADLINE_EXCEEDED: "调用超时",
      STORE_UNAVAILABLE: "数据库无法访问",
      out_of_credit: "账户余额不足",
      unauthorized: "密钥无效或没有权限",
    },
    states: {
      provider_down: "服务异常",
      provider_recovered: "已恢复",
      provider_account: "已暂停使用",
      provider_answers: "返回结果异常",
      source_down: "调用异常",
      source_recovered: "已恢复",
      store_down: "无法访问，受限额约束的调用只能使用已预取的额度",
      store_recovered: "已恢复",
      config_invalid: "配置有误",
      test: "测试告警，无需处理",
    },
    usage: (used, limit, period, percent) => `${period}已用 ${used}/${limit}（${percent}%）`,
    plurals: {},
    spending: (used, limit, percent) => `月预算已用 ${used}/${limit}（${percent}%）`,
    exhausted: "，已用尽，暂停调用",
    stranded: (units, limit) => `${limit}中有 ${units} 滞留，原因是进程未调用 close() 就已退出`,
    release: (command) => `如需释放，请运行 \`${command}\``,
    checkAgain: "请重新核验此后被它判为不通过的人员",
    resets: (time) => `${time} 重置`,
    runsOut: (time) => `按今日用量预计 ${time} 用尽`,
    since: (time) => `始于 ${time}`,
    seen: (time) => `时间 ${time}`,
    contact: (name) => `联系人：${name}`,
    because: (reason) => `：${reason}`,
    bracket: (text) => `（${text}）`,
    comma: "，",
    stop: "。",
  },
};
