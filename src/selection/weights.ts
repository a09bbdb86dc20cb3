import { quote, refuse } from "./check.js";
import { BEFORE_WEIGHT, BETWEEN_PAIRS, nameProblem } from "./names.js";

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
const TOO_FINE = `a weight has at most ${MAX_DECIMALS} decimal places`;

function refuseWeights(message: string): never {
  return refuse("configuration", "weights", message);
}

function refusePiece(piece: string, problem: string): never {
  return refuseWeights(`${quote(piece)}: ${problem}`);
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
  if (count === 0) refuseWeights('empty; write pairs such as "A:30,B:90"');
  if (count > MAX_PROVIDERS) refuseWeights(`more than ${MAX_PROVIDERS} providers`);
}

/** The rules for weights, whether they came as text or as numbers. */
export function checkWeights(weights: readonly Weight[]): void {
  checkCount(weights.length);
  const seen = new Set<string>();
  for (const { name, weight } of weights) {
    const piece = `${name}:${weight}`;
    const problem = nameProblem(name);
    if (problem) refusePiece(piece, problem);
    if (seen.has(name)) refusePiece(piece, `${name} is named twice`);
    if (!(weight >= 0 && weight <= MAX_TOTAL)) refusePiece(piece, `a weight is a number from 0 to ${MAX_TOTAL}`);
    if (decimalsOf(weight) > MAX_DECIMALS) refusePiece(piece, TOO_FINE);
    seen.add(name);
  }
  const scale = scaleOf(weights);
  let total = 0;
  for (const { name, weight } of weights) {
    total += Math.round(weight * scale);
    if (total > MAX_TOTAL) refusePiece(`${name}:${weight}`, `the weights add up to more than ${MAX_TOTAL / scale}`);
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
  if (colon < 0) refusePiece(piece, 'expected a name, a colon and a weight, such as "A:30"');
  const written = piece.slice(colon + 1).replace(FULL_WIDTH, (character) => character.normalize("NFKC"));
  if (written === "") refusePiece(piece, "the weight is missing");
  const number = NUMBER.exec(written);
  if (!number) refusePiece(piece, "a weight is a number of 0 or more, such as 30, 0.25 or 25%");
  if (/[1-9]/.test(number[1]?.slice(MAX_DECIMALS) ?? "")) refusePiece(piece, TOO_FINE);
  return { name: piece.slice(0, colon), weight: Number.parseFloat(written), percent: written.endsWith("%") };
}

/** Reads weights such as `"A:30,B:90"`, as people type them, or throws `INVALID_CONFIG` naming the wrong piece. */
export function parseWeights(text: string): Weight[] {
  if (typeof text !== "string") refuseWeights('expected text such as "A:30,B:90"');
  if (text.length > MAX_TEXT_LENGTH) refuseWeights(`longer than ${MAX_TEXT_LENGTH} characters`);
  const pieces = piecesOf(text);
  checkCount(pieces.length);
  let inPercent: boolean | undefined;
  const weights = pieces.map((piece) => {
    const { name, weight, percent } = parsePiece(piece);
    if (weight > 0) {
      // Beside 25%, a bare number could be a fraction or a percentage: a hundred times apart.
      inPercent ??= percent;
      if (percent !== inPercent) refusePiece(piece, "write every weight with %, or none");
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
