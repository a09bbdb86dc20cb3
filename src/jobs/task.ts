import { withoutText } from "../privacy.js";
import type { Session } from "../store/session.js";
import type { Schedule } from "./schedule.js";
import type { JobContext } from "./types.js";

/** Runs `work` in a transaction, or rejects if the job has had another owner since this run began. */
export type JobWrite = <T>(work: (session: Session) => Promise<T>) => Promise<T>;

/** A job as this process defines it. */
export interface Task {
  name: string;
  schedule: Schedule;
  /** The message of what it throws is stored and logged, so users' code goes through `runUserCode`. */
  run(context: JobContext, write: JobWrite): Promise<void>;
}

/** Runs users' code. What it throws is replaced by an error that names only its class, its code and its place. */
export async function runUserCode<T>(what: string, code: () => T | Promise<T>): Promise<T> {
  try {
    return await code();
  } catch (thrown) {
    const cause = withoutText(thrown);
    const place = cause.stack?.split("\n")[1]?.trim();
    const facts = [cause.name, "code" in cause && `(${cause.code})`, place].filter(Boolean);
    throw new Error(`${what} threw ${facts.join(" ")}`, { cause });
  }
}
