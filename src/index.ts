export type { Alert, AlertType, Contact, Language } from "./alerts/alert.js";
export type { AlertListOptions, AlertRecord, Alerts, AlertTestOptions, Delivery } from "./alerts/alerts.js";
export { type Channel, ChannelError, type SendContext } from "./alerts/channel.js";
export * from "./alerts/channels/index.js";
export type { Balancing, LoadContext, LoadFunction, LoadOptions, LoadReading } from "./balance/load.js";
export type { ProviderFields, SourceFields } from "./config/fields.js";
export type { ProviderRow, Row, SourceRow } from "./config/row.js";
export type { EditOptions, HistoryEntry, HistoryOptions, RowChange, Table } from "./config/table.js";
export {
  type Attempt,
  type AttemptResult,
  type Billed,
  type ErrorCode,
  type FailureKind,
  type Issue,
  ProviderError,
  type ProviderErrorOptions,
  type SkipReason,
  VerimuxError,
} from "./errors.js";
export type { Events } from "./events.js";
export type { HealthReport } from "./health/health.js";
export * from "./http/index.js";
export * from "./identity/index.js";
export * from "./identity/verifier.js";
export type {
  JobContext,
  JobHandler,
  JobSchedule,
  JobStatus,
  Jobs,
  JobsAdmin,
  JobsStatus,
  NodeStatus,
} from "./jobs/types.js";
export type { Logger } from "./log.js";
export type { Billing, CallContext, Provider } from "./provider.js";
export type { ReportOptions, ReportRow } from "./quota/report.js";
export type {
  Adjustment,
  LedgerEntry,
  LedgerOptions,
  PeriodUsage,
  ProviderUsage,
  SourceUsage,
  Usage,
} from "./quota/usage.js";
export { type Admin, createAdmin } from "./router/admin.js";
export type { Explanation, ProviderExplanation } from "./router/explain.js";
export type { AdminOptions, CallOptions, EngineOptions, RouterOptions } from "./router/options.js";
export { type CallInfo, type CallResult, createRouter, type Router, type Service } from "./router/router.js";
export { migrate, migrationSql, schemaState } from "./router/schema.js";
export * from "./selection/index.js";
export type { SchemaState } from "./store/migrate.js";
