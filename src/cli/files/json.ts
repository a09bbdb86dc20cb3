import { badFile, decode } from "./input.js";

const MAX_KEYS = 1000;

const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** The objects of a JSON file, and every key that any of them has. */
export async function readJson({ name, bytes, encoding }: { name: string; bytes: Uint8Array; encoding: string }) {
  let text = "";
  for await (const piece of decode({ name, chunks: () => [bytes] }, encoding)) text += piece;
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    const position = /at position (\d+)/.exec(String(error))?.[1];
    const where = position ? ` at line ${text.slice(0, Number(position)).split("\n").length}` : "";
    throw badFile(`${name} is not valid JSON${where}. It must be one list, with no comments or trailing commas.`);
  }
  // Tools often wrap the list, as in { "sources": [...] }.
  const lists = (isRecord(value) ? Object.values(value) : [value]).filter(Array.isArray);
  const [items] = lists;
  if (lists.length !== 1 || !items?.every(isRecord)) {
    throw badFile(`${name} must hold one list of objects, such as [{ "name": "..." }].`);
  }
  const keys = new Set<string>();
  for (const item of items) {
    for (const key in item) keys.add(key);
    if (keys.size > MAX_KEYS) throw badFile(`${name} has more than ${MAX_KEYS} different keys, so it is not a table.`);
  }
  return { keys: [...keys], items };
}
