// The meanings that vendors' code tables have in common.
import type { Meaning } from "./codes.js";

export const MATCH: Meaning = ["match", "yes"];
export const MISMATCH: Meaning = ["mismatch", "yes"];
export const NO_RECORD: Meaning = ["not_found", "no"];
// A bank's answer is paid for even when it says nothing about the person.
export const NO_SUCH_CARD: Meaning = ["not_found", "yes"];
export const UNUSABLE_CARD: Meaning = ["unusable_card", "yes"];
export const NOT_THIS_CARD: Meaning = ["unsupported", "yes"];
export const BAD_INPUT: Meaning = ["rejected", "no"];
/** The vendor cannot check this person, as under a per-person daily cap. It can check others, so it is not rested. */
export const NOT_THIS_PERSON: Meaning = ["unsupported", "no"];
export const DOWN: Meaning = ["unavailable", "no"];
export const DOWN_MAYBE_BILLED: Meaning = ["unavailable", "maybe"];
export const THROTTLED: Meaning = ["throttled", "no"];
export const NO_CREDIT: Meaning = ["out_of_credit", "no"];
export const NO_ACCESS: Meaning = ["unauthorized", "no"];
