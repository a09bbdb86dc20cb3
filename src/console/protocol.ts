// What the server sends to the pages. Dates travel as ISO text: see `Wire`.
import type {
  ErrorCode,
  Explanation,
  Issue,
  ProviderRow,
  ProviderUsage,
  ReportRow,
  SourceRow,
  SourceUsage,
} from "../index.js";

export type Scope = "source" | "provider";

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

/** The worst that is true of a row. */
export type State = "invalid" | "closed" | "full" | "warning" | "ok";

export interface Line<R, U> {
  row: R;
  usage: U;
  state: State;
  /** Its attempts in the period; null if there were none. */
  totals: ReportRow | null;
}

export type ProviderLine = Line<ProviderRow, ProviderUsage>;
export type SourceLine = Line<SourceRow, SourceUsage> & { byProvider: ReportRow[] };

export interface Traffic {
  /** The days that the charts cover: the period, or a week if that is longer. */
  days: string[];
  /** By day and provider. */
  daily: ReportRow[];
  totals: ReportRow | null;
}

export interface Overview {
  traffic: Traffic;
  providers: ProviderLine[];
  /** One page of the sources that match. `states` counts them all. */
  sources: { lines: SourceLine[]; page: number; pages: number; matching: number; states: Record<State, number> };
}

export interface Detail {
  traffic: Traffic;
  providers: ProviderLine[];
  /** Null in a provider's detail. */
  source: (SourceLine & { explanation: Explanation }) | null;
}

/** What the editor starts from. */
export interface Editable {
  row: SourceRow | ProviderRow | null;
  providers: ProviderRow[];
}

export interface Page<T> {
  items: T[];
  more: boolean;
}
