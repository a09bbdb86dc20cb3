export type {
  Adjustment,
  LedgerEntry,
  LedgerOptions,
  PeriodUsage,
  ProviderUsage,
  SourceUsage,
  Usage,
} from "./usage.js";
