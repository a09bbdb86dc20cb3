// What the server sends to the pages. Dates travel as ISO text: see `Wire`.
import type {
  AgreementRow,
  CallReportRow,
  ErrorCode,
  Explanation,
  Issue,
  OfferRow,
  ProviderRow,
  ProviderUsage,
  ReportRow,
  SourceRow,
  SourceUsage,
  Status,
} from "../index.js";

/** A value after its trip through JSON. */
export type Wire<T> = T extends Date ? string : T extends object ? { [K in keyof T]: Wire<T[K]> } : T;

export interface Failure {
  code:
    | ErrorCode
    | "WRONG_TOKEN"
    | "FORBIDDEN"
    | "WRONG_HOST"
    | "CROSS_SITE"
    | "NOT_JSON"
    | "TOO_LARGE"
    | "NOT_FOUND"
    | "INTERNAL";
  message: string;
  issues?: readonly Issue[];
}

export interface ListPage<T> {
  items: T[];
  more: boolean;
}

/** `status()`, with only the first of the sources that have something to report. */
export interface Fleet extends Status {
  /** How many sources there are in each state. */
  counts: Record<Status["state"], number>;
}

/** The calls of the last hour, and of the rest of the clock hour that it began in. */
export interface LastHour {
  from: Date;
  totals: CallReportRow | null;
  /** The sources with the most failed calls. `refusal` is set for one that is still closed, or at its own limit. */
  failing: (CallReportRow & { refusal: string | null })[];
}

/** The worst that is true of a row. */
export type RowState = "down" | "degraded" | "invalid" | "closed" | "full" | "warning" | "ok";

export interface RowLine<R, U> {
  row: R;
  usage: U;
  state: RowState;
}

/** What attempts came to. */
export type AttemptSums = Pick<
  ReportRow,
  "calls" | "billed" | "failures" | "cost" | "maybeCost" | "unpriced" | "latencyMs"
>;

/** `totals` are of the period, and null if nothing happened in it. */
export type ProviderLine = RowLine<ProviderRow, ProviderUsage> & { totals: AttemptSums | null };
export type SourceLine = RowLine<SourceRow, SourceUsage> & {
  totals: CallReportRow | null;
  /** How many calls each provider answered. */
  answers: [provider: string, calls: number][];
};

/** One product of a provider. It need not have an offer. */
export interface ProductLine {
  product: string | null;
  offer: RowLine<OfferRow, ProviderUsage> | null;
  totals: AttemptSums | null;
}

export interface Traffic {
  /** The days that the charts cover: the period, or a week if that is longer. */
  days: string[];
  /** By day and provider. */
  daily: ReportRow[];
  totals: AttemptSums | null;
  providers: ProviderLine[];
  /** Providers that had attempts in the period and have no row now. */
  removed: ReportRow[];
  agreement: AgreementRow[];
}

/** One page of the sources that match. `states` counts them all. */
export interface SourceList {
  lines: SourceLine[];
  page: number;
  pages: number;
  matching: number;
  states: Record<RowState, number>;
}

export interface SourceDetail {
  traffic: Traffic;
  source: SourceLine;
  /** Those that it has asked for lately, the most used first. */
  products: string[];
  explanation: Explanation;
}

export interface ProviderDetail {
  traffic: Traffic;
  /** Null for one that has been removed. */
  provider: ProviderLine | null;
  products: ProductLine[];
}

/** What the editor starts from. */
export interface Editable {
  row: SourceRow | ProviderRow | OfferRow | null;
  providers: ProviderRow[];
}

export const COST_GROUPS = ["provider", "product", "source"] as const;
export type CostGroup = (typeof COST_GROUPS)[number];

/** What one provider, product or source cost, or one combination of them. */
export interface CostLine
  extends Pick<ReportRow, CostGroup | "calls" | "billed" | "maybeBilled" | "cost" | "maybeCost" | "unpriced"> {
  /** The row's monthly budget as it is now. */
  budget: string | null;
  removed: boolean;
}

export interface CostTable {
  /** One page, the dearest first. */
  lines: CostLine[];
  page: number;
  pages: number;
  /** Of all pages. */
  total: CostLine;
}
