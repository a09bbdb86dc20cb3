export type { LedgerEntry, LedgerOptions } from "./records.js";
export type { ReportOptions, ReportRow } from "./report.js";
