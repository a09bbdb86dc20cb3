// Every process runs these statements, also an idle one, which is spared the memory of Prisma's query compiler.

import { empty, join, raw, type Sql, sqltag as sql } from "@prisma/client/runtime/client";
import { byName } from "../collections.js";
import { insertRows } from "./bulk.js";
import type { Session } from "./session.js";
import { numberOrNull, textOrNull } from "./session.js";

/** What a job's owner keeps up to date. */
export interface JobState {
  name: string;
  schedule: string;
  running: boolean;
  lastRunAt: number | null;
  nextRunAt: number | null;
  lastError: string | null;
}

export interface Assignment {
  name: string;
  owner: string | null;
  /** Gets the job once the owner has stopped it. Its column is `heir`. */
  nextOwner: string | null;
  token: number;
}

export type StoredJob = JobState & Assignment;

/** All jobs, or those of one owner, in order of name. */
export async function readJobs(session: Session, of?: string): Promise<StoredJob[]> {
  const rows = await session.query(sql`
    SELECT name, schedule, owner, heir, token, running, last_run_at, next_run_at, last_error
    FROM ${session.dialect.table("job")} ${of ? sql`WHERE owner = ${of}` : empty} ORDER BY name`);
  return rows.map(([name, schedule, owner, nextOwner, token, running, lastRunAt, nextRunAt, lastError]) => ({
    name: String(name),
    schedule: String(schedule),
    owner: textOrNull(owner),
    nextOwner: textOrNull(nextOwner),
    token: Number(token),
    running: Number(running) === 1,
    lastRunAt: numberOrNull(lastRunAt),
    nextRunAt: numberOrNull(nextRunAt),
    lastError: textOrNull(lastError),
  }));
}

/** Whether each job whose name starts with `prefix` has an owner, by the rest of its name. */
export async function readJobsUnder(session: Session, prefix: string): Promise<Map<string, boolean>> {
  const rows = await session.query(sql`
    SELECT name, owner FROM ${session.dialect.table("job")} WHERE name LIKE ${`${prefix}%`}`);
  return new Map(rows.map(([name, owner]) => [String(name).slice(prefix.length), owner !== null]));
}

/** Jobs that exist are left as they are. */
export function addJobs(session: Session, jobs: readonly Pick<JobState, "name" | "schedule">[]): Promise<void> {
  const rows = jobs.toSorted(byName).map(({ name, schedule }) => [name, schedule]);
  return insertRows(session, "job", { name: "text", schedule: "text" }, rows, { key: ["name"] });
}

export async function deleteJob({ models }: Session, name: string): Promise<boolean> {
  return (await models.job.deleteMany({ where: { name } })).count > 0;
}

/** Under the cluster's lock, for jobs that exist. */
export function writeAssignments(session: Session, assignments: readonly Assignment[]): Promise<void> {
  const columns = { name: "text", schedule: "text", owner: "text", heir: "text", token: "integer" } as const;
  const rows = assignments
    .toSorted(byName)
    .map(({ name, owner, nextOwner, token }) => [name, "", owner, nextOwner, token]);
  return insertRows(session, "job", columns, rows, { key: ["name"], update: ["owner", "heir", "token"] });
}

function updateOwned(session: Session, owner: string, names: readonly string[], changes: Sql, only = empty) {
  const { dialect } = session;
  return session.execute(sql`
    UPDATE ${dialect.table("job")} ${dialect.byPrimaryKey} SET ${changes}
    WHERE name ${dialect.oneOf(names)} AND owner = ${owner} ${only}`);
}

/** Under the cluster's lock: gives jobs that their owner has stopped to their next owners. */
export async function handOver(session: Session, owner: string, names: readonly string[], token: number) {
  await updateOwned(session, owner, names, sql`owner = heir, heir = NULL, token = ${token}`, sql`AND heir IS NOT NULL`);
}

const STATE = [
  ["schedule", "schedule"],
  ["running", "running"],
  ["last_run_at", "lastRunAt"],
  ["next_run_at", "nextRunAt"],
  ["last_error", "lastError"],
] as const;

/** A statement's cost grows with the square of its rows. */
const STATES_PER_STATEMENT = 100;

/** Stores states, but only for jobs that are still `owner`'s. Says whether all were. */
export async function saveStates(session: Session, owner: string, states: readonly JobState[]): Promise<boolean> {
  for (let start = 0; start < states.length; start += STATES_PER_STATEMENT) {
    const some = states.slice(start, start + STATES_PER_STATEMENT);
    const changes = STATE.map(([column, field]) => {
      const cases = some.map((state) => sql`WHEN ${state.name} THEN ${state[field]}`);
      return sql`${raw(column)} = CASE name ${join(cases, " ")} ELSE ${raw(column)} END`;
    });
    const names = some.map(({ name }) => name);
    if ((await updateOwned(session, owner, names, join(changes))) < some.length) return false;
  }
  return true;
}

/** Inside a transaction: whether the job still has this token. If so, it cannot move before the transaction ends. */
export async function holdsToken(session: Session, name: string, token: number): Promise<boolean> {
  const { table, forUpdate } = session.dialect;
  const [[stored] = []] = await session.query(sql`SELECT token FROM ${table("job")} WHERE name = ${name} ${forUpdate}`);
  return Number(stored) === token;
}
