import type { VerimuxError } from "../index.js";
import { note, sayJson, some } from "./text.js";

export const EXIT = { failed: 1, usage: 2, noMatch: 3, unfinished: 4, invalidRows: 5, degraded: 6, down: 7 } as const;

const CODES = {
  USAGE: EXIT.usage,
  NOT_FOUND: EXIT.failed,
  NO_DATABASE: EXIT.failed,
  INVALID_CONFIG: EXIT.failed,
  INVALID_FILE: EXIT.failed,
  REFUSED: EXIT.failed,
};

/** Something wrong at one place in a file. Rows are numbered as a spreadsheet shows them. */
export interface FileIssue {
  row: number;
  column?: string;
  /** The library's, if it found the issue. */
  code?: string;
  message: string;
}

/** A user's mistake: it is shown as a message, with no stack. */
export class Mistake extends Error {
  override readonly name = "Mistake";

  constructor(
    readonly code: keyof typeof CODES,
    message: string,
    readonly issues: readonly FileIssue[] = [],
  ) {
    super(message);
  }
}

/** By name, since a configuration file may import another copy of the package. */
export const isVerimuxError = (error: unknown): error is VerimuxError =>
  error instanceof Error && error.name === "VerimuxError";

export const isSystemError = (error: unknown): error is NodeJS.ErrnoException =>
  error instanceof Error && "syscall" in error;

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

export const describeIssue = ({ row, column, message }: FileIssue) =>
  `  row ${row}${column ? `, column ${column}` : ""}: ${message}`;

/** Tells the user what went wrong, and gives the exit code. */
export function reportFailure(error: unknown, json: boolean): number {
  const mistake = error instanceof Mistake ? error : undefined;
  if (mistake || isVerimuxError(error) || isSystemError(error)) {
    note(`verimux: ${messageOf(error)}`, ...some(mistake?.issues.map(describeIssue) ?? [], 50));
  } else {
    note("verimux: This is a fault in verimux. Please report it.", ...String(Object(error).stack ?? error).split("\n"));
  }
  if (json) {
    const { code = "INTERNAL", issues, attempts, requestId, resetsAt, reasons } = Object(error);
    sayJson({ error: { code, message: messageOf(error), issues, attempts, requestId, resetsAt, reasons } });
  }
  return mistake ? CODES[mistake.code] : EXIT.failed;
}
