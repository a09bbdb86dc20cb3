import { setTimeout as sleep } from "node:timers/promises";
import type { ErrorCode, ProductRequest, Verifier, VerimuxError } from "../../index.js";
import { isVerimuxError } from "../failure.js";
import { caveatOf } from "../output.js";
import type { Journal, RowResult } from "./journal.js";
import type { CleanPerson, PeopleTable } from "./people.js";

/** Failures may be billed, so a run does not go on through an outage. */
const MAX_FAILURES_IN_A_ROW = 20;
const PAUSE_MS = 500;
const MAX_PAUSES = 600;

/** These would meet every further row too. */
const STOPPERS = new Set<ErrorCode>([
  "QUOTA_EXCEEDED",
  "NO_PROVIDER",
  "SOURCE_CLOSED",
  "UNKNOWN_SOURCE",
  "STORE_UNAVAILABLE",
]);

/** Nothing was paid, and the providers only ask for time. */
function isTooFast({ code, reasons = {}, attempts }: VerimuxError): boolean {
  if (attempts.some(({ billed }) => billed !== "no")) return false;
  const waiting = Object.values(reasons).some((reason) => reason === "resting" || reason === "busy");
  return waiting || code === "OVERLOADED" || attempts.some(({ result }) => result === "throttled");
}

export interface CallRun {
  verifier: Verifier;
  source: string;
  concurrency: number;
  /** Stops new calls. Those under way are paid for, so they are left to finish. */
  signal: AbortSignal;
  onRowResult(): void;
}

/** Checks each row that has no answer yet. Resolves to why it stopped early, if a refusal made it. */
export async function makeCalls(people: PeopleTable, journal: Journal, calls: CallRun): Promise<string | undefined> {
  const { verifier, source, signal } = calls;
  const rows = people.rows();
  let stop: string | undefined;
  let failures = 0;
  const isOver = () => stop !== undefined || signal.aborted;

  async function check(row: number, person: CleanPerson): Promise<RowResult | undefined> {
    for (let pauses = 0; !isOver(); pauses++) {
      try {
        const answer = await verifier.verify({ source, ...person } as ProductRequest);
        const { outcome, provider, requestId } = answer;
        failures = 0;
        return { row, outcome, reason: caveatOf(answer), provider, requestId };
      } catch (error) {
        if (!isVerimuxError(error)) throw error;
        if (isTooFast(error) && pauses < MAX_PAUSES) {
          await sleep(PAUSE_MS);
          continue;
        }
        const { code, message, requestId, attempts } = error;
        const reason = `${code}: ${message}`;
        if (code === "INVALID_INPUT") return { row, outcome: "invalid", reason, requestId };
        if (STOPPERS.has(code)) stop ??= reason;
        else if (++failures >= MAX_FAILURES_IN_A_ROW) stop ??= `${failures} calls in a row failed. ${reason}`;
        return STOPPERS.has(code) && attempts.length === 0 ? undefined : { row, outcome: "failed", reason, requestId };
      }
    }
    return undefined;
  }

  async function work(): Promise<void> {
    try {
      for await (const { row, person } of rows) {
        if (isOver()) return;
        const result = person && !journal.isSettled(row) ? await check(row, person) : undefined;
        if (!result) continue;
        journal.add(result);
        calls.onRowResult();
      }
    } catch (error) {
      stop ??= "";
      throw error;
    }
  }

  // If one worker fails, the others must still store the answers that they are waiting for.
  const ends = await Promise.allSettled(Array.from({ length: calls.concurrency }, work));
  for (const end of ends) if (end.status === "rejected") throw end.reason;
  return stop;
}
