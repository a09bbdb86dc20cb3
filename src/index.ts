export * from "./alerts/index.js";
export * from "./config/index.js";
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
export * from "./health/index.js";
export * from "./http/index.js";
export * from "./jobs/index.js";
export * from "./limits/index.js";
export type { Logger } from "./log.js";
export * from "./products/index.js";
export type { Billing, CallContext, Provider } from "./provider.js";
export * from "./records/index.js";
export { type Admin, createAdmin } from "./router/admin.js";
export type { Explanation, ProviderExplanation } from "./router/explain.js";
export type { AdminOptions, CallOptions, EngineOptions, RouterOptions } from "./router/options.js";
export { type CallInfo, type CallResult, createRouter, type Router, type Service } from "./router/router.js";
export { migrate, migrationSql, schemaState } from "./schema.js";
export * from "./selection/index.js";
export type { SchemaState } from "./store/migrate.js";
export * from "./verifier.js";
