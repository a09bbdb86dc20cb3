import { type Issue, VerimuxError } from "../errors.js";

/** `what` says whose field it is. The rest of the library has zod for this, which selection must not load. */
export function refuse(what: string, field: string, message: string, coded?: Pick<Issue, "code" | "values">): never {
  const cause = field ? `${field}: ${message}` : message;
  throw new VerimuxError("INVALID_CONFIG", `Invalid ${what}: ${cause}`, { issues: [{ field, message, ...coded }] });
}

/** A piece of the user's text for a message: quoted, on one line, and short. */
export function quote(piece: string): string {
  return JSON.stringify(piece.length > 80 ? `${piece.slice(0, 80)}…` : piece);
}

/** True for `{ ... }`; false for arrays, maps and the like, whose contents `Object.entries` would misread. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === "[object Object]";
}

export function checkKeys(what: string, options: unknown, known: readonly string[]): void {
  if (!isRecord(options)) refuse(what, "", "expected an object");
  for (const key of Object.keys(options)) {
    if (options[key] !== undefined && !known.includes(key)) {
      refuse(what, key, `unknown option; the options are ${known.join(", ")}`);
    }
  }
}

export function checkAmount(what: string, field: string, value: unknown): number {
  if (typeof value === "number" && value >= 0 && value <= Number.MAX_SAFE_INTEGER) return value;
  return refuse(what, field, `expected a number from 0 to ${Number.MAX_SAFE_INTEGER}`);
}
