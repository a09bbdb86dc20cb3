// The checks of fields and names as zod schemas, for options that hold the same kinds of values.
import { z } from "zod";
import type { Issue } from "../errors.js";
import { checkField, GARBLED } from "../fields/check.js";
import { type FieldsOf, perScope, ROW_FIELDS, type RowField } from "../fields/rows.js";
import { NAME_CHECKS } from "./names.js";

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

const nameSchema = (check: (name: string, field: string) => Issue | undefined) =>
  z.string().superRefine((name, context) => {
    const issue = check(name, "");
    if (issue) context.addIssue({ code: "custom", message: issue.message, params: issue });
  });

/** The rule for the names of sources, channels and jobs. */
export const plainName = nameSchema(NAME_CHECKS.source);
export const productName = nameSchema(NAME_CHECKS.product);
export const NAME_SCHEMAS = { source: plainName, provider: nameSchema(NAME_CHECKS.provider) };
