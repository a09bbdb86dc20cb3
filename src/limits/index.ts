export type { Adjustment, PeriodUsage, ProviderUsage, SourceUsage } from "./usage.js";
