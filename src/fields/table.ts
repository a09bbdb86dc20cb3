import { STRATEGIES } from "../selection/selector.js";
import { type FieldDeclaration, ROW_SCOPES } from "./field.js";

const SOURCE = ["source"] as const;
const SOURCE_AND_PROVIDER = ["source", "provider"] as const;
const PROVIDER_AND_OFFER = ["provider", "offer"] as const;

const LIMIT = { kind: "whole", max: 1e12, vital: true, group: "limits" } as const;
const CAP = { kind: "whole", scopes: PROVIDER_AND_OFFER, max: 1e6, group: "calls" } as const;
const CONTACT = { scopes: SOURCE_AND_PROVIDER, group: "alerts" } as const;

/**
 * Every field of a configuration row, in the order in which they are shown. Its column has the same name in snake_case.
 * Types, checks, defaults, command flags and console inputs all come from here, so a new field needs only an entry,
 * its column in prisma/, and the code that uses it.
 */
export const FIELDS = {
  open: {
    kind: "flag",
    scopes: ROW_SCOPES,
    default: true,
    label: { en: "Open", zh: "开启" },
    help: { en: "yes or no; a closed row takes no calls", zh: "关闭后不再接受调用" },
    header: "启用",
  },
  weights: {
    kind: "weights",
    scopes: SOURCE,
    default: "",
    required: true,
    vital: true,
    group: "routing",
    label: { en: "Weights", zh: "权重" },
    help: { en: 'such as "A:30,B:90"', zh: "例如 A:30,B:90" },
  },
  backup: {
    kind: "weights",
    scopes: SOURCE,
    group: "routing",
    label: { en: "Backup", zh: "备用" },
    help: { en: "weights of a second tier", zh: "第一梯队都不可用时使用的权重" },
    header: "备用权重",
  },
  strategy: {
    kind: "choice",
    scopes: SOURCE,
    choices: STRATEGIES,
    default: "random",
    group: "routing",
    label: { en: "Strategy", zh: "策略" },
    help: { en: "how to pick a provider", zh: "如何选择供应商" },
  },
  dailyLimit: {
    ...LIMIT,
    scopes: ROW_SCOPES,
    label: { en: "Daily limit", zh: "每日限额" },
    help: { en: "calls a day; 0 allows no calls", zh: "每天的调用次数；0 表示禁止调用" },
    header: "日限额",
  },
  monthlyLimit: {
    ...LIMIT,
    scopes: ROW_SCOPES,
    label: { en: "Monthly limit", zh: "每月限额" },
    help: { en: "calls a month", zh: "每月的调用次数" },
    header: "月限额",
  },
  warnThreshold: {
    kind: "percent",
    scopes: ROW_SCOPES,
    default: 80,
    nullable: true,
    min: 1,
    max: 100,
    group: "limits",
    label: { en: "Warn at (%)", zh: "告警阈值（%）" },
    help: { en: "warn at this percentage of a limit", zh: "用量达到限额的这个百分比时告警" },
    header: "预警阈值",
  },
  totalLimit: {
    ...LIMIT,
    scopes: PROVIDER_AND_OFFER,
    label: { en: "Prepaid calls, in all", zh: "预付总次数" },
    help: { en: "all prepaid calls ever bought", zh: "累计购买的全部预付次数" },
    header: "总限额",
  },
  unitPrice: {
    kind: "price",
    scopes: PROVIDER_AND_OFFER,
    inherited: true,
    group: "calls",
    label: { en: "Price of a call", zh: "单价" },
    help: { en: "the price of a call, such as 0.25", zh: "每次调用的价格，例如 0.25" },
  },
  timeoutMs: {
    kind: "whole",
    scopes: PROVIDER_AND_OFFER,
    default: 3000,
    inherited: true,
    min: 1,
    max: 600_000,
    group: "calls",
    label: { en: "Timeout (ms)", zh: "超时（毫秒）" },
    help: { en: "how long an attempt may take", zh: "单次请求最长等待多久" },
    header: "超时毫秒",
  },
  maxPerSecond: {
    ...CAP,
    label: { en: "Calls a second, per process", zh: "每进程每秒调用上限" },
    help: { en: "attempts a second, for each process", zh: "每个进程每秒最多发出的请求数" },
    header: "每秒上限",
  },
  maxConcurrent: {
    ...CAP,
    label: { en: "Calls at once, per process", zh: "每进程并发上限" },
    help: { en: "attempts at once, for each process", zh: "每个进程同时进行的请求数" },
    header: "并发上限",
  },
  hedgeAfterMs: {
    kind: "whole",
    scopes: SOURCE,
    max: 600_000,
    group: "calls",
    folded: true,
    label: { en: "Ask a second provider after (ms)", zh: "对冲等待（毫秒）" },
    help: { en: "also ask a second provider after this long", zh: "等待这么久后同时请求另一家供应商" },
    header: "对冲毫秒",
  },
  cacheSeconds: {
    kind: "whole",
    scopes: SOURCE,
    max: 366 * 86_400,
    group: "calls",
    folded: true,
    label: { en: "Cache answers for (s)", zh: "结果缓存（秒）" },
    help: { en: "give a repeated call the stored answer for this long", zh: "这段时间内的重复调用直接返回已有结果" },
    header: "缓存秒数",
  },
  autoBalance: {
    kind: "choice",
    scopes: SOURCE,
    choices: ["mirror", "fill"],
    group: "routing",
    folded: true,
    label: { en: "Automatic balance", zh: "自动均衡" },
    help: { en: "move the weights as providers' quotas are used", zh: "随供应商的额度消耗自动调整权重" },
  },
  contactName: {
    ...CONTACT,
    kind: "text",
    max: 100,
    label: { en: "Contact", zh: "联系人" },
    help: { en: "whom alerts are for", zh: "告警发给谁" },
  },
  contactMobile: {
    ...CONTACT,
    kind: "phone",
    max: 32,
    label: { en: "Mobile", zh: "手机号" },
    help: { en: "the contact's mobile", zh: "联系人的手机号" },
    header: "联系电话",
  },
  contactEmail: {
    ...CONTACT,
    kind: "email",
    max: 254,
    label: { en: "Email", zh: "邮箱" },
    help: { en: "the contact's email address", zh: "联系人的邮箱" },
    header: "联系邮箱",
  },
  timeZone: {
    kind: "zone",
    scopes: SOURCE_AND_PROVIDER,
    default: "Asia/Shanghai",
    max: 64,
    group: "limits",
    label: { en: "Time zone", zh: "时区" },
    help: { en: "whose calendar counts, such as Asia/Shanghai", zh: "按哪个时区划分日和月，例如 Asia/Shanghai" },
  },
} as const satisfies Record<string, FieldDeclaration>;
