export type Scope = "source" | "provider";

export interface Field {
  /** How its cell or option is read. */
  kind: "flag" | "whole" | "percent" | "price" | "weights" | "word" | "phone" | "code" | "text";
  help: string;
  /** Its header in Chinese. */
  zh: string;
  /** It has a default or is required, so a blank cell leaves it as it is. A blank cell clears any other field. */
  kept?: true;
}

const open: Field = { kind: "flag", zh: "启用", kept: true, help: "yes or no" };

const limits = {
  dailyLimit: { kind: "whole", zh: "日限额", help: "calls a day; 0 allows no calls" },
  monthlyLimit: { kind: "whole", zh: "月限额", help: "calls a month" },
  warnThreshold: { kind: "percent", zh: "预警阈值", kept: true, help: "warn at this percentage of a limit" },
} as const;

const contact = {
  contactName: { kind: "text", zh: "联系人", help: "whom alerts are for" },
  contactMobile: { kind: "phone", zh: "联系电话", help: "the contact's mobile" },
  contactEmail: { kind: "code", zh: "联系邮箱", help: "the contact's email address" },
  timeZone: { kind: "code", zh: "时区", kept: true, help: "whose calendar counts, such as Asia/Shanghai" },
} as const;

/** The editable fields, in the order in which they are shown and exported. */
export const FIELDS: Record<Scope, Record<string, Field>> = {
  source: {
    open,
    weights: { kind: "weights", zh: "权重", kept: true, help: 'such as "A:30,B:90"' },
    backup: { kind: "weights", zh: "备用权重", help: "weights of a second tier" },
    strategy: { kind: "word", zh: "策略", kept: true, help: "how to pick: random, round-robin, smooth, cheapest, ..." },
    ...limits,
    hedgeAfterMs: { kind: "whole", zh: "对冲毫秒", help: "also ask a second provider after this long" },
    cacheSeconds: { kind: "whole", zh: "缓存秒数", help: "give a repeated call the stored answer for this long" },
    autoBalance: { kind: "word", zh: "自动均衡", help: "mirror or fill" },
    ...contact,
  },
  provider: {
    open,
    ...limits,
    totalLimit: { kind: "whole", zh: "总限额", help: "all prepaid calls ever bought" },
    unitPrice: { kind: "price", zh: "单价", help: "the price of a call, such as 0.25" },
    timeoutMs: { kind: "whole", zh: "超时毫秒", kept: true, help: "how long an attempt may take" },
    maxPerSecond: { kind: "whole", zh: "每秒上限", help: "attempts a second, for each process" },
    maxConcurrent: { kind: "whole", zh: "并发上限", help: "attempts at once, for each process" },
    ...contact,
  },
};

export const columnOf = (field: string) => field.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
export const flagOf = (field: string) => `--${columnOf(field).replaceAll("_", "-")}`;
