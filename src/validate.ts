import { z } from "zod";
import { type Issue, type IssueDraft, VerimuxError } from "./errors.js";

/** An error that names each wrong field and its cause. `what` says whose fields they are. */
export function invalid(code: "INVALID_CONFIG" | "INVALID_INPUT", what: string, issues: IssueDraft[]): VerimuxError {
  const causes = issues.slice(0, 10).map(({ field, message }) => (field ? `${field}: ${message}` : message));
  if (issues.length > causes.length) causes.push(`and ${issues.length - causes.length} more`);
  return new VerimuxError(code, `Invalid ${what}: ${causes.join("; ")}`, { issues });
}

/** A key of a caller's record may itself be personal data, so only those that look like a field or an index are shown. */
const shown = (key: PropertyKey) =>
  /^([A-Za-z_$][A-Za-z_$-]{0,40}\d{0,2}|\d{1,4})$/.test(String(key)) ? String(key) : "…";

const shownKeys = (keys: string[]) =>
  keys
    .slice(0, 10)
    .map((key) => `"${shown(key)}"`)
    .join(", ");

/** A check of our own gives its code and values as `params`. */
function codeOf(issue: z.core.$ZodIssue): Pick<Issue, "code" | "values"> {
  if (issue.code === "custom") return { code: issue.params?.code ?? "invalid", values: issue.params?.values ?? {} };
  if (issue.code === "unrecognized_keys") return { code: "unknown_field", values: { names: shownKeys(issue.keys) } };
  if (issue.code === "invalid_value") return { code: "not_choice", values: { choices: issue.values.join(", ") } };
  if (issue.code === "too_big" && issue.origin === "string") {
    return { code: "too_long", values: { max: Number(issue.maximum) } };
  }
  return { code: issue.code === "invalid_type" ? "wrong_type" : "invalid", values: {} };
}

export function issuesOf(error: z.core.$ZodError): Issue[] {
  return error.issues.map((issue) => ({
    field: issue.path.map(String).join("."),
    message: issue.message,
    ...codeOf(issue),
  }));
}

export function inputIssuesOf(error: z.core.$ZodError): Issue[] {
  return error.issues.map((issue) => ({
    field: issue.path.map(shown).join("."),
    message: issue.code === "unrecognized_keys" ? `unknown field ${shownKeys(issue.keys)}` : issue.message,
    ...codeOf(issue),
  }));
}

/**
 * The host application may have given zod messages of its own, which could quote a key or a password. zod copies this
 * for each parse and sets `async`, which takes 2 µs if that adds a key.
 */
export const OWN_MESSAGES = { error: z.locales.en().localeError, async: false };

/** Parses options or a row, or throws. */
export function parseConfig<T>(
  schema: z.ZodType<T>,
  value: unknown,
  what: string,
  code: "INVALID_CONFIG" | "INVALID_INPUT" = "INVALID_CONFIG",
): T {
  const parsed = schema.safeParse(value, OWN_MESSAGES);
  if (parsed.success) return parsed.data;
  throw invalid(code, what, issuesOf(parsed.error));
}

export const callable = <T>() => z.custom<T>((value) => typeof value === "function", "must be a function");

export const calendarDate = z.iso.date("must be a date such as 2027-01-31");
