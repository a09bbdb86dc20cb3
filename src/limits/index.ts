export type {
  Adjustment,
  BudgetUsage,
  OfferUsage,
  PeriodUsage,
  ProviderUsage,
  Released,
  SourceUsage,
} from "./usage-types.js";
