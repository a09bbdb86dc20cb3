export type { AgreementOptions, AgreementRow, CallReportOptions, CallReportRow } from "./call-report.js";
export type { LatencyPercentiles } from "./histogram.js";
export type { Calls } from "./queries.js";
export type { CallListOptions, CallRecord, LedgerEntry, LedgerOptions } from "./search.js";
export type { ReportOptions, ReportRow } from "./usage-report.js";
