import { quote, refuse } from "./check.js";
import { BEFORE_WEIGHT, BETWEEN_PAIRS, nameProblem } from "./names.js";
import { fillWords, WEIGHTS_WORDS } from "./words.js";

/** One entry of a text such as `A:30,B:90`. */
export interface Weight {
  name: string;
  /** As written, without any percent sign. 0 means never. */
  weight: number;
}

export const MAX_PROVIDERS = 10_000;
const MAX_TEXT_LENGTH = 1_000_000;
const MAX_DECIMALS = 9;
/** Up to here a double holds every weight, every sum of them and every draw exactly. */
const MAX_TOTAL = 1e15;

const SPACES = /[\s\p{Cf}]+/gu;
const COLON = new RegExp(` ?${BEFORE_WEIGHT.source} ?`, "g");
const FULL_WIDTH = /[０-９．％]/g;
const NUMBER = /^(?=\.?\d)\d*(?:\.(\d+))?%?$/;

function refuseWeights(code: keyof typeof WEIGHTS_WORDS, values: Record<string, string> = {}): never {
  return refuse("configuration", "weights", fillWords(WEIGHTS_WORDS[code].en, values), { code, values });
}

function refusePiece(piece: string, code: keyof typeof WEIGHTS_WORDS, values?: Record<string, string>): never {
  return refuseWeights(code, { piece: quote(piece), ...values });
}

/** The fewest decimal places that write this number exactly; Infinity if that is too many. */
function decimalsOf(weight: number): number {
  for (let decimals = 0; decimals <= MAX_DECIMALS; decimals++) {
    if (Number(weight.toFixed(decimals)) === weight) return decimals;
  }
  return Number.POSITIVE_INFINITY;
}

/** The power of ten that makes every weight whole. */
function scaleOf(weights: readonly Weight[]): number {
  return 10 ** weights.reduce((most, { weight }) => Math.max(most, Math.min(decimalsOf(weight), MAX_DECIMALS)), 0);
}

function checkCount(count: number): void {
  if (count === 0) refuseWeights("weights_empty");
  if (count > MAX_PROVIDERS) refuseWeights("weights_too_many", { max: `${MAX_PROVIDERS}` });
}

/** The rules for weights, whether they came as text or as numbers. */
export function checkWeights(weights: readonly Weight[]): void {
  checkCount(weights.length);
  const seen = new Set<string>();
  for (const { name, weight } of weights) {
    const piece = `${name}:${weight}`;
    const problem = nameProblem(name);
    if (problem) refusePiece(piece, "weights_name", { problem });
    if (seen.has(name)) refusePiece(piece, "weights_twice", { name });
    if (!(weight >= 0 && weight <= MAX_TOTAL)) refusePiece(piece, "weights_range", { max: `${MAX_TOTAL}` });
    if (decimalsOf(weight) > MAX_DECIMALS) refusePiece(piece, "weights_decimals", { max: `${MAX_DECIMALS}` });
    seen.add(name);
  }
  const scale = scaleOf(weights);
  let total = 0;
  for (const { name, weight } of weights) {
    total += Math.round(weight * scale);
    if (total > MAX_TOTAL) refusePiece(`${name}:${weight}`, "weights_total", { max: `${MAX_TOTAL / scale}` });
  }
}

/** Each pair as `name:weight`, with no spaces. */
function piecesOf(text: string): string[] {
  return text
    .split(BETWEEN_PAIRS)
    .filter(Boolean)
    .flatMap((part) =>
      part
        .replace(SPACES, " ")
        .replace(COLON, ":")
        .replace(/ ([%％])(?= |$)/g, "$1")
        .split(" "),
    )
    .filter(Boolean);
}

function parsePiece(piece: string): Weight & { percent: boolean } {
  const colon = piece.indexOf(":");
  if (colon < 0) refusePiece(piece, "weights_not_pair");
  const written = piece.slice(colon + 1).replace(FULL_WIDTH, (character) => character.normalize("NFKC"));
  if (written === "") refusePiece(piece, "weights_missing");
  const number = NUMBER.exec(written);
  if (!number) refusePiece(piece, "weights_not_number");
  if (/[1-9]/.test(number[1]?.slice(MAX_DECIMALS) ?? ""))
    refusePiece(piece, "weights_decimals", { max: `${MAX_DECIMALS}` });
  return { name: piece.slice(0, colon), weight: Number.parseFloat(written), percent: written.endsWith("%") };
}

/** Reads weights such as `"A:30,B:90"`, as people type them, or throws `INVALID_CONFIG` naming the wrong piece. */
export function parseWeights(text: string): Weight[] {
  if (typeof text !== "string") refuseWeights("weights_not_text");
  if (text.length > MAX_TEXT_LENGTH) refuseWeights("weights_too_long", { max: `${MAX_TEXT_LENGTH}` });
  const pieces = piecesOf(text);
  checkCount(pieces.length);
  let inPercent: boolean | undefined;
  const weights = pieces.map((piece) => {
    const { name, weight, percent } = parsePiece(piece);
    if (weight > 0) {
      // Beside 25%, a bare number could be a fraction or a percentage: a hundred times apart.
      inPercent ??= percent;
      if (percent !== inPercent) refusePiece(piece, "weights_mixed");
    }
    return { name, weight };
  });
  checkWeights(weights);
  return weights;
}

/** The text that `parseWeights` reads back as these weights. */
export function formatWeights(weights: readonly Weight[]): string {
  return weights
    .map(({ name, weight }) => `${name}:${weight.toFixed(Math.min(decimalsOf(weight), MAX_DECIMALS))}`)
    .join(",");
}

const gcd = (a: number, b: number): number => (b === 0 ? a : gcd(b, a % b));

/** The weights above 0 as integers: whole ones as written, and decimals in their lowest terms. */
export function wholeWeights(weights: readonly Weight[]): Weight[] {
  const scale = scaleOf(weights);
  const scaled = weights
    .map(({ name, weight }) => ({ name, weight: Math.round(weight * scale) }))
    .filter(({ weight }) => weight > 0);
  const divisor = scale === 1 ? 1 : scaled.reduce((common, { weight }) => gcd(common, weight), 0);
  return scaled.map(({ name, weight }) => ({ name, weight: weight / divisor }));
}
