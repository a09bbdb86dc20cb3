// The checks of fields and names as zod schemas, for options that hold the same kinds of values.
import { z } from "zod";
import { checkField, GARBLED } from "../fields/check.js";
import { type FieldsOf, perScope, ROW_FIELDS, type RowField } from "../fields/rows.js";
import { nameProblem } from "../selection/names.js";
import type { Scope } from "../store/config.js";

export { weightsOf } from "../fields/parse.js";
export { DEFAULTS, type FieldsOf, type ProviderFields, type SourceFields } from "../fields/rows.js";

/** One line of text that every database stores as it is. */
export const line = (max: number) =>
  z
    .string()
    .max(max)
    .refine((text) => !GARBLED.test(text), "holds a control character or garbled text");

const schemaOf = (field: RowField) =>
  z.unknown().transform((value, context) => {
    const checked = checkField(field, value);
    if (!checked.issue) return checked.value;
    context.addIssue({ code: "custom", message: checked.issue.message, params: checked.issue });
    return z.NEVER;
  });

export const FIELD_SCHEMAS = perScope<object>((scope) =>
  Object.fromEntries(ROW_FIELDS[scope].map((field) => [field.name, schemaOf(field)])),
) as { [S in keyof FieldsOf]: { [F in keyof FieldsOf[S]]: z.ZodType<FieldsOf[S][F]> } };

/** The rule for the names of sources, channels and jobs. */
export const plainName = line(64)
  .min(1, "cannot be empty")
  .refine((name) => name === name.trim(), "cannot start or end with a space");

export const NAME_SCHEMAS: Record<Scope, z.ZodType<string>> = {
  source: plainName,
  provider: line(128).superRefine((name, context) => {
    const problem = nameProblem(name);
    if (problem) context.addIssue(problem);
  }),
};
