// The fields whose text has a structure. Each parser throws `INVALID_CONFIG` with the cause.
import { parseWeights, type Weight } from "../selection/weights.js";

/** Parses a text once for all the rows and calls that have it. A field that is not set gives `unset`. */
function cached<T>(parse: (text: string) => T, unset: T): (text: string | null) => T {
  const results = new Map<string, T>();
  return (text) => {
    if (!text) return unset;
    let result = results.get(text);
    if (result === undefined) {
      result = parse(text);
      if (results.size >= 2000) results.clear();
      results.set(text, result);
    }
    return result;
  };
}

/** Reads `weights` or `backup`. */
export const weightsOf = cached<readonly Weight[]>(parseWeights, []);
