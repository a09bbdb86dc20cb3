export type { ReportOptions, ReportRow } from "./report.js";
