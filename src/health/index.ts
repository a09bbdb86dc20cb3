export type { HealthReport } from "./health.js";
