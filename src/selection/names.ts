const MAX_NAME_LENGTH = 64;

/** What may stand between two pairs of a weights text, besides spaces. */
export const BETWEEN_PAIRS = /[,，;；、\r\n]/;
/** What may stand between a name and its weight. */
export const BEFORE_WEIGHT = /[:：=＝]/;

const UNSEEN = /[\s\p{Cc}\p{Cf}\p{Cs}]/u;

/** What is wrong with a provider's name, if anything. A name that passes can be written in a weights text. */
export function nameProblem(name: string): string | undefined {
  if (name === "") return "a name cannot be empty";
  if (name.length > 2 * MAX_NAME_LENGTH || [...name].length > MAX_NAME_LENGTH) {
    return `a name has at most ${MAX_NAME_LENGTH} characters`;
  }
  if (UNSEEN.test(name)) return "a name cannot hold spaces or invisible characters";
  const separator = BETWEEN_PAIRS.exec(name) ?? BEFORE_WEIGHT.exec(name);
  return separator ? `a name cannot hold "${separator[0]}"` : undefined;
}
