export type { ProviderStatus, SourceStatus, Status } from "./reporting/status.js";
export type { HealthReport } from "./types.js";
