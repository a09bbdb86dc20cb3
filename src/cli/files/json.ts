import { text as readText } from "node:stream/consumers";
import { number } from "../text.js";
import { isBlank } from "./cells.js";
import type { Grid } from "./grid.js";
import { badFile, decode, type Input, readWhole } from "./input.js";

const [MAX_OBJECTS, MAX_VALUES, MAX_KEYS] = [1_500_000, 8_000_000, 1000];

const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Parsing cannot be stopped, and takes memory by these counts rather than by the size. They are rough, and never low. */
function checkCounts(name: string, text: string): void {
  const tooMany = (most: number, what: string) => badFile(`${name} has over ${number(most)} ${what}. Save it as CSV.`);
  let [objects, values] = [0, 0];
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === "," && ++values > MAX_VALUES) throw tooMany(MAX_VALUES, "values");
    if ((character === "{" || character === "[") && ++objects > MAX_OBJECTS) throw tooMany(MAX_OBJECTS, "objects");
  }
  const keys = new Set<string>();
  for (const [key] of text.matchAll(/"[^"]*"(?=\s*:)/g)) {
    if (keys.add(key).size > MAX_KEYS) throw tooMany(MAX_KEYS, "different keys");
  }
}

function parseItems(name: string, text: string): Record<string, unknown>[] {
  checkCounts(name, text);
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
  return items;
}

/** A list of objects as a table, with a column for every key that any of them has. */
export async function jsonGrid(input: Input, encoding: string): Promise<Grid> {
  const bytes = await readWhole(input);
  const items = parseItems(input.name, await readText(decode({ ...input, chunks: () => [bytes] }, encoding)));
  const columns = new Map<string, number>();
  for (const item of items) for (const key in item) if (!columns.has(key)) columns.set(key, columns.size);
  function* rows() {
    for (const [index, item] of items.entries()) {
      const cells = [];
      for (const key in item) cells[columns.get(key) ?? 0] = item[key];
      if (!cells.every(isBlank)) yield { row: index + 1, cells };
    }
  }
  return { format: "json", top: [{ row: 0, cells: [...columns.keys()] }], rows };
}
