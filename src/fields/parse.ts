// The fields whose text has a structure. Each parser throws `INVALID_CONFIG` with the cause.

import { BEFORE_WEIGHT, BETWEEN_PAIRS, nameProblem } from "../selection/names.js";
import { parseWeights, type Weight } from "../selection/weights.js";
import { DAY_MS } from "../time.js";
import { refuseValue } from "./issues.js";

/** One part of `subjectLimit` or `personLimit`: at most `calls` in `windowMs`. */
export interface GuardRate {
  readonly calls: number;
  readonly windowMs: number;
}

/** A source's `shadow`. */
export interface ShadowShare {
  readonly provider: string;
  /** From 0 to 100. */
  readonly percent: number;
}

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

const listed = (text: string) => text.split(BETWEEN_PAIRS).flatMap((piece) => piece.trim() || []);

const UNIT_MS = new Map(
  Object.entries({
    "s sec secs second seconds 秒 秒钟": 1000,
    "m min mins minute minutes 分 分钟": 60_000,
    "h hr hrs hour hours 时 小时 个小时": 3_600_000,
    "d day days 天 日": DAY_MS,
    "w week weeks 周 星期": 7 * DAY_MS,
    "month months 月 个月": 30 * DAY_MS,
  }).flatMap(([words, ms]) => words.split(" ").map((word) => [word, ms] as const)),
);
/** As in 5/6h, 5次/天 and 5 per day. */
const CALLS_FIRST =
  /^(?<calls>\d{1,9}) ?(?:次|calls?|times?)? ?(?:\/ ?每?|每|per |an? ) ?(?<count>\d*) ?(?<unit>\p{L}+)$/u;
/** As in 每天5次 and 10分钟3次. */
const PERIOD_FIRST = /^[每一]? ?(?<count>\d*) ?(?<unit>\p{sc=Han}+?)内? ?(?<calls>\d{1,9}) ?次?$/u;

function parseRate(piece: string): GuardRate {
  const { calls, count, unit = "" } = (CALLS_FIRST.exec(piece) ?? PERIOD_FIRST.exec(piece))?.groups ?? {};
  const windowMs = Number(count || 1) * (UNIT_MS.get(unit) ?? refuseValue("not_rate", { piece }));
  if (windowMs === 0 || windowMs > 366 * DAY_MS) refuseValue("rate_period", { piece });
  return { calls: Number(calls), windowMs };
}

/** Reads `subjectLimit` or `personLimit`. A month is 30 days. */
export const ratesOf = cached<readonly GuardRate[]>((text) => {
  const typed = text.normalize("NFKC");
  // A month to some, and a minute to others.
  if (/\/ ?1?M\b/.test(typed)) refuseValue("not_rate", { piece: text });
  const pieces = listed(
    typed
      .toLowerCase()
      .replace(/(?<=\d),(?=\d{3}\b)/g, "")
      .replace(/ +/g, " "),
  );
  if (pieces.length === 0) refuseValue("not_rate", { piece: text });
  const rates = new Map<number, GuardRate>();
  for (const piece of pieces) {
    const rate = parseRate(piece);
    if (rates.has(rate.windowMs)) refuseValue("rate_twice", { piece });
    rates.set(rate.windowMs, rate);
  }
  return [...rates.values()];
}, []);

/** Reads `shadow`. */
export const shadowOf = cached<ShadowShare | null>((text) => {
  const [provider = "", share = "", ...more] = text.split(BEFORE_WEIGHT).map((piece) => piece.trim());
  const percent = Number(/^(\d+(?:\.\d+)?) ?%?$/.exec(share.normalize("NFKC"))?.[1]);
  return percent <= 100 && more.length === 0 && !nameProblem(provider)
    ? { provider, percent }
    : refuseValue("not_shadow");
}, null);

/** Reads `channels`. No names means all channels. */
export const channelsOf = cached<readonly string[]>((text) => {
  const names = [...new Set(listed(text))];
  return names.length > 0 && names.every((name) => name.length <= 64) ? names : refuseValue("not_names");
}, []);

/** Reads `extraThresholds`, in rising order. */
export const thresholdsOf = cached<readonly number[]>((text) => {
  const pieces = listed(text.normalize("NFKC").replace(/ *%/g, "%").replaceAll(" ", ","));
  if (pieces.length === 0 || !pieces.every((piece) => /^(100|[1-9]\d?)%?$/.test(piece))) refuseValue("not_percents");
  return [...new Set(pieces.map((piece) => Number.parseInt(piece, 10)))].sort((a, b) => a - b);
}, []);
