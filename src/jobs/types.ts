/** A fixed interval, or a cron expression read in `timeZone` (default `Asia/Shanghai`). */
export type JobSchedule = { everyMs: number } | { cron: string; timeZone?: string };

/** What a handler is told of the run that it is making. */
export interface JobContext {
  name: string;
  /** Aborted when the job is to move, when this process can no longer be sure that it owns it, and by `close()`. */
  signal: AbortSignal;
  /** Higher for each new owner of the job. Store it with what you write, and refuse writes with a lower one. */
  token: number;
  /** When this run was due, by the database's clock. No two runs of a job have the same. */
  dueAt: Date;
}

/** One run, which lasts until its promise settles. If it throws, the job next runs when it is next due. */
export type JobHandler = (context: JobContext) => unknown;

/** A live process that takes jobs. */
export interface NodeStatus {
  id: string;
  host: string;
  pid: number;
  startedAt: Date;
  /** Its last heartbeat. */
  seenAt: Date;
  /** The jobs that it owns, without the built-in ones. */
  jobs: string[];
}

/** A job as the database has it, whichever process runs it. */
export interface JobStatus {
  name: string;
  /** Such as `every 3600000 ms` or `0 3 * * * (Asia/Shanghai)`. */
  schedule: string;
  /** The same as people say it, such as `every hour`. */
  description: string;
  /** The interval; null for a cron schedule. */
  everyMs: number | null;
  /** A node's id; null while no live node has the job. */
  owner: string | null;
  running: boolean;
  /** When the last run began. */
  lastRunAt: Date | null;
  nextRunAt: Date | null;
  /** Why the last run that ended failed; null if it did not. It never holds the text of a handler's error. */
  lastError: string | null;
}

/** Which processes are alive, and which of them runs what. */
export interface JobsStatus {
  /** A node's id. */
  controller: string | null;
  /** Oldest first. */
  nodes: NodeStatus[];
  /** The jobs made with `define`, in order of name. */
  jobs: JobStatus[];
  /** The library's own jobs, whose names start with `verimux:`. They are spread apart from the others. */
  builtIn: JobStatus[];
}

/** What a process can do with jobs even if it takes none. */
export interface JobsAdmin {
  /** The nodes and jobs of all processes on this database. */
  status(): Promise<JobsStatus>;
  /** Forgets a job, and resolves to whether there was one. Fails with `CONFLICT` while a live node defines it. */
  remove(name: string): Promise<boolean>;
}

/** Scheduled work shared by the processes on one database: each job runs on one of them. */
export interface Jobs extends JobsAdmin {
  /** Runs `handler` on one of the processes that define this job. It keeps this process alive until `close()`. */
  define(name: string, schedule: JobSchedule, handler: JobHandler): void;
}

/** Starts the name of each of the library's own jobs. */
export const BUILT_IN = "verimux:";

export const isBuiltIn = (name: string) => name.startsWith(BUILT_IN);
