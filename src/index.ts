export * from "./alerts/index.js";
export type { Admin, Service, Usage } from "./api.js";
export type { CallInfo } from "./call/execute.js";
export { createAdmin } from "./client.js";
export * from "./config/index.js";
export {
  type Attempt,
  type AttemptResult,
  type Billed,
  ERROR_CODES,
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
export * from "./keys/index.js";
export * from "./limits/index.js";
export type { Logger } from "./log.js";
export type { AdminOptions, CallOptions, EngineOptions, RouterOptions } from "./options.js";
export * from "./products/index.js";
export type { Billing, CallContext, Provider } from "./provider.js";
export * from "./records/index.js";
export { type CallResult, createRouter, type Router } from "./router.js";
export type { ExplainOptions, Explanation, ProviderExplanation } from "./routing/explain.js";
export { migrate, migrationSql, schemaState } from "./schema.js";
export * from "./selection/index.js";
export type { SchemaState } from "./store/migrate.js";
export * from "./verifier.js";
