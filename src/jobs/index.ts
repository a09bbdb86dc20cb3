export type { Balancing, LoadContext, LoadFunction, LoadOptions, LoadReading } from "./balance/load.js";
export type {
  JobContext,
  JobHandler,
  JobSchedule,
  JobStatus,
  Jobs,
  JobsAdmin,
  JobsStatus,
  NodeStatus,
} from "./types.js";
