/** One limit in its current period. A null `limit` means none. */
export interface PeriodUsage {
  /** What calls have spent, those in flight included. Other processes' calls show within 2 s. */
  used: number;
  /** What running processes have taken ahead, and not spent yet. */
  held: number;
  /** What was held by processes that have been silent for five minutes. Some of it may have been spent. */
  stranded: number;
  limit: number | null;
  resetsAt: Date;
}

/** A monthly budget. The amounts are exact decimal strings. */
export interface BudgetUsage {
  used: string;
  held: string;
  stranded: string;
  limit: string;
  resetsAt: Date;
}

/** By the calendar of the row's time zone. */
export interface SourceUsage {
  day: PeriodUsage;
  month: PeriodUsage;
  /** Only for a row that has a `monthly_budget`. */
  budget?: BudgetUsage;
}

/** A provider also has a total, which never resets. */
export interface ProviderUsage extends SourceUsage {
  total: Omit<PeriodUsage, "resetsAt"> & { resetsAt: null };
}

/** One product of one provider, by the provider's calendar. */
export type OfferUsage = Omit<ProviderUsage, "budget">;

/** A correction to a row's counters. */
export interface Adjustment {
  /** Units to add; negative to take some away. */
  delta: number;
  /** Default: today. The day's month, and the total, change with it. */
  day?: string;
  reason?: string;
  /** Who is making the change, for the history. */
  by?: string;
}

/** What `usage.release` has freed of a row. */
export interface Released {
  released: number;
  /** Money, if any of its budget was stranded. */
  budget?: string;
}

/** What all processes together have used. An offer's `name` is its provider and product, as in `A:mobile_3`. */
export interface CounterUsage {
  source(name: string): Promise<SourceUsage>;
  provider(name: string): Promise<ProviderUsage>;
  /** A product is counted whether or not it has an offer. */
  offer(provider: string, product: string): Promise<OfferUsage>;
  /** Every row's usage, in order of name. */
  all(): Promise<{
    sources: (SourceUsage & { name: string })[];
    providers: (ProviderUsage & { name: string })[];
    offers: (OfferUsage & { name: string; provider: string; product: string })[];
  }>;
  /** Corrects a row's counters, and notes that in its history. Resolves to the day's count. */
  adjust(
    scope: "source" | "provider" | "offer",
    name: string,
    adjustment: Adjustment,
  ): Promise<{ day: string; used: number }>;
  /** Frees a row's stranded units, and those of a provider's offers, and notes that in the history. */
  release(scope: "source" | "provider" | "offer", name: string, options?: { by?: string }): Promise<Released>;
}
