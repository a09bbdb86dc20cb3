import { type Issue, VerimuxError } from "../errors.js";
import { parseWeights } from "../selection/weights.js";
import type { FieldKind } from "./field.js";
import { type IssueCode, refuseValue } from "./issues.js";
import { channelsOf, ratesOf, shadowOf, thresholdsOf, weightsOf } from "./parse.js";
import { readField } from "./read.js";
import type { FieldValue, RowField } from "./rows.js";

/** What no database is sure to store as it is. */
export const GARBLED = /[\p{Cc}\p{Cs}\uFFFD]/u;

const knownZones = new Set<string>();

function isZone(timeZone: string): boolean {
  if (knownZones.has(timeZone)) return true;
  // Newer runtimes take offsets too, and processes must agree on what is valid.
  if (!/^[a-z]/i.test(timeZone)) return false;
  try {
    new Intl.DateTimeFormat("en", { timeZone });
    knownZones.add(timeZone);
    return true;
  } catch {
    return false;
  }
}

/** Gives the value to store, or throws. */
type Check = (value: unknown, field: RowField) => FieldValue;

const whole: Check = (value, { min = 0, max = 0 }) =>
  typeof value === "number" && Number.isInteger(value) && value >= min && value <= max
    ? value
    : refuseValue("not_whole", { min, max });

function line(value: unknown, field: RowField): string {
  const { max = 255 } = field;
  if (typeof value !== "string") refuseValue("not_text");
  const text = String(readField(field, value) ?? "");
  if (text.length > max) refuseValue("too_long", { max });
  return GARBLED.test(text) ? refuseValue("garbled") : text;
}

const lineThat =
  (passes: (text: string) => unknown, code: IssueCode): Check =>
  (value, field) => {
    const text = line(value, field);
    return passes(text) ? text : refuseValue(code);
  };

/** The text is stored as it was typed. */
const parsedBy =
  (parse: (text: string) => unknown): Check =>
  (value, field) => {
    const text = line(value, field);
    parse(text);
    return text;
  };

const decimal =
  (example: string): Check =>
  (value, field) => {
    const text = typeof value === "string" ? line(value, field) : "";
    return /^\d{1,12}(\.\d{1,8})?$/.test(text) ? text : refuseValue("not_decimal", { example });
  };

const CHECKS: Record<FieldKind, Check> = {
  flag: (value) => (typeof value === "boolean" ? value : refuseValue("not_flag")),
  whole,
  percent: whole,
  choice: (value, { choices = [] }) =>
    choices.find((choice) => typeof value === "string" && choice === value.trim()) ??
    refuseValue("not_choice", { choices: choices.map((choice) => `"${choice}"`).join("|") }),
  text: line,
  phone: lineThat((text) => /^\+?[\d\s()-]{5,}$/.test(text), "not_phone"),
  email: lineThat((text) => /^[^\s@,;<>]+@[^\s@,;<>]+$/.test(text), "not_email"),
  zone: lineThat(isZone, "not_zone"),
  price: decimal("0.25"),
  budget: decimal("1000"),
  weights(value, { nullable }) {
    if (typeof value !== "string") refuseValue("not_text");
    (value ? weightsOf : parseWeights)(value);
    return nullable ? value.trim() : value;
  },
  shadow: parsedBy(shadowOf),
  rates: parsedBy(ratesOf),
  names: parsedBy(channelsOf),
  percents: parsedBy(thresholdsOf),
};

/** The value to store in a field, or what is wrong with it. Rules that involve other rows are checked by `set`. */
export function checkField(field: RowField, value: unknown): { value: FieldValue; issue?: never } | { issue: Issue } {
  try {
    const blank = value === null || (typeof value === "string" && value.trim() === "");
    // Blank text unsets a text. For a limit it is more likely a mistake than "no limit".
    if (blank && field.nullable && (value === null || CHECKS[field.kind] !== whole)) return { value: null };
    if (value === null) refuseValue("required");
    return { value: CHECKS[field.kind](value, field) };
  } catch (error) {
    const issue = error instanceof VerimuxError && error.issues?.[0];
    if (!issue) throw error;
    return { issue: { ...issue, field: field.name } };
  }
}
