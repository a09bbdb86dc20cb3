export type { ApiKey } from "./key.js";
export type { Keys } from "./keys.js";
