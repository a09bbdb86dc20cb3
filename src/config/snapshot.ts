import type { FieldName } from "../fields/rows.js";

/** A process of 0.1.0 compares snapshots as text, so they keep its fields in its order. */
const FIRST_FIELDS: FieldName[] = [
  "open",
  "dailyLimit",
  "monthlyLimit",
  "warnThreshold",
  "contactName",
  "contactMobile",
  "contactEmail",
  "timeZone",
  "weights",
  "backup",
  "strategy",
  "hedgeAfterMs",
  "cacheSeconds",
  "autoBalance",
  "totalLimit",
  "timeoutMs",
  "maxPerSecond",
  "maxConcurrent",
  "unitPrice",
];

export const snapshotText = (fields: object) => JSON.stringify(fields, FIRST_FIELDS);
