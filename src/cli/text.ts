const hex = (character: string) =>
  character
    .split("")
    .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
    .join("");

/** Spells out what a terminal would obey or hide: escapes, line breaks, direction marks. */
export const visible = (text: string) => text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, hex);

/** The same, for text whose tabs and line breaks are meant. */
export const visibleLines = (text: string) => text.replace(/[^\t\r\n]+/g, visible);

const toLines = (lines: readonly string[]) => lines.map((line) => `${visible(line)}\n`).join("");

/** Lines of the result, on standard output. */
export const say = (...lines: string[]) => sayAll(lines);

/** The same, for more lines than a call can have arguments. */
export const sayAll = (lines: readonly string[]) => void process.stdout.write(toLines(lines));

/** Remarks beside the result, on standard error. */
export const note = (...lines: string[]) => void process.stderr.write(toLines(lines));

export const sayJson = (value: unknown) =>
  void process.stdout.write(`${visibleLines(JSON.stringify(value, null, 2))}\n`);

export const number = (value: number) =>
  String(value).replace(/^-?\d{4,}$/, (text) => text.replace(/\B(?=(\d{3})+$)/g, ","));

export const count = (value: number, noun: string) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export const quote = (text: string) => `"${text.length > 80 ? `${text.slice(0, 80)}…` : text}"`;

/** The first few of a list that may be long. */
export const some = (items: readonly string[], most = 8) =>
  items.length > most ? [...items.slice(0, most), `and ${number(items.length - most)} more`] : [...items];

function editDistance(a: string, b: string): number {
  let above = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 0; i < a.length; i++) {
    let left = i + 1;
    above = above.map((up, j, row) => {
      if (j > 0) left = Math.min(up + 1, left + 1, Number(row[j - 1]) + (a[i] === b[j - 1] ? 0 : 1));
      return left;
    });
  }
  return Number(above.at(-1));
}

/** The name that `typed` is most likely a slip for. */
export function nearest(typed: string, names: Iterable<string>): string | undefined {
  let best: string | undefined;
  let least = typed.length > 5 ? 3 : typed.length > 3 ? 2 : 1;
  for (const name of names) {
    if (Math.abs(name.length - typed.length) >= least) continue;
    const distance = editDistance(typed.toLowerCase(), name.toLowerCase());
    if (distance < least) [best, least] = [name, distance];
  }
  return best;
}

/** A field's column, such as `daily_limit`. */
export const columnOf = (field: string) => field.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

/** A field's or an option's flag, such as `--daily-limit`. */
export const flagOf = (field: string) => `--${columnOf(field).replaceAll("_", "-")}`;
