// `verimux/fields`: the configuration's fields as plain data. It loads no dependency, so a browser can use it too.
export { checkField } from "./check.js";
export { FIELD_GROUPS, type FieldKind, ROW_SCOPES, type RowScope, type Translated } from "./field.js";
export { ISSUE_WORDS, type IssueCode, isWarning, wordIssue } from "./issues.js";
export { channelsOf, type GuardRate, ratesOf, type ShadowShare, shadowOf, thresholdsOf } from "./parse.js";
export { readField } from "./read.js";
export {
  DEFAULTS,
  type FieldName,
  type FieldsOf,
  type FieldValue,
  type OfferFields,
  type OfferKey,
  offerKey,
  offerName,
  type ProviderFields,
  ROW_FIELDS,
  type RowField,
  type SourceFields,
} from "./rows.js";
export { FIELDS } from "./table.js";
